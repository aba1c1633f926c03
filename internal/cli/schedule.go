package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/door/shape"
	"github.com/baton/baton/internal/rules/agent/timetable"
)

// shownRuns is how many of a schedule's outcomes fit in its line of a listing.
const shownRuns = 5

func (a *app) scheduleCommand() *cobra.Command {
	return parent("schedule", "Run agents and batches at set times", a.scheduleAddCommand(), a.scheduleListCommand(), a.scheduleRemoveCommand())
}

func (a *app) scheduleAddCommand() *cobra.Command {
	var (
		f    runFlags
		when baton.Schedule
	)
	cmd := &cobra.Command{
		Use:   "add NAME CRON [flags] {FILE.wasm | --service NAME | PLAN.toml} [-- ARGS...]",
		Short: "Leave an agent or a batch at a station, which runs it at each time of a cron line",
		Long: `Sign an agent or a batch once, and leave it at a station, which runs it at each time of a cron line.

CRON is minute, hour, day, month and weekday, or a word such as @daily, or an interval such as '@every 90s'.
The rest is as for ` + "`baton run`" + `. The program, its input and its files are read now, and not again.
The schedule lives at the site that --site names, or else at this station, and needs no other server.`,
		Example: `  baton schedule add count '30 2 * * *' --zone Europe/Berlin --every-site --dir logs count.wasm
  baton schedule add report '30 2 * * *' --zone Europe/Berlin --after count --service mail`,
		Args: arguments(2, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			when.Name, when.Cron = args[0], args[1]
			if _, err := timetable.Parse(when.Cron, when.Zone); err != nil { // first, since a line without quotes spills into the program
				return err
			}
			if len(args) == 2 && f.step.Service == "" {
				return arguments(3, -1)(cmd, args)
			}
			job, err := f.agent(args[2:], cmd.Flags(), a.follower())
			if err != nil {
				return err
			}
			job.Name = f.name // the default is the schedule's, even for a plan
			if job.Each, err = a.readLines(cmd, f.each); err != nil {
				return err
			}
			return a.connected(func(ctx context.Context, c *baton.Client, _ []string) error {
				if job.Input, err = a.input(ctx, &f); err != nil {
					return err
				}
				added, err := c.AddSchedule(ctx, when, job)
				if err != nil {
					return err
				}
				return a.print(fmt.Sprintf("%s runs next at %s, from %s", added.Name, nextTime(added), added.Site), shape.ScheduleOf(added))
			})(cmd, args)
		},
	}
	flags := cmd.Flags()
	f.addAgentFlags(flags)
	flags.StringVar(&when.Zone, "zone", "UTC", "time zone `TZ` of the cron line, such as Europe/Berlin")
	flags.StringArrayVar(&f.after, "after", nil, "have each run wait for the latest run of your schedule `NAME`, and get its results; repeat for more")
	flags.BoolVar(&when.Overlap, "overlap", false, "start a run even while the last is still going")
	flags.BoolVar(&when.SkipMissed, "skip-missed", false, "start no run for times that passed while the station was down")
	return cmd
}

// nextTime returns a schedule's next time, on the clocks of its own zone.
func nextTime(s baton.ScheduleStatus) string {
	if s.Next.IsZero() {
		return "never"
	}
	zone, err := time.LoadLocation(s.Zone)
	if err != nil { // the station knows a zone that this machine does not
		zone = time.UTC
	}
	return s.Next.In(zone).Format(time.DateTime + " MST")
}

func (a *app) scheduleListCommand() *cobra.Command {
	var site string
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List your schedules, with each one's next time and latest outcomes",
		Long: `List your schedules, or for an admin everybody's. The outcomes are newest first. The last run's id is for
` + "`baton agent show`, `logs` and `wait`" + `. With --json there are ten outcomes, each with its time and id.`,
		Example: `  baton schedule list`,
		Args:    arguments(0, 0),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, _ []string) error {
			schedules, silent, err := c.Schedules(ctx, site)
			if err != nil {
				return err
			}
			var rows []row
			for _, s := range schedules {
				rows = append(rows, row{scheduleCells(s), shape.ScheduleOf(s)})
			}
			a.notifySilent(silent)
			return a.printTable("NAME\tOWNER\tSITE\tCRON\tZONE\tNEXT\tOUTCOMES\tLAST RUN\tWHY", rows)
		}),
	}
	cmd.Flags().StringVar(&site, "site", "", "ask only the site `S`")
	return cmd
}

func scheduleCells(s baton.ScheduleStatus) string {
	next, outcomes, last, why := nextTime(s), "-", "-", s.Stopped
	switch {
	case s.Lost:
		next = "lost"
	case s.Stopped != "":
		next = "stopped"
	}
	var states []string
	for _, run := range s.Runs {
		states = append(states, run.State)
		if last == "-" && run.ID != "" {
			last = run.ID
		}
	}
	if len(s.Runs) > 0 {
		outcomes = strings.Join(states[:min(len(states), shownRuns)], ",")
		why = cmp.Or(why, s.Runs[0].Why)
	}
	return strings.Join([]string{s.Name, s.Owner, s.Site, oneLine(s.Cron), s.Zone, next, outcomes, last, fmt.Sprintf("%.200s", oneLine(why))}, "\t")
}

func (a *app) scheduleRemoveCommand() *cobra.Command {
	var name baton.ScheduleName
	cmd := &cobra.Command{
		Use:     "remove NAME",
		Short:   "Remove a schedule, and leave its runs as they are",
		Example: `  baton schedule remove count`,
		Args:    arguments(1, 1),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
			name.Name = args[0]
			return c.RemoveSchedule(ctx, name)
		}),
	}
	cmd.Flags().StringVar(&name.Site, "site", "", "the site `S` where it lives, if several have that name")
	cmd.Flags().StringVar(&name.Owner, "owner", "", "its owner `WHO`, if several have that name")
	return cmd
}
