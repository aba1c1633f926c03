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

func (a *app) notifySilent(sites []string) {
	if len(sites) > 0 {
		a.notify("no answer from %s, so this list may lack some", strings.Join(sites, ", "))
	}
}

func (a *app) agentListCommand() *cobra.Command {
	var (
		site  string
		limit int
	)
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List your agents, in the order in which they will run",
		Long: `List your agents, or for an admin everybody's: those that run, those that wait, soonest first, and then
those that have ended. The estimate of each start goes by declared costs and the workers' measured speed.`,
		Example: `  baton agent list --site lab`,
		Args:    arguments(0, 0),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, _ []string) error {
			if limit < 1 {
				return fault.Usage.Errorf("--limit must be 1 or more")
			}
			list, err := c.Agents(ctx, site, limit)
			if err != nil {
				return err
			}
			var rows []row
			for _, s := range list.Agents {
				cells := []string{s.ID, s.Name, s.Owner, s.State, s.Site, s.Step, strconv.Itoa(s.Urgency), place(s), fmt.Sprintf("%.150s", oneLine(s.Why))}
				rows = append(rows, row{strings.Join(cells, "\t"), shape.ListedAgentOf(s)})
			}
			a.notifySilent(list.Silent)
			if list.More {
				defer a.notify("only the first %d are listed; see --limit and --site", len(rows))
			}
			return a.printTable("ID\tNAME\tOWNER\tSTATE\tSITE\tSTEP\tURGENCY\tSTART\tWHY", rows)
		}),
	}
	cmd.Flags().StringVar(&site, "site", "", "ask only the site `S`")
	cmd.Flags().IntVar(&limit, "limit", 1000, "list at most `N`; a site gives up to 5000")
	return cmd
}

func (a *app) agentShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "show ID",
		Short:   "Show an agent's state, why it waits, and its route so far",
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

func describeAgent(s baton.AgentStatus) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, field := range [][2]string{
		{"id", s.ID}, {"name", s.Name}, {"owner", s.Owner}, {"state", s.State}, {"step", s.Step + " at " + s.Site}, {"why", oneLine(s.Why)},
		{"start", strings.TrimPrefix(place(s), "-")}, {"urgency", strconv.Itoa(s.Urgency)}, {"arrived", s.Arrived.Format(time.DateTime)},
	} {
		if field[1] != "" {
			fmt.Fprintf(table, "%s\t%s\n", field[0], field[1])
		}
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
