package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
)

// groupPatience is how long a command that is meant to end waits for its next answer.
const groupPatience = 20 * time.Second

func errNoAnswer() error {
	return fault.Unavailable.Errorf("no station, or no majority of the hubs, has answered for %v; check them with `baton status`", groupPatience)
}

// errNoAnswerFor is errNoAnswer for a command about one group, which may be placed.
func errNoAnswerFor(g *baton.Group) error {
	if site := g.Site(); site != "" {
		return fault.Unavailable.Errorf("%s is placed at the site %s, which has not answered for %v; see `baton places`", g.Name(), site, groupPatience)
	}
	return errNoAnswer()
}

func (a *app) groupCommands() []*cobra.Command {
	group := parent("group", "Create groups, and change or list their members and what they keep",
		a.groupCreateCommand(), a.groupInviteCommand(), a.groupJoinCommand(), a.groupLeaveCommand(),
		a.groupRemoveCommand(), a.groupMembersCommand(), a.groupListCommand(), a.groupOwnerCommand(),
		a.groupSetCommand(), a.groupTrimCommand(), a.groupDeleteCommand())
	group.Example = `  baton group create ops
  baton group invite ops robot-7
  baton group join ops --creds robot-7.creds`
	return []*cobra.Command{group, a.pubCommand(), a.subCommand(), a.sendCommand(), a.inboxCommand()}
}

// changeGroup returns the RunE of a command whose first argument is a group. It prints a result only with --json.
func (a *app) changeGroup(status string, change func(ctx context.Context, g *baton.Group, rest []string) error) func(*cobra.Command, []string) error {
	return a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
		g := c.Group(args[0])
		ctx, cancel := context.WithTimeoutCause(ctx, groupPatience, errNoAnswerFor(g))
		defer cancel()
		if err := change(ctx, g, args[1:]); err != nil || !a.json {
			return err
		}
		return a.print("", struct {
			Group  string   `json:"group"`
			Status string   `json:"status"`
			Who    []string `json:"who,omitempty"`
		}{args[0], status, args[1:]})
	})
}

func (a *app) groupCreateCommand() *cobra.Command {
	var (
		config baton.GroupConfig
		keep   retentionFlags
	)
	cmd := &cobra.Command{
		Use:   "create NAME [--open] [--history] [--max-age D] [--max-count N] [--max-size SIZE]",
		Short: "Create a group, with you as its owner and first member",
		Example: `  baton group create ops
  baton group create news --open --history --max-age 168h`,
		Args: arguments(1, 1),
		RunE: a.changeGroup("created", func(ctx context.Context, g *baton.Group, _ []string) error {
			config.MaxAge = keep.age
			config.MaxCount = keep.count
			config.MaxBytes = uint64(keep.bytes)
			return g.Create(ctx, config)
		}),
	}
	cmd.Flags().BoolVar(&config.Open, "open", false, "let any identity join with no invitation, unless you have removed it")
	cmd.Flags().BoolVar(&config.History, "history", false, "let members read the entries from before they joined")
	keep.add(cmd)
	return cmd
}

func (a *app) groupInviteCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "invite NAME WHO...",
		Short:   "Let identities join a group that you own",
		Example: "  baton group invite ops robot-7 robot-8",
		Args:    arguments(2, -1),
		RunE:    a.changeGroup("invited", func(ctx context.Context, g *baton.Group, who []string) error { return g.Invite(ctx, who...) }),
	}
}

func (a *app) groupJoinCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "join NAME",
		Short:   "Join a group that is open, or that you were invited to",
		Example: "  baton group join ops",
		Args:    arguments(1, 1),
		RunE:    a.changeGroup("joined", func(ctx context.Context, g *baton.Group, _ []string) error { return g.Join(ctx) }),
	}
}

func (a *app) groupLeaveCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "leave NAME",
		Short:   "Leave a group, or decline an invitation to it",
		Example: "  baton group leave ops",
		Args:    arguments(1, 1),
		RunE:    a.changeGroup("left", func(ctx context.Context, g *baton.Group, _ []string) error { return g.Leave(ctx) }),
	}
}

func (a *app) groupRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "remove NAME WHO",
		Short:   "Remove a member from a group that you own, or withdraw an invitation",
		Example: "  baton group remove ops robot-7",
		Args:    arguments(2, 2),
		RunE:    a.changeGroup("removed", func(ctx context.Context, g *baton.Group, who []string) error { return g.Remove(ctx, who[0]) }),
	}
}

func (a *app) groupOwnerCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "owner NAME WHO",
		Short:   "Give a group a new owner, as an admin",
		Example: "  baton group owner ops ann",
		Args:    arguments(2, 2),
		RunE:    a.changeGroup("given", func(ctx context.Context, g *baton.Group, who []string) error { return g.SetOwner(ctx, who[0]) }),
	}
}

func (a *app) groupDeleteCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "delete NAME",
		Short:   "Delete a group with all of its entries, as its owner or an admin",
		Example: "  baton group delete ops",
		Args:    arguments(1, 1),
		RunE:    a.changeGroup("deleted", func(ctx context.Context, g *baton.Group, _ []string) error { return g.Delete(ctx) }),
	}
}
