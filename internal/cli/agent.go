package cli

import "github.com/spf13/cobra"

func (a *app) agentCommands() []*cobra.Command {
	return []*cobra.Command{a.runCommand(), a.sandboxCommand()}
}
