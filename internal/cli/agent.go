package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/door/shape"
	"github.com/baton/baton/internal/rules/agent"
)

func (a *app) agentCommands() []*cobra.Command {
	return []*cobra.Command{
		a.runCommand(),
		parent("agent", "List, follow and change agents, from any station",
			a.agentListCommand(), a.agentShowCommand(), a.agentLogsCommand(), a.agentWaitCommand(), a.agentUrgencyCommand(), a.agentCancelCommand()),
		a.servicesCommand(), a.workersCommand(), a.slotsCommand(), a.drainCommand(), a.sandboxCommand(),
	}
}

func (a *app) agentLogsCommand() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:     "logs ID",
		Short:   "Print an agent's standard error so far",
		Example: `  baton agent logs -f "$id"`,
		Args:    arguments(1, 1),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
			f := baton.Follower{Log: a.stdout, Notify: a.follower().Notify}
			if !a.json {
				return c.AgentLog(ctx, args[0], follow, f)
			}
			lines := &logLines{app: a}
			f.Log = lines
			return cmp.Or(c.AgentLog(ctx, args[0], follow, f), lines.flush())
		}),
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing until the agent has ended")
	return cmd
}

// logLines prints each line of a log as an object.
type logLines struct {
	*app
	partial []byte
}

func (l *logLines) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		l.partial = append(l.partial, line...)
		if !bytes.HasSuffix(line, []byte("\n")) { // the rest of it comes with the next write
			break
		}
		if err := l.flush(); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (l *logLines) flush() error {
	if len(l.partial) == 0 {
		return nil
	}
	line := bytes.TrimSuffix(l.partial, []byte("\n"))
	l.partial = nil
	return l.print("", shape.DataOf(line))
}

func (a *app) agentWaitCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:     "wait ID",
		Short:   "Wait for an agent, and print its result",
		Example: `  baton agent wait --out results "$(baton run --detach scan.toml)"`,
		Long:    "Wait for an agent, and end as `baton run` would have. Ctrl-C leaves the agent running.",
		Args:    arguments(1, 1),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
			return a.collect(out, func() (baton.Result, error) { return c.Wait(ctx, args[0], a.follower()) })
		}),
	}
	addOutFlag(cmd.Flags(), &out)
	return cmd
}

func (a *app) agentUrgencyCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "urgency ID U",
		Short:   "Change the urgency of an agent that waits, from 0 to 100",
		Example: `  baton agent urgency "$id" 90`,
		Args:    arguments(2, 2),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
			urgency, err := strconv.Atoi(args[1])
			if err != nil {
				return fault.Usage.Errorf("%q is not an urgency; give a whole number from 0 to %d", args[1], agent.MaxUrgency)
			}
			return c.SetUrgency(ctx, args[0], urgency)
		}),
	}
}

func (a *app) agentCancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "cancel ID...",
		Short:   "End agents, and stop their steps",
		Example: `  baton agent cancel "$id"`,
		Args:    arguments(1, -1),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, ids []string) (err error) {
			for _, id := range ids {
				err = errors.Join(err, c.CancelAgent(ctx, id))
			}
			return err
		}),
	}
}
