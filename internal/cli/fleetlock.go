package cli

import (
	"context"
	"net"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
)

func (a *app) fleetlockCommand() *cobra.Command {
	enable := &cobra.Command{
		Use:   "enable",
		Short: "Print a new secret URL for machines to use as their reboot lock",
		Long: `Print a new secret URL for Zincati and Flatcar machines to use as their reboot lock. It needs an admin.

The same path works at every station. Any earlier URL stops working. Each group of machines has the
lock reboot/GROUP, with one slot unless "baton limit" gives it more.`,
		Example: "  baton fleetlock enable\n  baton limit reboot/default 2",
		Args:    arguments(0, 0),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, _ []string) error {
			path, err := c.EnableFleetLock(ctx)
			if err != nil {
				return err
			}
			_, address := c.Station()
			link := url.URL{Scheme: "https", Host: address, Path: path}
			if host := link.Hostname(); host == "localhost" || net.ParseIP(host).IsLoopback() {
				link.Scheme = "http"
			}
			return a.print(link.String(), map[string]string{"url": link.String(), "path": path})
		}),
	}
	disable := &cobra.Command{
		Use:     "disable",
		Short:   "Turn FleetLock off; machines that hold a slot keep it",
		Example: "  baton fleetlock disable",
		Args:    arguments(0, 0),
		RunE:    a.connected(func(ctx context.Context, c *baton.Client, _ []string) error { return c.DisableFleetLock(ctx) }),
	}
	return parent("fleetlock", "Be the reboot lock of Zincati and Flatcar machines", enable, disable)
}
