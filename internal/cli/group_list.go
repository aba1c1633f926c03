package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/door/shape"
)

func (a *app) groupMembersCommand() *cobra.Command {
	var invited, follow bool
	cmd := &cobra.Command{
		Use:   "members NAME [--invited] [--follow]",
		Short: "List a group's members, and the stations at which they are connected",
		Example: `  baton group members ops
  baton group members ops --follow --json`,
		Args: arguments(1, 1),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
			if follow {
				return a.followMembers(ctx, c.Group(args[0]), invited)
			}
			return a.listMembers(ctx, c.Group(args[0]), invited)
		}),
	}
	cmd.Flags().BoolVar(&invited, "invited", false, "also list those who are invited, and have not joined")
	cmd.Flags().BoolVar(&follow, "follow", false, "then print a member again whenever it connects, moves, disconnects, joins or leaves")
	return cmd
}

func memberRow(p baton.Presence) row {
	m := shape.MemberOf(p)
	return row{fmt.Sprintf("%s\t%s\t%s", m.Name, m.Status, cmp.Or(strings.Join(m.Stations, ","), "-")), m}
}

func (a *app) listMembers(ctx context.Context, g *baton.Group, invited bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, groupPatience, errNoAnswerFor(g))
	defer cancel()
	members, err := g.Members(ctx)
	if err != nil {
		return err
	}
	var rows []row
	for _, m := range members {
		if m.Joined != 0 || invited {
			rows = append(rows, memberRow(baton.Presence{Member: m}))
		}
	}
	return a.printTable("NAME\tSTATUS\tCONNECTED AT", rows)
}

func (a *app) followMembers(ctx context.Context, g *baton.Group, invited bool) error {
	shown := map[string]bool{}
	for p, err := range g.Presence(ctx) {
		if err != nil {
			return err
		}
		listed := !p.Gone && (p.Joined != 0 || invited)
		switch {
		case listed:
			shown[p.Name] = true
		case shown[p.Name]:
			delete(shown, p.Name)
			p.Gone = true // though it may have been invited again already
		default:
			continue
		}
		line := memberRow(p)
		if err := a.print(line.cells, line.object); err != nil {
			return err
		}
	}
	return nil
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
			if err != nil && len(groups) == 0 { // a site that is cut off still lists its own
				return err
			}
			var rows []row
			for _, g := range groups {
				object := shape.GroupOf(g, c.Name())
				size := humanize.IBytes(g.Bytes + g.RetainedBytes)
				rows = append(rows, row{fmt.Sprintf("%s\t%s\t%s\t%s\t%d\t%d", g.Name, object.Status, g.Owner, size, g.Count, g.Retained), object})
			}
			return errors.Join(a.printTable("NAME\tSTATUS\tOWNER\tSIZE\tENTRIES\tRETAINED", rows), err)
		}),
	}
}
