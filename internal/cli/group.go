package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/fault"
)

// groupPatience is how long a command that is meant to end waits for its next answer.
const groupPatience = 20 * time.Second

func errNoAnswer() error {
	return fault.Unavailable.Errorf("no station, or no majority of the hubs, has answered for %v; check them with `baton status`", groupPatience)
}

func (a *app) groupCommands() []*cobra.Command {
	group := parent("group", "Create groups, invite to them and join them", a.groupCreateCommand(), a.groupInviteCommand(), a.groupJoinCommand())
	group.Example = `  baton group create ops
  baton group invite ops robot-7
  baton group join ops --creds robot-7.creds`
	return []*cobra.Command{group, a.pubCommand(), a.subCommand()}
}

// changeGroup returns the RunE of a command whose first argument is a group. It prints a result only with --json.
func (a *app) changeGroup(status string, change func(ctx context.Context, g *baton.Group, rest []string) error) func(*cobra.Command, []string) error {
	return a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
		ctx, cancel := context.WithTimeoutCause(ctx, groupPatience, errNoAnswer())
		defer cancel()
		if err := change(ctx, c.Group(args[0]), args[1:]); err != nil || !a.json {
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
	var config baton.GroupConfig
	cmd := &cobra.Command{
		Use:   "create NAME [--open] [--history]",
		Short: "Create a group, with you as its owner and first member",
		Example: `  baton group create ops
  baton group create news --open --history`,
		Args: arguments(1, 1),
		RunE: a.changeGroup("created", func(ctx context.Context, g *baton.Group, _ []string) error { return g.Create(ctx, config) }),
	}
	cmd.Flags().BoolVar(&config.Open, "open", false, "let any identity join, with no invitation")
	cmd.Flags().BoolVar(&config.History, "history", false, "let members read the entries from before they joined")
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
