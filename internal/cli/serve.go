package cli

import (
	"context"
	"sync"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/role/hub"
)

func (a *app) serveCommand() *cobra.Command {
	var (
		f hubFlags
		w workerFlags

		noLink bool
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a hub and a worker in one process",
		Long: `Run a hub and a worker in one process. It is a whole cluster, and others can join it later.

Without --data it keeps its state in this user's configuration directory, where the other commands
find its admin's credentials by themselves. If standard error is a terminal, it prints a link to the
web console there.`,
		Example: "  baton serve",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if f.data == "" {
				if f.data, err = credentials.ServeDir(); err != nil {
					return err
				}
			}
			config, err := a.hubConfig(&f)
			if err != nil {
				return err
			}
			if config.Worker, err = w.inside(); err != nil {
				return err
			}
			var offer sync.WaitGroup
			defer offer.Wait()
			ctx, stop := context.WithCancel(cmd.Context())
			defer stop()
			config.Ready = func(address string) {
				a.ready(address)
				if !noLink { // a link needs a majority, which being ready does not
					offer.Go(func() { a.offerConsole(ctx, f.data, config.Log) })
				}
			}
			return hub.Serve(ctx, config)
		},
	}
	f.add(cmd.Flags())
	w.add(cmd.Flags())
	cmd.Flags().BoolVar(&noLink, "no-console-link", false, "print no link to the console, even to a terminal")
	return cmd
}
