package sim

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/lock/stationside"
)

const (
	identity = "fleet"
	// renewalPatience is how long a station waits for a hub before it tries another.
	renewalPatience = 2 * time.Second
)

var caller = stationside.Caller{Identity: identity, Allow: func(string) error { return nil }}

// station is one process of a station.
type station struct {
	*machine
	site     int
	rules    *stationside.Station
	uplink   *uplink
	cutUntil time.Duration // it reaches no hub before this
	// patientUntil has it stay with a hub that does not answer, as one does that has no other.
	patientUntil time.Duration
	links        map[stationside.Link]*link
	lastLink     stationside.Link
	leaving      bool // it takes no more links
}

// startStation starts the station of a new site, or replaces one that has crashed.
func (w *world) startStation(site int) *station {
	s := &station{machine: w.boot(fmt.Sprint("station", site)), site: site, rules: stationside.New(w.slice), links: map[stationside.Link]*link{}}
	if site == len(w.stations) {
		w.stations = append(w.stations, nil)
	}
	w.stations[site] = s
	s.relink()
	s.keepTime()
	return s
}

func (s *station) keepTime() {
	s.step(func(now lock.Time) { s.rules.Tick(now) })
	if s.rules.Unanswered(s.read()) > renewalPatience && s.now >= s.patientUntil {
		s.relink()
	}
	s.later(s.tick, s.keepTime)
}

func (s *station) step(input func(now lock.Time)) {
	now := s.read()
	input(now)
	effects := s.rules.Flush(now)
	for _, send := range effects.Sends {
		if l := s.links[send.Link]; l != nil {
			data := encode(send.Down)
			l.down.send(func() { l.client.receive(l, data) })
		}
	}
	if !s.uplink.cut && !s.uplink.mute {
		s.uplink.pass(effects.Proposals)
	}
}

// relink moves to another hub.
func (s *station) relink() {
	s.note(s.name, "dials a hub")
	s.uplink = &uplink{pipe: pipe{to: s.machine, delay: s.wan, cut: s.now < s.cutUntil}, station: s, view: s.hub.state}
	if _, fed := s.rules.Position(); fed != 0 && !s.uplink.cut {
		s.cover("feed resumed")
	}
	s.step(func(now lock.Time) {
		s.follow()
		s.rules.Repeat(now)
	})
}

// follow resumes the run's feed, or starts a run.
func (s *station) follow() {
	u := s.uplink
	if u.run, u.after = s.rules.Position(); u.run != 0 {
		u.pump()
		return
	}
	start := &proto.LockCommand{Body: &proto.LockCommand_StartRun{StartRun: s.name}}
	answered := false
	waiting := func() bool { return !answered && s.uplink == u }
	started := func(run any) {
		u.send(func() {
			if waiting() {
				answered = true
				s.step(func(now lock.Time) {
					s.rules.Start(now, run.(uint64))
					s.follow()
				})
			}
		})
	}
	if !u.cut {
		s.hub.propose(proposal{command: encode(start), done: started})
	}
	s.later(renewalPatience, func() {
		if waiting() {
			s.relink()
		}
	})
}

func (s *station) feed(u *uplink, data []byte) {
	if u != s.uplink {
		return
	}
	batch := decode[proto.FeedBatch](data)
	s.noteMessage(s.name, "is fed", data, batch)
	s.step(func(now lock.Time) {
		if s.rules.Feed(now, batch) != nil {
			s.restart(batch.Run, "new run after a gap")
		}
	})
}

func (s *station) rested(u *uplink, answer *proto.FeedFrame_Rested) {
	if u == s.uplink {
		s.cover("renewal answered without the log")
		s.step(func(now lock.Time) { s.rules.Rested(now, answer) })
	}
}

func (s *station) ended(u *uplink, run uint64) {
	if u == s.uplink {
		s.step(func(lock.Time) { s.restart(run, "new run after its end") })
	}
}

func (s *station) restart(run uint64, why string) {
	if current, _ := s.rules.Position(); run == current {
		s.note(s.name, why)
		s.cover(why)
		s.rules.Stop()
		s.follow()
	}
}

// receive takes messages that came together, and so take effect together.
func (s *station) receive(l *link, packet [][]byte) {
	if s.links[l.id] == nil {
		return
	}
	s.step(func(now lock.Time) {
		for _, data := range packet {
			up := decode[proto.LockUp](data)
			s.noteMessage(s.name, l.label, data, up)
			must(s.rules.Receive(now, l.id, caller, up)) // these clients give it no cause
		}
	})
}

// hangUp closes the station's end of a link.
func (s *station) hangUp(l *link) {
	if s.links[l.id] == nil {
		return
	}
	s.note(s.name, "closes the link of "+l.client.name)
	delete(s.links, l.id)
	s.step(func(now lock.Time) { s.rules.Closed(now, l.id) })
	l.down.send(func() { l.client.hangUp(l) })
}

// leave begins a clean stop.
func (s *station) leave() {
	s.leaving = true
	s.do(func() {
		s.note(s.name, "leaves")
		s.step(s.rules.Leave)
		for _, id := range slices.Sorted(maps.Keys(s.links)) {
			s.hangUp(s.links[id])
		}
	})
}

// crash ends the process. Its clients see their links close, unless the power went.
func (s *station) crash(power bool) {
	s.note(s.name, "crashes")
	s.dead, s.uplink.cut = true, true
	for _, id := range slices.Sorted(maps.Keys(s.links)) {
		l := s.links[id]
		l.down.cut = l.down.cut || power
		l.down.send(func() { l.client.hangUp(l) })
	}
}
