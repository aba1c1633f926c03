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
		parent("agent", "List, follow and change agents and batches, from any station",
			a.agentListCommand(), a.agentShowCommand(), a.agentLogsCommand(), a.agentWaitCommand(), a.agentUrgencyCommand(), a.agentCancelCommand(),
			a.agentRetryCommand()),
		a.scheduleCommand(), a.servicesCommand(), a.workersCommand(), a.slotsCommand(), a.drainCommand(), a.sandboxCommand(),
	}
}

func (a *app) agentLogsCommand() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:     "logs ID",
		Short:   "Print the standard error of an agent or a batch so far",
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
		Short:   "Wait for an agent or a batch, and print its result",
		Example: `  baton agent wait --out results "$(baton run --detach scan.toml)"`,
		Long:    "Wait for an agent or a batch, and end as `baton run` would have. Ctrl-C leaves it running.",
		Args:    arguments(1, 1),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
			return a.collect(out, func(f baton.Follower) (baton.Result, error) { return c.Wait(ctx, args[0], f) })
		}),
	}
	addOutFlag(cmd.Flags(), &out)
	return cmd
}

func (a *app) agentUrgencyCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "urgency ID U",
		Short:   "Change the urgency of an agent or a batch that waits, from 0 to 100",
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
		Short:   "End agents or batches, and stop their steps",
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

func (a *app) agentRetryCommand() *cobra.Command {
	var (
		wait bool
		out  string
	)
	cmd := &cobra.Command{
		Use:   "retry ID",
		Short: "Run again what did not succeed, of an agent or a batch",
		Long: `Run an agent again if it failed, timed out, was cancelled or was lost, or those agents of a batch that did.
Each keeps its id, and starts at the step that failed. What is done is left as it is. The id is printed, for
` + "`baton agent wait`.",
		Example: `  baton agent retry --wait "$id"`,
		Args:    arguments(1, 1),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
			id := args[0]
			if out != "" && !wait {
				return fault.Usage.Errorf("--out needs --wait")
			}
			count, err := c.Retry(ctx, id)
			if err != nil {
				return err
			}
			switch count {
			case 0:
				a.notify("nothing of %s has failed, so nothing runs again", id)
			case 1:
				a.notify("1 agent runs again")
			default:
				a.notify("%d agents run again", count)
			}
			if wait {
				return a.collect(out, func(f baton.Follower) (baton.Result, error) { return c.Wait(ctx, id, f) })
			}
			return a.print(id, shape.Retried{ID: id, Retried: count})
		}),
	}
	cmd.Flags().BoolVar(&wait, "wait", false, "then wait for it, and print its result in place of its id")
	addOutFlag(cmd.Flags(), &out)
	return cmd
}
