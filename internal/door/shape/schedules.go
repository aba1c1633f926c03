package shape

import (
	"time"

	"github.com/baton/baton"
)

// Schedule is a schedule, with its latest runs.
type Schedule struct {
	Name       string         `json:"name"`
	Owner      string         `json:"owner"`
	Site       string         `json:"site"`
	Cron       string         `json:"cron"`
	Zone       string         `json:"zone"`
	Overlap    bool           `json:"overlap"`
	SkipMissed bool           `json:"skip_missed"`
	After      []string       `json:"after,omitempty"`
	Next       time.Time      `json:"next,omitzero"`
	Stopped    string         `json:"stopped,omitempty"`
	Lost       bool           `json:"lost,omitempty"`
	Runs       []ScheduledRun `json:"runs"`
}

// ScheduledRun is what came of one of a schedule's times.
type ScheduledRun struct {
	Time    time.Time `json:"time"`
	ID      string    `json:"id,omitempty"`
	State   string    `json:"state"`
	Why     string    `json:"why,omitempty"`
	Skipped int       `json:"skipped,omitempty"`
}

// ScheduleOf converts a schedule.
func ScheduleOf(s baton.ScheduleStatus) Schedule {
	return Schedule{
		Name: s.Name, Owner: s.Owner, Site: s.Site, Cron: s.Cron, Zone: s.Zone, Overlap: s.Overlap, SkipMissed: s.SkipMissed,
		After: s.After, Next: s.Next.UTC(), Stopped: s.Stopped, Lost: s.Lost, Runs: Each(s.Runs, scheduledRunOf),
	}
}

func scheduledRunOf(r baton.ScheduledRun) ScheduledRun {
	return ScheduledRun{Time: r.Time.UTC(), ID: r.ID, State: r.State, Why: r.Why, Skipped: r.Skipped}
}
