package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/heap"
	"github.com/baton/baton/internal/base/slack"
	"github.com/baton/baton/internal/role/hub"
	"github.com/baton/baton/internal/role/node"
)

type hubFlags struct {
	serverFlags
	name     string
	logBytes int64
	given    func(flag string) bool
}

func (f *hubFlags) add(flags *pflag.FlagSet) {
	f.addNode(flags, "hubs of the cluster to join")
	f.addStation(flags)
	flags.StringVar(&f.name, "name", "first", "`NAME` of a hub that founds a cluster; one that joins takes its token's")
	sizeVar(flags, &f.logBytes, "log-size", 64<<20, "cut the log at this size; a hub that falls further behind gets a snapshot")
	f.given = flags.Changed
}

// checkFounding keeps an unset variable from having a new hub found a cluster, when it was meant to join one.
func (f *hubFlags) checkFounding() error {
	if _, err := os.Stat(filepath.Join(f.data, node.CredsFile)); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if len(f.join) == 0 && f.token == "" && (f.given("join") || f.given("token")) {
		return fault.Usage.Errorf("--join or --token is empty; give both to join a cluster, or leave both out to found one")
	}
	return nil
}

func (a *app) hubConfig(f *hubFlags) (hub.Config, error) {
	join, err := f.joining()
	if err != nil {
		return hub.Config{}, err
	}
	if err := f.checkFounding(); err != nil {
		return hub.Config{}, err
	}
	log := a.logger(&f.serverFlags)
	doors, err := f.doors(log)
	return hub.Config{
		Data: f.data, Port: f.port, Name: f.name, Join: join, Slice: f.slice, SpoolBytes: f.spool, LogBytes: f.logBytes,
		Log: log, Doors: doors, Ready: a.ready,
	}, err
}

func (a *app) hubCommand() *cobra.Command {
	var f hubFlags
	cmd := &cobra.Command{
		Use:   "hub --data DIR --listen ADDR [--join ADDR --token TOKEN]",
		Short: "Run a hub, which orders and stores the shared state",
		Long: `Run a hub, which orders and stores the shared state. A cluster has 1, 3 or 5.

Without --join and --token, a new hub founds a cluster and writes DIR/admin.creds.
With --resolver it registers there for as long as it runs, and can join without --join.`,
		Example: `  baton hub --data hub1 --listen 127.0.0.1:7401
  baton hub --data hub2 --listen 127.0.0.1:7402 --join 127.0.0.1:7401 \
    --token "$(baton token create hub2 --role hub --creds hub1/admin.creds)"`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := a.hubConfig(&f)
			if err != nil {
				return err
			}
			heap.Pace(heap.Usual)
			slack.Widen()
			return hub.Serve(cmd.Context(), config)
		},
	}
	f.add(cmd.Flags())
	return cmd
}
