package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/door/shape"
)

// place says where an agent is in its site's queue, and when it should start.
func place(s baton.AgentStatus) string {
	if s.Position == 0 {
		return "-"
	}
	return fmt.Sprintf("#%d, in %v", s.Position, max(0, time.Until(s.Start)).Round(time.Second))
}

// remark says on one line what a batch's counts are, or which line an agent is for, and then why it is as it is.
func remark(s baton.AgentStatus) string {
	switch {
	case s.Tally.Total > 0 && s.Why != "" && s.State != "failed":
		return describeTally(s.Tally) + "; " + oneLine(s.Why)
	case s.Tally.Total > 0:
		return describeTally(s.Tally)
	case s.Line != "":
		return strings.TrimSuffix(shortLine(s.Line)+": "+oneLine(s.Why), ": ")
	default:
		return oneLine(s.Why)
	}
}

// shortLine returns a batch's line in a form that fits a message or a column.
func shortLine(line string) string {
	const most = 60
	text := []rune(oneLine(line))
	if len(text) > most { // the end of a path says more than its start
		return "…" + string(text[len(text)-most+1:])
	}
	return string(text)
}

func describeTally(t baton.Tally) string {
	text := fmt.Sprintf("%d of %d done", t.Done, t.Total)
	for _, part := range []struct {
		count int
		state string
	}{{t.Failed, "failed"}, {t.TimedOut, "timed out"}, {t.Cancelled, "cancelled"}, {t.Lost, "lost"}, {t.Running, "running"}, {t.Queued, "queued"}} {
		if part.count > 0 {
			text += fmt.Sprintf(", %d %s", part.count, part.state)
		}
	}
	return text
}

func (a *app) notifySilent(sites []string) {
	if len(sites) > 0 {
		a.notify("no answer from %s, so this list may lack some", strings.Join(sites, ", "))
	}
}

func (a *app) agentListCommand() *cobra.Command {
	var (
		filter baton.AgentFilter
		limit  int
	)
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List your agents, in the order in which they will run",
		Long: `List your agents, or for an admin everybody's: those that run, those that wait, soonest first, and then
those that have ended. The estimate of each start goes by declared costs and the workers' measured speed.

A batch is one line. Its agents are listed while they run, or if --state names the way in which they failed.
To list the others, use --batch.`,
		Example: `  baton agent list --site lab
  baton agent list --state failed`,
		Args: arguments(0, 0),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, _ []string) error {
			if limit < 1 {
				return fault.Usage.Errorf("--limit must be 1 or more")
			}
			list, err := c.FindAgents(ctx, filter, limit)
			if err != nil {
				return err
			}
			var rows []row
			for _, s := range list.Agents {
				cells := []string{s.ID, s.Name, s.Owner, s.State, s.Site, s.Step, strconv.Itoa(s.Urgency), place(s), fmt.Sprintf("%.150s", remark(s))}
				rows = append(rows, row{strings.Join(cells, "\t"), shape.ListedAgentOf(s)})
			}
			a.notifySilent(list.Silent)
			if list.More {
				defer a.notify("only the first %d are listed; see --limit, --site and --state", len(rows))
			}
			return a.printTable("ID\tNAME\tOWNER\tSTATE\tSITE\tSTEP\tURGENCY\tSTART\tWHY", rows)
		}),
	}
	cmd.Flags().StringVar(&filter.Site, "site", "", "ask only the site `S`")
	cmd.Flags().StringVar(&filter.State, "state", "", "list only those in the state `S`: queued, running, moving, done, failed, timed_out, cancelled or lost")
	cmd.Flags().StringVar(&filter.Batch, "batch", "", "list the agents of the batch `ID`")
	cmd.Flags().IntVar(&limit, "limit", 1000, "list at most `N`; a site gives up to 5000")
	return cmd
}

func (a *app) agentShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "show ID",
		Short:   "Show what an agent or a batch runs, its state, why it waits, and its route so far",
		Example: `  baton agent show --json "$id"`,
		Args:    arguments(1, 1),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
			s, err := c.Agent(ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(describeAgent(s), shape.AgentOf(s))
		}),
	}
}

// agentFields returns the names and values at the top of `baton agent show`. Those that do not apply are empty.
func agentFields(s baton.AgentStatus) [][2]string {
	fields := [][2]string{{"id", s.ID}, {"name", s.Name}, {"owner", s.Owner}, {"batch", s.Batch}, {"line", harmless(s.Line)}}
	for _, p := range s.Programs {
		program := fmt.Sprintf("module %.12s", p.Module)
		if p.Service != "" {
			program = "service " + p.Service
		}
		if len(p.Args) > 0 {
			program += " -- " + shellquote.Join(p.Args...)
		}
		if len(s.Programs) > 1 {
			program = p.Step + ": " + program
		}
		fields = append(fields, [2]string{"program", harmless(program)})
	}
	fields = append(fields, [2]string{"after", strings.Join(s.After, ", ")}, [2]string{"state", s.State})
	if s.Tally.Total > 0 {
		fields = append(fields, [2]string{"agents", describeTally(s.Tally)}, [2]string{"out of reach", strings.Join(s.OutOfReach, ", ")})
	} else if s.Step != "" {
		fields = append(fields, [2]string{"step", s.Step + " at " + s.Site})
	}
	fields = append(fields, [2]string{"why", oneLine(s.Why)}, [2]string{"start", strings.TrimPrefix(place(s), "-")})
	if s.Arrived.IsZero() { // it was lost with all that was known of it
		return fields
	}
	return append(fields, [2]string{"urgency", strconv.Itoa(s.Urgency)}, [2]string{"arrived", s.Arrived.Format(time.DateTime)})
}

func describeAgent(s baton.AgentStatus) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, field := range agentFields(s) {
		if field[1] != "" {
			fmt.Fprintf(table, "%s\t%s\n", field[0], field[1])
		}
	}
	if len(s.Members) > 0 {
		fmt.Fprintln(table, "\nAGENT\tSTATE\tSITE\tFOR\tWHY")
	}
	for _, m := range s.Members {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%.150s\n", m.ID, m.State, m.Site, shortLine(m.Line), oneLine(m.Why))
	}
	header := "\nSTEP\tSITE\tWORKER\tSTATE\tSTARTED\tTOOK\tWHY\n"
	line := func(cells ...string) {
		fmt.Fprintln(table, header+strings.Join(cells, "\t"))
		header = ""
	}
	for _, part := range append(slices.Clip(s.Clones), s) { // the clones, and then the agent itself
		for _, v := range part.Route {
			line(v.Step, v.Site, cmp.Or(v.Worker, "-"), v.State, v.Started.Format(time.TimeOnly), v.Took.Round(time.Millisecond).String(), "")
		}
		if part.ID != s.ID && part.Why != "" {
			line(part.Step, part.Site, "-", part.State, place(part), "-", oneLine(part.Why))
		}
	}
	_ = table.Flush() // a Builder takes everything
	return strings.TrimRight(text.String(), " \n")
}
