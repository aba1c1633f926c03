package agents

// This file models a dock's couriers and the hubs' log, after role/dock/post.go and role/hub/agents.go.

import (
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/hubside"
	"github.com/baton/baton/internal/rules/agent/stationside"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/test/sim/seeded"
)

// luggage reads the blobs of some parcels.
func (w *world) luggage(from kv.Reader, parcels []*proto.AgentParcel) (values [][]byte) {
	for _, p := range parcels {
		for _, b := range agent.Luggage(p) {
			w.Took("luggage carried")
			values = append(values, w.value(from, b))
		}
	}
	return values
}

func store(to kv.Txn, now int64, values [][]byte) {
	for _, value := range values {
		_, err := blob.Keep(to, now, value)
		seeded.Must(err)
	}
}

// send tells the hubs what is new at a dock, unless it is doing so already.
func (w *world) send(s *site) {
	if s.sending {
		return
	}
	again := func() {
		s.sending = false
		w.send(s)
	}
	if !w.linked(s) {
		s.sending = true
		w.later(s, w.UpTo(time.Second), again)
		return
	}
	c := s.dock.Outgoing(s.disk)
	c.Site = s.name
	offersOther := c.Publish != nil && !proto.Equal(c.Publish, s.told.Publish)
	if len(c.Parcels) == 0 && c.Dock == s.told.Dock && c.Taken == s.told.Taken && !offersOther {
		return
	}
	s.sending = true
	store(w.hubs, w.clock(), w.luggage(s.disk, c.Parcels))
	committed, answered := w.propose(c)
	w.later(s, answered, func() {
		if *committed && w.linked(s) && !w.unlucky() {
			s.told = c
			w.commit(s, func(now int64) { s.dock.Confirmed(s.disk, now, c) })
		}
		again()
	})
}

// propose sends a command to the hubs. After the time that it returns, committed says whether they have answered it.
// If not, it may yet be applied.
func (w *world) propose(c *proto.AgentCommand) (committed *bool, answered time.Duration) {
	era := w.era
	land := func(after time.Duration, took *bool) {
		w.After(after, func() { *took = w.era == era && w.Now >= w.downUntil && w.apply(c) == nil })
	}
	committed = new(bool)
	way := w.latency()
	switch {
	case w.unlucky():
		w.Took("command lost")
	case w.unlucky():
		w.Took("command late")
		land(way+w.UpTo(stall), new(bool))
	case w.unlucky():
		w.Took("command repeated")
		land(way+w.UpTo(stall), new(bool))
		fallthrough
	default:
		land(way, committed)
	}
	return committed, way + w.latency()
}

// apply makes an entry of a command, and wakes the docks that have news.
func (w *world) apply(c *proto.AgentCommand) error {
	var changes hubside.Changes
	err := hubside.Apply(w.hubs, w.clock(), c, &changes)
	if w.Tracing() && len(c.Parcels) > 0 {
		w.Say("the hubs take from %s: %v: %v", c.Site, describe(c.Parcels), err)
	}
	for _, s := range w.sites {
		if changes.Sites || slices.Contains(changes.Mail, s.name) {
			w.collect(s)
		}
	}
	return err
}

func cursorOf(disk kv.Reader) *proto.AgentCursor {
	at := stationside.Cursor(disk)
	at.WantsPast = at.Past == nil
	at.Past = nil
	return at
}

// collect takes in what the hubs have for a dock, unless it is doing so already.
func (w *world) collect(s *site) {
	if s.process == nil || s.collecting {
		return
	}
	again := func() {
		s.collecting = false
		w.collect(s)
	}
	if !w.linked(s) {
		s.collecting = true
		w.later(s, w.UpTo(time.Second), again)
		return
	}
	mail, err := hubside.Mail(w.hubs, s.name, cursorOf(s.disk))
	seeded.Must(err)
	if proto.Size(mail) == 0 || s.dock.CheckOpen() != nil {
		return
	}
	s.collecting = true
	values := w.luggage(w.hubs, mail.Parcels)
	receive := func(mail *proto.AgentMail) {
		if w.Tracing() && len(mail.Parcels) > 0 {
			w.Say("%s receives %v", s.name, describe(mail.Parcels))
		}
		w.commit(s, func(now int64) {
			store(s.disk, now, values)
			s.dock.Receive(s.disk, now, mail)
		})
	}
	w.later(s, w.latency(), func() {
		if w.linked(s) {
			if w.unlucky() {
				w.Took("mail repeated")
				repeat := proto.Clone(mail)
				w.later(s, w.UpTo(stall), func() { receive(repeat) })
			}
			receive(mail)
		}
		again()
	})
}

// describe is for the trace.
func describe(parcels []*proto.AgentParcel) (list []string) {
	leg := func(leg *proto.AgentLeg) string {
		return fmt.Sprintf("%s step %d hop %d %v", leg.GetId(), leg.GetStep(), leg.GetHop(), leg.GetOutcome().GetState())
	}
	for _, p := range parcels {
		text := p.String()
		switch {
		case p.GetMove() != nil:
			text = fmt.Sprintf("%d: move to %s of %s", p.Number, p.GetMove().To, leg(p.GetMove().Leg))
		case p.GetBequest() != nil:
			text = fmt.Sprintf("%d: bequest of %s, %v", p.Number, leg(p.GetBequest().Leg), p.GetBequest().Leg.GetHome().GetAway())
		case p.GetSighting() != nil:
			text = fmt.Sprintf("%d: sighting of %s", p.Number, leg(p.GetSighting().Leg))
		}
		list = append(list, "{"+text+"}")
	}
	return list
}
