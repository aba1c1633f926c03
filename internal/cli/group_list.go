package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/door/shape"
)

// memberStatus says in a word what somebody is to a group.
func memberStatus(m baton.Member) string {
	switch {
	case m.Owner:
		return "owner"
	case m.Joined != 0:
		return "member"
	default:
		return "invited"
	}
}

func (a *app) groupMembersCommand() *cobra.Command {
	var invited bool
	cmd := &cobra.Command{
		Use:     "members NAME [--invited]",
		Short:   "List a group's members, and the stations at which they are connected",
		Example: "  baton group members ops",
		Args:    arguments(1, 1),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
			ctx, cancel := context.WithTimeoutCause(ctx, groupPatience, errNoAnswer())
			defer cancel()
			members, err := c.Group(args[0]).Members(ctx)
			if err != nil {
				return err
			}
			var rows []row
			for _, m := range members {
				if m.Joined == 0 && !invited {
					continue
				}
				status := memberStatus(m)
				rows = append(rows, row{fmt.Sprintf("%s\t%s\t%s", m.Name, status, cmp.Or(strings.Join(m.Stations, ","), "-")), struct {
					Name      string   `json:"name"`
					Status    string   `json:"status"`
					Joined    uint64   `json:"joined,omitempty"`
					Connected bool     `json:"connected"`
					Stations  []string `json:"stations,omitempty"`
				}{m.Name, status, m.Joined, len(m.Stations) > 0, m.Stations}})
			}
			return a.printTable("NAME\tSTATUS\tCONNECTED AT", rows)
		}),
	}
	cmd.Flags().BoolVar(&invited, "invited", false, "also list those who are invited, and have not joined")
	return cmd
}

func (a *app) groupListCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the groups that you are in, are invited to, or could join; for an admin, all",
		Example: "  baton group list",
		Args:    arguments(0, 0),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, _ []string) error {
			ctx, cancel := context.WithTimeoutCause(ctx, groupPatience, errNoAnswer())
			defer cancel()
			groups, err := c.Groups(ctx)
			if err != nil {
				return err
			}
			var rows []row
			for _, g := range groups {
				object := shape.GroupOf(g, c.Name())
				rows = append(rows, row{fmt.Sprintf("%s\t%s\t%s\t%s", g.Name, object.Status, g.Owner, humanize.IBytes(g.Bytes)), object})
			}
			return a.printTable("NAME\tSTATUS\tOWNER\tSIZE", rows)
		}),
	}
}
