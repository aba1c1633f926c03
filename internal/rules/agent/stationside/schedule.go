package stationside

// This file runs schedules. A schedule's next time is saved in the transaction that makes its run,
// so no time gives two runs, whatever crashes. Nothing here needs the hubs.

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/timetable"
)

const (
	keptRuns = 10
	// lateness is how long after its time a run counts as missed.
	lateness = time.Minute
	// correction is how far the clock must go back before schedules follow it. They sit out a smaller step, as in cron(8).
	correction = 3 * time.Hour
)

// lastTime is the latest that fits in an int64 of nanoseconds, in the year 2262.
var lastTime = time.Unix(0, math.MaxInt64)

// scheduleName is what users know a schedule by, at one site.
type scheduleName struct{ owner, name string }

// calendar has a dock's schedules. The zero value is empty.
type calendar struct {
	names map[string]scheduleName // by id
	due   agent.Queue             // by their next times
	// asOf is the latest reading of the clock that any of those times comes from.
	asOf int64
}

func (c *calendar) put(t *trip) {
	if c.names == nil {
		c.names = map[string]scheduleName{}
	}
	place := t.Home.Schedule.Place
	c.names[t.Id] = scheduleName{t.Owner, t.plan.Schedule.GetName()}
	c.asOf = max(c.asOf, place.AsOf)
	c.due.Remove(t.Id)
	if place.Due != 0 {
		c.due.Put(t.Id, agent.Rank{Key: place.Due, Arrived: t.Arrived})
	}
}

// ids returns those of all schedules, in order.
func (c *calendar) ids() []string { return slices.Sorted(maps.Keys(c.names)) }

// find returns the id of an owner's schedule, or "". An heir may have two of one name.
func (c *calendar) find(owner, name string) (found string) {
	for id, its := range c.names {
		if its == (scheduleName{owner, name}) {
			found = max(found, id)
		}
	}
	return found
}

// checkSchedule returns an error if a plan is for a schedule that this dock cannot add.
func (d *Dock) checkSchedule(owner string, plan *proto.AgentPlan) error {
	s := plan.Schedule
	if s == nil {
		return nil
	}
	if _, err := timetable.Parse(s.Cron, s.Zone); err != nil {
		return err
	}
	if d.calendar.find(owner, s.Name) != "" {
		return fault.Exists.Errorf("%s has a schedule named %s at %s already; remove that first, or choose another name", owner, s.Name, d.site)
	}
	if len(d.calendar.names) >= agent.MaxSchedules {
		return fault.Full.Errorf("%s has %d schedules, which is the limit; remove some", d.site, agent.MaxSchedules)
	}
	for _, name := range plan.After {
		if d.calendar.find(owner, name) == "" {
			return d.noSchedule(owner, name)
		}
	}
	return nil
}

func (d *Dock) noSchedule(owner, name string) error {
	return fault.NotFound.Errorf("%s has no schedule named %s at %s to run after; see `baton schedule list`", owner, name, d.site)
}

func (d *Dock) addSchedule(tx kv.Txn, now int64, body *proto.AgentBody, plan *proto.AgentPlan) {
	t := d.whole(now, body, plan, plan.Id)
	t.Home.Schedule = &proto.AgentScheduleState{Place: t.placeAt(now)}
	saveBody(tx, t)
	d.proceed(tx, now, t)
	d.replaceLost(tx, t)
	d.postListed(tx, t.entry())
}

// placeAt returns where a schedule stands once it has dealt with all its times up to now.
func (t *trip) placeAt(now int64) *proto.AgentScheduleState_Place {
	place := &proto.AgentScheduleState_Place{AsOf: now}
	table, err := timetable.Parse(t.plan.Schedule.GetCron(), t.plan.Schedule.GetZone())
	if err != nil { // it has come to an heir that does not know its zone
		return place
	}
	var next time.Time
	if due := t.Home.Schedule.GetPlace().GetDue(); due != 0 {
		next = table.Resume(time.Unix(0, due), time.Unix(0, now))
	} else {
		next = table.Next(time.Unix(0, now))
	}
	// A later time would wrap around to the past, and be due again as soon as it had fired.
	if !next.IsZero() && !next.After(lastTime) {
		place.Due = next.UnixNano()
	}
	return place
}

