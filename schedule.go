package baton

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

// Schedule says when an agent or a batch is to run.
type Schedule struct {
	// Name is unique among its owner's schedules at one site.
	Name string
	// Cron is minute, hour, day, month and weekday, as in "30 2 * * *", with perhaps seconds before them.
	// It may also be a word such as "@daily", or an interval such as "@every 90s".
	Cron string
	// Zone is the time zone of Cron, such as "Europe/Berlin". The default is UTC.
	Zone string
	// Overlap starts a run even while the last is still going. By default that time is skipped.
	Overlap bool
	// SkipMissed starts no run for the times that passed while the station was down. By default they give one.
	SkipMissed bool
}

// ScheduleStatus describes a schedule.
type ScheduleStatus struct {
	Schedule
	Owner string
	// Site is where it lives, and the home of its runs.
	Site string
	// After names the schedules whose latest runs each of its own waits for.
	After []string
	// Next is its next time. If its owner may not run it, or it is lost, Next is zero and Stopped says why.
	Next    time.Time
	Stopped string
	// Lost says that it went with its station's disk, or with a station that was removed with no heir. It is stopped for good,
	// and is listed until it is removed, or added again at Site.
	Lost bool
	// Runs are its latest ten, newest first.
	Runs []ScheduledRun

	id string
}

// ScheduledRun is what came of one of a schedule's times.
type ScheduledRun struct {
	Time time.Time
	// ID and State are those of the agent or the batch. If there is none, State is skipped.
	ID, State string
	// Why says why it was skipped, or did not succeed.
	Why string
	// Skipped counts the times in a row that were skipped for that reason, up to this one.
	Skipped int
}

// AddSchedule signs an agent or a batch once, and leaves it at a station that runs it at each of some times.
//
// Here the agent's After has the names of the caller's other schedules, and each run waits for their latest runs.
// The schedule lives where those do. If there are none, it lives at the site that all the steps name, or else at the
// client's station. It needs no other server from then on, and no client.
func (c *Client) AddSchedule(ctx context.Context, s Schedule, a Agent) (ScheduleStatus, error) {
	plan, values, err := a.plan(&proto.AgentSchedule{Name: s.Name, Cron: s.Cron, Zone: s.Zone, Overlap: s.Overlap, SkipMissed: s.SkipMissed})
	if err != nil {
		return ScheduleStatus{}, err
	}
	home, err := c.scheduleHome(ctx, plan)
	if err != nil {
		return ScheduleStatus{}, err
	}
	r := &agentRun{client: c, home: home, impatient: true}
	if _, err := r.deliver(ctx, a.Key, plan, values); err != nil {
		return ScheduleStatus{}, err
	}
	there, _, err := c.Schedules(ctx, home)
	for _, added := range there {
		if added.id == r.id {
			return added, nil
		}
	}
	return ScheduleStatus{}, cmp.Or(err, fault.Conflict.Errorf("the schedule %s was removed as soon as it had been added", s.Name))
}

// scheduleHome returns the site at which a new schedule is to live.
func (c *Client) scheduleHome(ctx context.Context, plan *proto.AgentPlan) (string, error) {
	if err := c.session().AwaitLink(ctx); err != nil {
		return "", err
	}
	home, _ := c.Station()
	named := plan.Steps[0].Site
	if named != "" && !slices.ContainsFunc(plan.Steps, func(s *proto.AgentStep) bool { return s.Site != named }) {
		home = named
	}
	if len(plan.After) == 0 {
		return home, nil
	}
	found, err := c.findSchedules(ctx, ScheduleName{Name: plan.After[0], Owner: c.Name()})
	if err != nil {
		return "", err
	}
	first := found[0]
	found = slices.DeleteFunc(found, func(s ScheduleStatus) bool { return s.Lost })
	if len(found) == 0 {
		return "", fault.NotFound.Errorf("cannot run after the schedule %s: %s", first.Name, first.Stopped)
	}
	if slices.ContainsFunc(found, func(s ScheduleStatus) bool { return s.Site == home }) {
		return home, nil
	}
	return found[0].Site, nil
}

// Schedules lists the caller's schedules, or for an admin everybody's, at one site or with "" at all.
// It also names the sites that did not answer.
func (c *Client) Schedules(ctx context.Context, site string) (schedules []ScheduleStatus, silent []string, err error) {
	answers, silent, err := c.survey(ctx, site, &proto.AgentAsk{Body: &proto.AgentAsk_Schedules{}})
	for _, answer := range answers {
		for _, s := range answer.GetSchedules() {
			schedules = append(schedules, scheduleStatus(s))
		}
	}
	slices.SortFunc(schedules, func(a, b ScheduleStatus) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Site, b.Site), cmp.Compare(a.Owner, b.Owner))
	})
	return schedules, silent, err
}

func scheduleStatus(s *proto.AgentScheduleStatus) ScheduleStatus {
	when := s.Schedule
	status := ScheduleStatus{
		Schedule: Schedule{
			Name:       when.GetName(),
			Cron:       when.GetCron(),
			Zone:       cmp.Or(strings.TrimSpace(when.GetZone()), "UTC"),
			Overlap:    when.GetOverlap(),
			SkipMissed: when.GetSkipMissed(),
		},
		Owner:   s.Owner,
		Site:    s.Site,
		After:   s.After,
		Next:    moment(s.Next),
		Stopped: s.Stopped,
		Lost:    s.Lost,
		id:      s.Id,
	}
	for _, r := range slices.Backward(s.Runs) {
		run := ScheduledRun{Time: moment(r.Time), ID: r.Id, State: agent.StateName(r.State), Why: r.Why, Skipped: int(r.Skipped)}
		if r.Id == "" {
			run.State = "skipped"
		}
		status.Runs = append(status.Runs, run)
	}
	return status
}

// ScheduleName picks out a schedule. Site and Owner are needed only if there are several of that Name.
type ScheduleName struct {
	Name, Site, Owner string
}

// RemoveSchedule removes a schedule, and leaves its runs as they are. An admin may remove anybody's.
func (c *Client) RemoveSchedule(ctx context.Context, name ScheduleName) error {
	found, err := c.findSchedules(ctx, name)
	if err != nil {
		return err
	}
	first := found[0]
	for _, other := range found[1:] {
		if other.Site != first.Site || other.Owner != first.Owner {
			return fault.Conflict.Errorf("%s has a schedule named %s at %s, and %s has one at %s; say which, by its site or its owner",
				first.Owner, name.Name, first.Site, other.Owner, other.Site)
		}
	}
	_, err = c.askDock(ctx, first.Site, &proto.AgentAsk{Body: &proto.AgentAsk_Unschedule{Unschedule: first.id}})
	return err
}

// findSchedules returns those that fit a name. It is an error if none does.
func (c *Client) findSchedules(ctx context.Context, name ScheduleName) ([]ScheduleStatus, error) {
	all, silent, err := c.Schedules(ctx, name.Site)
	found := slices.DeleteFunc(all, func(s ScheduleStatus) bool {
		return s.Name != name.Name || (name.Owner != "" && s.Owner != name.Owner)
	})
	switch {
	case err != nil || len(found) > 0:
		return found, err
	case len(silent) > 0:
		return nil, fault.Unavailable.Errorf("no schedule named %.300q was found, and %s did not answer; see `baton status`", name.Name, strings.Join(silent, " and "))
	default:
		return nil, fault.NotFound.Errorf("there is no schedule named %.300q; see `baton schedule list`", name.Name)
	}
}
