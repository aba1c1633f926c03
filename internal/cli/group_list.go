package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/baton/baton"
)

// standing says in a word how an identity stands to a group.
func standing(owner, member, invited bool) string {
	switch {
	case owner:
		return "owner"
	case member:
		return "member"
	case invited:
		return "invited"
	}
	return "open"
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
				status := standing(m.Owner, m.Joined != 0, true)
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
				status := standing(g.Owner == c.Name(), g.Member, g.Invited)
				if !g.Member && !g.Invited && !g.Open {
					status = "closed"
				}
				rows = append(rows, row{fmt.Sprintf("%s\t%s\t%s\t%s", g.Name, status, g.Owner, humanize.IBytes(g.Bytes)), struct {
					Name     string  `json:"name"`
					Status   string  `json:"status"`
					Owner    string  `json:"owner"`
					Bytes    uint64  `json:"bytes"`
					Open     bool    `json:"open"`
					History  bool    `json:"history"`
					MaxAge   float64 `json:"max_age,omitempty"`
					MaxCount uint64  `json:"max_count,omitempty"`
					MaxSize  uint64  `json:"max_size,omitempty"`
				}{g.Name, status, g.Owner, g.Bytes, g.Open, g.History, g.MaxAge.Seconds(), g.MaxCount, g.MaxBytes}})
			}
			return a.printTable("NAME\tSTATUS\tOWNER\tSIZE", rows)
		}),
	}
}
