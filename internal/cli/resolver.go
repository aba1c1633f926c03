package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/link/srv"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/resolver"
)

func (a *app) resolverCommand() *cobra.Command {
	var (
		f     serverFlags
		zone  string
		peers []string
	)
	cmd := &cobra.Command{
		Use:   "resolver --data DIR --listen ADDR --zone ZONE --join HUB[,HUB...] --token TOKEN",
		Short: "Run a resolver, which tells one zone's nodes where the hubs are",
		Long: `Run a resolver, which tells one zone's nodes where the hubs are.

Hubs that have --resolver register with it, and it exchanges changes with the other zones' resolvers.
It lists the live hubs, nearest zone first, as the DNS SRV records of ` + strings.TrimSuffix(srv.Name, ".") + `.
It needs its port for both TCP and UDP.`,
		Example: `  baton resolver --data east --listen 127.0.0.1:7453 --zone east --join 127.0.0.1:7401 \
    --token "$(baton token create east-resolver --role resolver)"
  dig @127.0.0.1 -p 7453 SRV ` + strings.TrimSuffix(srv.Name, "."),
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			join, err := f.joining()
			if err != nil {
				return err
			}
			if zone = strings.TrimSpace(zone); zone == "" {
				return fault.Usage.Errorf("give --zone ZONE, a name for the region that this resolver serves")
			}
			if err := names.Check("zone", zone); err != nil {
				return err
			}
			if peers, err = wire.ParseAddresses(peers...); err != nil {
				return err
			}
			return resolver.Serve(cmd.Context(), resolver.Config{
				Data: f.data, Port: f.port, Join: join, Zone: zone, Peers: peers, Log: a.logger(&f), Ready: a.ready,
			})
		},
	}
	f.addNode(cmd.Flags(), "hubs to enrol with")
	f.addPort(cmd.Flags())
	cmd.Flags().StringVar(&zone, "zone", "", "name of the `ZONE` that this resolver serves")
	cmd.Flags().StringSliceVar(&peers, "peer", nil, "other zones' resolvers, besides those that the hubs name, as `ADDR[,ADDR...]`")
	return cmd
}
