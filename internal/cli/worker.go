package cli

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/baton/baton/internal/station"
)

// workerFlags are those that worker and serve share.
type workerFlags struct{}

func (f *workerFlags) add(*pflag.FlagSet) {}

// inside checks the flags, and returns what runs a worker beside a hub's own station.
func (f *workerFlags) inside() (func(context.Context, *station.Station) error, error) {
	return nil, nil
}

func (a *app) workerCommand() *cobra.Command { return &cobra.Command{Use: "worker"} }