// Unschedule removes a schedule, if it is there. Its runs are left as they are.
func (d *Dock) Unschedule(tx kv.Txn, now int64, caller *proto.Identity, id string) error {
	name, live := d.calendar.names[id]
	lost := kv.Load[proto.AgentScheduleStatus](tx, lostSchedules.Text(id))
	if !live && lost == nil {
		return nil
	}
	if !owns(caller, cmp.Or(name.owner, lost.GetOwner())) {
		return fault.Denied.Errorf("the schedule %s is not %s's; use its owner's credentials or an admin's", id, caller.Name)
	}
	if !live {
		d.forgetLost(tx, id)
		return nil
	}
	delete(d.calendar.names, id)
	d.calendar.due.Remove(id)
	removeLeg(tx, now, id)
	d.postUnlisted(tx, id)
	return nil
}

// fireDue deals with each schedule whose time has come.
func (d *Dock) fireDue(tx kv.Txn, now int64, noRoom error) {
	if d.calendar.asOf-now > int64(correction) {
		d.followClockBack(tx, now)
	}
	for d.calendar.due.Len() > 0 {
		id, rank := d.calendar.due.First()
		if rank.Key > now {
			return
		}
		t := loadTrip(tx, id)
		if t == nil {
			return
		}
		d.fire(tx, now, t, noRoom)
	}
}

// followClockBack is for a clock that has been set far back. If it was wrong before, no schedule must wait for the future that it read.
func (d *Dock) followClockBack(tx kv.Txn, now int64) {
	d.calendar.asOf = now
	for _, id := range d.calendar.ids() {
		t := loadTrip(tx, id)
		if t == nil {
			return
		}
		if s := t.Home.Schedule; s.Place.AsOf > now {
			s.BeforeStep = cmp.Or(s.BeforeStep, s.Place)
			s.Place = t.placeAt(now)
			d.proceed(tx, now, t)
		}
	}
}

// fire deals with a schedule's next time, which has come. Any others that have passed too give no runs of their own.
func (d *Dock) fire(tx kv.Txn, now int64, t *trip, noRoom error) {
	s := t.Home.Schedule
	due := s.Place.Due
	missed := now-due > int64(lateness)
	if before := s.BeforeStep; before != nil {
		// If the clock has jumped forward to about where it was, as on a machine that starts in the past, this time was never real.
		if missed && before.AsOf-now <= int64(correction) {
			s.BeforeStep = nil
			s.Place = before
			d.proceed(tx, now, t)
			return
		}
		if now >= before.AsOf {
			s.BeforeStep = nil
		}
	}
	s.Place = t.placeAt(now)
	d.proceed(tx, now, t)

	// Those that it comes after go first, if their times have come too.
	for _, name := range t.plan.After {
		if other := d.scheduleNamed(tx, t.Owner, name); other != nil && other.isDue(now) {
			d.fire(tx, now, other, noRoom)
		}
	}
	run := &proto.AgentScheduleRun{Time: due, Id: agent.RunID(t.Id, due/int64(time.Second))}
	sameTime := func(other *proto.AgentScheduleRun) bool { return other.Time == due }
	if slices.ContainsFunc(s.Runs, sameTime) || LoadLeg(tx, run.Id) != nil { // the clock has been set back over it
		return
	}
	if err := cmp.Or(t.excuse(tx, now, missed), noRoom); err != nil {
		skip(s, due, err)
	} else if err := d.startRun(tx, now, t, run.Id); err != nil {
		skip(s, due, err)
	} else {
		describeRun(run, LoadLeg(tx, run.Id)) // it may have ended already
		s.Runs = append(s.Runs, run)
		s.Last = run.Id
	}
	s.Runs = s.Runs[max(0, len(s.Runs)-keptRuns):]
	saveLeg(tx, now, t.AgentLeg)
}

func (t *trip) isDue(now int64) bool {
	due := t.Home.Schedule.Place.Due
	return due != 0 && due <= now
}

// scheduleNamed returns one of an owner's schedules, or nil.
func (d *Dock) scheduleNamed(r kv.Reader, owner, name string) *trip {
	if id := d.calendar.find(owner, name); id != "" {
		return loadTrip(r, id)
	}
	return nil
}

