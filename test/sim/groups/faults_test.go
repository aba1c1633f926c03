package groups

// This file has what is done to the groups, the stations and the hubs.

import (
	"maps"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/rules/place/hubside"
	"github.com/baton/baton/internal/rules/place/logside"
	"github.com/baton/baton/test/sim/seeded"
)

func (w *world) newChange(who, name string) *proto.GroupChange {
	return &proto.GroupChange{Origin: &proto.GroupOrigin{Group: name, Sender: who, Birth: w.clock(), Nonce: w.Uint64()}}
}

func (w *world) creation(name string) *proto.GroupChange {
	create := &proto.GroupChange_Create{Open: true, History: name != passing}
	if name != central {
		create.Retention = seeded.Pick(w, nil, &proto.GroupRetention{Count: 2 + w.Uint64N(8)}, &proto.GroupRetention{Age: int64(w.UpTo(5 * time.Second))})
	}
	c := w.newChange(owner, name)
	c.Body = &proto.GroupChange_Create_{Create: create}
	return c
}

func (w *world) joining(who, name string) *proto.GroupChange {
	c := w.newChange(who, name)
	c.Body = &proto.GroupChange_Join_{Join: new(proto.GroupChange_Join)}
	return c
}

func (w *world) makeGroups() {
	for _, name := range names {
		w.apply(w.hubs, w.changing(w.creation(name)))
		for _, who := range users {
			w.apply(w.hubs, w.changing(w.joining(who, name)))
		}
	}
}

func (w *world) changing(c *proto.GroupChange) command {
	return func(rules logside.Log) any {
		name := c.Origin.Group
		var before *proto.GroupRecord
		if c.GetDelete() != nil {
			before = recordOf(rules.Tx, name)
		}
		err := rules.Groups.Change(c)
		w.Say("change %v: %v", c, err)
		if before != nil && recordOf(rules.Tx, name) == nil {
			w.Took("group deleted")
			w.deleted[name] = w.Now
			w.lives[before.Incarnation].ended = true
		}
		return err
	}
}

// change tries a change once, through any station, and reports whether the log that decides it has answered.
func (w *world) change(c *proto.GroupChange) bool {
	result, answered := w.call(seeded.Pick(w, w.stations...).owner(c.Origin.Group), w.changing(c))
	err, _ := result.(error)
	return answered && !fault.IsElsewhere(err)
}

// churn deletes the passing group and makes it again, and has its members come and go.
func (w *world) churn() {
	insist := func(c *proto.GroupChange) {
		for !w.change(c) {
			w.Idle(300 * time.Millisecond)
		}
	}
	for {
		w.Idle(5 * time.Second)
		who := seeded.Pick(w, users...)
		if w.OneIn(2) {
			c := w.newChange(who, passing)
			c.Body = &proto.GroupChange_Leave_{Leave: new(proto.GroupChange_Leave)}
			insist(c)
			w.Idle(2 * time.Second)
			insist(w.joining(who, passing))
			continue
		}
		c := w.newChange(owner, passing)
		c.Body = &proto.GroupChange_Delete_{Delete: new(proto.GroupChange_Delete)}
		insist(c)
		w.Idle(time.Second)
		insist(w.creation(passing))
		for _, who := range users {
			insist(w.joining(who, passing))
		}
	}
}

func (w *world) startFaults() {
	w.Spawn(w.stormy, w.churn)
	w.Spawn(w.stormy, w.breakThings)
	if w.restore {
		w.Spawn(w.stormy, w.loseHubs)
	}
}

// until returns the end of a fault that lasts for up to d.
func (w *world) until(d time.Duration) time.Duration { return min(w.Now+w.UpTo(d), calm) }

func (w *world) breakThings() {
	roomy := !w.OneIn(3)
	for {
		w.Idle(4 * time.Second)
		st := seeded.Pick(w, w.stations...)
		switch dice := w.IntN(8); {
		case dice < 3:
			st.cutUntil = w.until(6 * time.Second)
			w.Say("%s is cut off until %v", st.name, st.cutUntil)
		case dice < 5:
			w.crash(st)
		case dice < 6:
			w.hubs.downUntil = max(w.hubs.downUntil, w.until(2*time.Second))
			w.Say("the hubs are down until %v", w.hubs.downUntil)
		case !roomy:
			l := seeded.Pick(w, w.hubs, w.decider(local))
			l.fullUntil = w.until(3 * time.Second)
			w.wasFull = true
			w.Say("%v: no room until %v", l, l.fullUntil)
		}
		w.sever()
	}
}

// sever ends the links that a fault has made impossible.
func (w *world) sever() {
	for _, st := range w.stations {
		for _, g := range st.wings {
			if !w.reaches(g) {
				g.link.end(w.Now)
			}
		}
	}
}

// crash kills a station, or cuts its power. Then the batches that it has settled since its last sync come back.
// Sometimes its spool is lost with the disk, and it starts again under the same name.
func (w *world) crash(st *station) {
	st.life++
	st.downUntil = max(st.downUntil, w.until(2*time.Second))
	w.Say("%s is down until %v", st.name, st.downUntil)
	if st == w.east {
		w.site.era++
		w.site.downUntil = st.downUntil
	}
	w.sever()
	for _, s := range w.senders {
		if s.line != nil && s.line.station == st {
			s.line.end(w.Now)
		}
	}
	if w.OneIn(2) {
		if st.disk.Len() < st.synced.Len() {
			w.Took("settled batch came back")
		}
		st.disk = st.synced.Clone()
	}
	if w.mayLoseSpool(st) && w.OneIn(2) {
		if st.disk.Len() > 0 {
			w.Took("spool lost")
		}
		w.Say("%s has a new disk", st.name)
		w.spoolLost = true
		st.disk = new(kv.Memory)
		st.synced = new(kv.Memory)
	}
	w.boot(st)
}

// mayLoseSpool reports whether every sender that uses a station keeps a copy of what it stores there.
func (w *world) mayLoseSpool(st *station) bool {
	return !slices.ContainsFunc(w.senders, func(s *sender) bool { return s.home == st })
}

// loseHubs takes a backup while the prefix is at rest, and later restores it.
func (w *world) loseHubs() {
	w.Idle(calm / 2)
	for place.Exact(w.table, prefix).GetMove() != nil || place.Table(w.site.state).Revision != w.table.Revision {
		w.Idle(300 * time.Millisecond)
	}
	w.Say("backup")
	w.frozen = true
	state := w.hubs.state.Clone()
	taken := w.Now
	deleted := maps.Clone(w.deleted)

	w.Idle(6 * time.Second)
	w.Took("hubs restored")
	w.hubs.era++
	w.hubs.downUntil = w.Now + stall + w.UpTo(time.Second)
	w.sever()
	w.hubs.state = state.Clone()
	w.apply(w.hubs, func(rules logside.Log) any {
		rules.Groups.Reincarnate()
		w.rollBack(taken, state, deleted)
		return hubside.Hubs{Log: rules}.Restore(origin+int64(taken), 0)
	})
	w.noteTable()

	// The hubs wait for the site's report. If it has no log, nothing else sends one.
	report := &proto.PlaceCommand{Body: &proto.PlaceCommand_Report{Report: &proto.SiteReport{Site: siteName}}}
	w.Spawn(seeded.Always, func() {
		for heard := w.placed; !heard; w.Idle(time.Second) {
			_, heard = w.tell(w.hubs, report)
		}
	})
}
