package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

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
		Use:   "revoke NAME",
		Short: "Shut an identity out; a hub is also removed from the cluster",
		Long: `Shut an identity out, and close its connections. Its leased holds expire, and its kept ones stay.

A hub is also removed from the cluster, unless those that are up would then be no majority.`,
		Example: "  baton identity revoke robot-7",
		Args:    arguments(1, 1),
		RunE:    a.connected(revoke),
	})
}

// revoke first moves to another hub if it is to remove one, since a hub cannot remove itself, and the client may be
// at that one or at a station that is. If there is no other to move to, the hubs say what is wrong.
func revoke(ctx context.Context, c *baton.Client, args []string) error {
	status, err := c.Status(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(status.Nodes, func(n baton.Node) bool { return n.Role == "hub" && n.Name == args[0] }) {
		for _, n := range status.Nodes {
			if n.Role == "hub" && n.Name != args[0] && n.Up && n.Voter && c.MoveTo(ctx, n.Address) == nil {
				break
			}
		}
	}
	return c.Revoke(ctx, args[0])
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
		rows[i] = row{
			id.Name + "\t" + id.Role + "\t" + rights,
			map[string]any{"name": id.Name, "role": id.Role, "rights": append([]string{}, id.Rights...), "revoked": id.Revoked},
		}
	}
	return a.printTable("NAME\tROLE\tRIGHTS", rows)
}
