package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
)

func (a *app) identityCommand() *cobra.Command {
	return parent("identity", "List identities, change their rights, and revoke them", &cobra.Command{
		Use:     "list",
		Short:   "List every identity, with its role and rights",
		Example: "  baton identity list",
		Args:    arguments(0, 0),
		RunE:    a.connected(a.listIdentities),
	}, &cobra.Command{
		Use:     "allow NAME PATTERN",
		Short:   "Give a user a right",
		Example: "  baton identity allow robot-7 agent:wasm",
		Args:    arguments(2, 2),
		RunE:    a.connected(func(ctx context.Context, c *baton.Client, args []string) error { return c.Allow(ctx, args[0], args[1]) }),
	}, &cobra.Command{
		Use:     "deny NAME PATTERN",
		Short:   "Take away a user's rights that lie within a pattern",
		Example: "  baton identity deny robot-7 'group:*'",
		Args:    arguments(2, 2),
		RunE:    a.connected(func(ctx context.Context, c *baton.Client, args []string) error { return c.Deny(ctx, args[0], args[1]) }),
	}, &cobra.Command{
		Use:     "confirm NAME",
		Short:   "Let in an admin that a restore has suspended",
		Example: "  baton identity confirm ann",
		Args:    arguments(1, 1),
		RunE:    a.connected(func(ctx context.Context, c *baton.Client, args []string) error { return c.Confirm(ctx, args[0]) }),
	}, a.revokeCommand())
}

// handOverNotice is how long revoking takes before the command says why.
const handOverNotice = 2 * time.Second

func (a *app) revokeCommand() *cobra.Command {
	var now bool
	cmd := &cobra.Command{
		Use:   "revoke NAME",
		Short: "Shut an identity out; a hub or station also loses its vote",
		Long: `Shut an identity out, and close its connections. Its leased holds expire, and its kept ones stay.

A hub or station that is in reach first sends its clients elsewhere, and hands over its stored messages
and agents. For one that has been stolen, give --now, which asks nothing of it.

A hub is also removed from the cluster, and a station from its site, unless those that are up would then be no majority.`,
		Example: `  baton identity revoke robot-7
  baton identity revoke depot --now`,
		Args: arguments(1, 1),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
			name := args[0]
			isSite, err := moveAwayFrom(ctx, c, name)
			if err != nil {
				return err
			}
			if now {
				return c.RevokeNow(ctx, name)
			}
			if isSite {
				notice := time.AfterFunc(handOverNotice, func() {
					a.notify("waiting for %s to hand over its stored messages and agents; to shut it out without them, run this with --now", name)
				})
				defer notice.Stop()
			}
			return c.Revoke(ctx, name)
		}),
	}
	cmd.Flags().BoolVar(&now, "now", false, "shut a hub or station out at once, and lose its stored messages and agents")
	return cmd
}

// moveAwayFrom moves the client to a node that can see the removal of the named one through, and reports whether that
// is a hub or station. A hub cannot remove itself, and the client may be at that hub or at a station that is linked
// to it. If there is nowhere to move to, the hubs say what is wrong.
func moveAwayFrom(ctx context.Context, c *baton.Client, name string) (isSite bool, err error) {
	status, err := c.Status(ctx)
	if err != nil {
		return false, err
	}
	i := slices.IndexFunc(status.Nodes, func(n baton.Node) bool { return n.Name == name && (n.Role == "hub" || n.Role == "station") })
	if i < 0 {
		return false, nil
	}
	if at, _ := c.Station(); status.Nodes[i].Role == "station" && at != name {
		return true, nil
	}
	for _, n := range status.Nodes {
		if n.Role == "hub" && n.Name != name && n.Up && n.Voter && c.MoveTo(ctx, n.Address) == nil {
			break
		}
	}
	return true, nil
}

func (a *app) listIdentities(ctx context.Context, c *baton.Client, _ []string) error {
	list, err := c.Identities(ctx)
	if err != nil {
		return err
	}
	rows := make([]row, len(list))
	for i, id := range list {
		rights := cmp.Or(strings.Join(id.Rights, " "), "-")
		if id.Revoked {
			rights = "revoked"
		}
		object := map[string]any{"name": id.Name, "role": id.Role, "rights": append([]string{}, id.Rights...), "revoked": id.Revoked}
		if id.Suspended {
			rights, object["suspended"] = "suspended", true
		}
		rows[i] = row{id.Name + "\t" + id.Role + "\t" + rights, object}
	}
	return a.printTable("NAME\tROLE\tRIGHTS", rows)
}