// excuse says why a schedule should let its time go by, if it should.
func (t *trip) excuse(r kv.Reader, now int64, missed bool) error {
	last := t.Home.Schedule.Last
	switch {
	case missed && t.plan.Schedule.SkipMissed:
		return fault.Conflict.Errorf("the station was down, or its clock jumped")
	case last != "" && !t.plan.Schedule.Overlap && LoadBody(r, last) != nil:
		return fault.Busy.Errorf("the last run, %s, was still going", last)
	}
	return stillAllowed(r, t.body, t.plan, now)
}

// startRun makes a run of a schedule, which comes after the latest run of each schedule that it names.
func (d *Dock) startRun(tx kv.Txn, now int64, t *trip, id string) error {
	var after []string
	for _, name := range t.plan.After {
		other := d.scheduleNamed(tx, t.Owner, name)
		switch {
		case other == nil:
			return d.noSchedule(t.Owner, name)
		case other.Home.Schedule.Last == "":
			return fault.Conflict.Errorf("the schedule %s, which it runs after, had yet to run", name)
		}
		after = append(after, other.Home.Schedule.Last)
	}
	if err := d.room(len(t.plan.Steps)); err != nil {
		return err
	}
	body := &proto.AgentBody{Plan: t.body.Plan, Owner: latestEndorsement(tx, t.body)}
	return d.accept(tx, now, body, t.plan, id, after)
}

// skip records a time that gave no run. Those in a row with one reason share a record, so that they do not crowd out the runs.
func skip(s *proto.AgentScheduleState, due int64, why error) {
	if n := len(s.Runs); n > 0 && s.Runs[n-1].Skipped > 0 && s.Runs[n-1].Why == brief(why.Error()) {
		s.Runs[n-1].Time = due
		s.Runs[n-1].Skipped++
		return
	}
	s.Runs = append(s.Runs, &proto.AgentScheduleRun{Time: due, Why: brief(why.Error()), Skipped: 1})
}

// brief keeps a reason short enough that a listing of many fits in a frame.
func brief(why string) string {
	const most = 300
	return strings.ToValidUTF8(why[:min(len(why), most)], "")
}

func describeRun(run *proto.AgentScheduleRun, leg *proto.AgentLeg) {
	run.State = leg.GetState()
	run.Why = brief(agent.Explain(leg.GetOutcome()))
}

// noteRun tells a schedule how one of its runs has ended, which it remembers for longer than the run is kept.
// It does nothing for any other leg.
func noteRun(tx kv.Txn, leg *proto.AgentLeg) {
	id := agent.ScheduleOf(leg.Id)
	if id == "" {
		return
	}
	schedule := LoadLeg(tx, id)
	for _, run := range schedule.GetHome().GetSchedule().GetRuns() {
		if run.Id == leg.Id {
			describeRun(run, leg)
			kv.Save(tx, legs.Text(id), schedule)
		}
	}
}

// Schedules describes a caller's schedules, lost ones too. If they would not fit in a frame, the later ones come without their runs.
func (d *Dock) Schedules(r kv.Reader, now int64, caller *proto.Identity) (list []*proto.AgentScheduleStatus) {
	size := 0
	for _, id := range d.calendar.ids() {
		if !owns(caller, d.calendar.names[id].owner) {
			continue
		}
		t := loadTrip(r, id)
		if t == nil {
			return nil
		}
		s := &proto.AgentScheduleStatus{Id: id, Owner: t.Owner, Site: d.site, Schedule: t.plan.Schedule, Next: t.Home.Schedule.Place.Due}
		if err := stillAllowed(r, t.body, t.plan, now); err != nil {
			s.Stopped = brief(err.Error())
			s.Next = 0
		}
		if size < listBytes/2 {
			s.After = t.plan.After
			s.Runs = t.Home.Schedule.Runs
		}
		for _, run := range s.Runs {
			if leg := LoadLeg(r, run.Id); leg != nil {
				describeRun(run, leg)
				run.State = d.status(r, leg, outlook{}).State
			}
		}
		list = append(list, s)
		size += proto.Size(s)
	}
	return append(list, listLost(r, caller, listBytes-size)...)
}
