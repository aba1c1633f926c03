package cli

import (
	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/run/sandbox"
)

const sandboxName = "sandbox"

// sandboxCommand is what a worker runs as each of its children.
func (a *app) sandboxCommand() *cobra.Command {
	return &cobra.Command{
		Use:    sandboxName,
		Hidden: true,
		Args:   arguments(0, 0),
		RunE:   func(*cobra.Command, []string) error { return sandbox.Serve(a.stdin, a.stdout) },
	}
}
