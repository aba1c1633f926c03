package agents

// This file checks that each of a schedule's times fires once.

import (
	"fmt"
	"time"

	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/test/sim/seeded"
)

// Every schedule has this line, which gives a time in each period.
const (
	cron   = "*/4 * * * * *"
	period = 4 * time.Second
)

type schedule struct {
	*plan
	// reached is the highest that its home's clock has read, at a moment when it could fire.
	reached int64
	runs    []*root
	removed bool
}

// dueTime is one that a transaction must deal with, since the clock has passed it for the first time.
type dueTime struct {
	*schedule
	id string // of its run
	// excused says that it must be skipped, and doubtful that it may be.
	excused, doubtful bool
}

// timesDue comes before a dock does what no request asks for. Of several times that have passed, only the first gives a run.
func (w *world) timesDue(s *site, now int64) (times []dueTime) {
	for _, c := range w.schedules {
		if now <= c.reached {
			continue
		}
		if c.removed || c.orphan || s.dock.Closing() || !unfinished(s.disk, c.Id) {
			continue
		}
		first := (c.reached/int64(period) + 1) * int64(period)
		c.reached = now
		if first > now {
			continue
		}
		missed := now-first > int64(time.Minute) && c.Schedule.SkipMissed
		busy := !c.Schedule.Overlap && len(c.runs) > 0 && unfinished(s.disk, c.runs[len(c.runs)-1].id)
		if now-first >= int64(period) {
			w.Took("several times missed")
		}
		times = append(times, dueTime{
			schedule: c,
			id:       agent.RunID(c.Id, first/int64(time.Second)),
			excused:  missed || busy,
			// The one that it comes after may have yet to run, and a batch at every site may find none.
			doubtful: c.After != nil || c.Batch.GetEverySite(),
		})
	}
	return times
}

// checkFired comes after that.
func (w *world) checkFired(s *site, times []dueTime) {
	for _, t := range times {
		fired := w.byID[t.id] != nil
		switch {
		case t.excused && fired:
			w.Fail("schedule", "%s starts %s, a time that it must skip", s.name, t.id)
		case t.excused:
			w.Took("time skipped")
		case !fired && !t.doubtful:
			w.Fail("schedule", "%s does not start %s", s.name, t.id)
		}
	}
}

// checkNewRun wants a run to be for one of its schedule's times, which has come.
func (w *world) checkNewRun(s *site, r *root) {
	w.Took("time fired")
	now := w.timeAt(s)
	for _, c := range w.schedules {
		if c.plan != r.plan {
			continue
		}
		c.runs = append(c.runs, r)
		if at := timeOf(r.id); at > now || at%int64(period) != 0 || c.removed {
			w.Fail("schedule", "%s starts %s when its clock reads %d", s.name, r.id, now/int64(time.Second))
		}
		if s.name != agent.HomeOf(r.id) {
			w.Took("time fired at an heir")
		}
	}
}

// timeOf returns the time in a run's id.
func timeOf(id string) int64 {
	var seconds int64
	_, err := fmt.Sscanf(id[2*agent.IDBytes:], ".t%d@", &seconds)
	seeded.Must(err)
	return seconds * int64(time.Second)
}
