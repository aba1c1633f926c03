package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/agent"
)

// drainPoll is how often drain asks whether the worker is idle.
const drainPoll = 200 * time.Millisecond

func (a *app) servicesCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "services",
		Short:   "List the services, labels and directories that each site offers to agents",
		Example: `  baton services`,
		Args:    arguments(0, 0),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, _ []string) error {
			sites, err := c.Sites(ctx)
			if err != nil {
				return err
			}
			var rows []row
			for _, s := range sites {
				if !s.Open {
					continue
				}
				cells := s.Name
				object := map[string]any{"site": s.Name}
				for i, list := range [][]string{append([]string{agent.Wasm}, s.Services...), s.Labels, s.Dirs} {
					cells += "\t" + cmp.Or(strings.Join(list, ","), "-")
					object[[]string{"services", "labels", "dirs"}[i]] = append([]string{}, list...)
				}
				rows = append(rows, row{cells, object})
			}
			if len(rows) == 0 {
				a.notify("no site has a worker; start one with `baton worker`")
			}
			return a.printTable("SITE\tSERVICES\tLABELS\tDIRS", rows)
		}),
	}
}

func (a *app) workersCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "workers",
		Short:   "List the workers, with their slots, load and speed (admin)",
		Example: `  baton workers`,
		Args:    arguments(0, 0),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, _ []string) error {
			workers, silent, err := c.Workers(ctx, "")
			if err != nil {
				return err
			}
			var rows []row
			for _, w := range workers {
				offer := strconv.Itoa(w.Slots)
				if w.MinSlots != w.MaxSlots {
					offer += fmt.Sprintf(" of %v", &slots{w.MinSlots, w.MaxSlots})
				}
				if w.Draining {
					offer += ", draining"
				}
				rows = append(rows, row{fmt.Sprintf("%s\t%s\t%s\t%d\t%d\t%.3g", w.Name, w.Site, offer, w.Running, w.Waiting, w.Speed), map[string]any{
					"name": w.Name, "site": w.Site, "slots": w.Slots, "min_slots": w.MinSlots, "max_slots": w.MaxSlots,
					"running": w.Running, "waiting": w.Waiting, "draining": w.Draining, "speed": w.Speed,
				}})
			}
			a.notifySilent(silent)
			return a.printTable("NAME\tSITE\tSLOTS\tRUNNING\tWAITING\tSPEED", rows)
		}),
	}
}

func (a *app) slotsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "slots WORKER M|MIN-MAX",
		Short: "Set how many agents a worker runs at once (admin)",
		Long: `Set how many agents a worker runs at once, until it restarts. With a range, it adapts between those bounds.
Lowering the number stops nothing. The worker inside "baton serve" has that server's name.`,
		Example: `  baton slots bench 2-8`,
		Args:    arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			var s slots
			if err := s.Set(args[1]); err != nil {
				return fault.Usage.Errorf("%w", err)
			}
			return a.connected(func(ctx context.Context, c *baton.Client, _ []string) error {
				return c.SetSlots(ctx, args[0], s.least, s.most)
			})(cmd, args)
		},
	}
}

func (a *app) drainCommand() *cobra.Command {
	var undo, noWait bool
	cmd := &cobra.Command{
		Use:   "drain WORKER",
		Short: "Have a worker finish what it runs and take no more (admin)",
		Long: `Have a worker finish its running steps and start no others, and wait until it is idle.
Its waiting agents go to other workers. It stays so until it restarts, or until --undo.`,
		Example: `  baton drain bench`,
		Args:    arguments(1, 1),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
			if err := c.SetDraining(ctx, args[0], !undo); err != nil {
				return err
			}
			if undo || noWait {
				return nil
			}
			return a.awaitIdle(ctx, c, args[0])
		}),
	}
	cmd.Flags().BoolVar(&undo, "undo", false, "let the worker take agents again")
	cmd.Flags().BoolVar(&noWait, "no-wait", false, "do not wait until it is idle")
	return cmd
}

// awaitIdle waits until a draining worker has no agents, and says how many run whenever that changes.
func (a *app) awaitIdle(ctx context.Context, c *baton.Client, name string) error {
	told := 0
	for {
		w, err := c.Worker(ctx, name)
		switch {
		case err != nil:
			return err
		case w.Running+w.Waiting == 0:
			return nil
		case !w.Draining:
			return fault.Conflict.Errorf("%s has been resumed or restarted meanwhile; drain it again", w.Name)
		case w.Running != told:
			a.notify("waiting for %s, where %d still run", w.Name, w.Running)
			told = w.Running
		}
		if !bell.Sleep(ctx, drainPoll) {
			return context.Cause(ctx)
		}
	}
}
