package sim

import (
	"time"

	"github.com/baton/baton/internal/rules/lock"
)

// A plot is several faults that are timed to meet, as they would too seldom do by chance.
// Any storm may draw one, and some runs have one plot alone, on traffic that leaves it most room.

// plot sets a fleet up for one plot, and returns that.
func (s *storm) plot() func() {
	f := s.fleet
	s.weather.lost, s.weather.late, s.clinging = 0, 0, 100
	f.names, f.ttls, f.think, f.hold = []string{"lift"}, []time.Duration{lock.MinTTL}, 300*time.Millisecond, 6*time.Second
	switch s.rand.IntN(4) {
	case 0:
		return s.fadeStation
	case 1:
		f.hold, s.clinging = time.Second, 0
		return s.napPastExpiry
	case 2:
		f.hold, s.clinging = 12*time.Second, 0
		return s.vanishOnTheMove
	default:
		f.owners, f.hold, s.clinging = 100, 200*time.Millisecond, 0
		return s.rebootUnheard
	}
}

// fadeStation cuts a station off for longer than its lease, with the answer to its last renewal still on the way.
func (s *storm) fadeStation() {
	st := s.station()
	s.note(st.name, "fades")
	u, lag := st.uplink, s.between(time.Second, 4*time.Second)
	u.stall(lag)
	st.patientUntil, st.cutUntil = s.now+lag, max(st.cutUntil, s.now+s.between(lock.StationLease, 3*lock.StationLease))
	s.over = max(s.over, st.cutUntil)
	s.after(s.between(0, time.Second), func() { u.mute = true })
}

// napPastExpiry has a client wake between its station's proposal of its expiry and the commit, and then go deaf.
func (s *storm) napPastExpiry() {
	c := s.client()
	nap, l := min(c.ttl, lock.DefaultTTL)+s.between(0, 300*time.Millisecond), c.link
	if l == nil {
		return
	}
	commit := nap + s.between(0, 2*time.Second)
	c.freeze(nap, false)
	s.after(nap*2/3, func() { s.hub.downUntil = max(s.hub.downUntil, s.now+commit-nap*2/3) })
	s.after(commit, func() { l.down.cut = true })
	s.over = max(s.over, s.now+commit)
}

// vanishOnTheMove holds up a client's attaches for about as long as its lease lasts, and the client with them.
func (s *storm) vanishOnTheMove() {
	c := s.client()
	if c.link == nil || c.dead || c.frozen {
		return
	}
	d, site := min(c.ttl, lock.DefaultTTL)+s.between(0, 500*time.Millisecond), c.link.station.site
	for range pick(s.world, 1, 2, 2) {
		d += s.between(0, 4*s.wan)
		c.link = nil
		c.step(c.rules.Unlinked)
		c.dialSlowly(site, d)
	}
	s.over = max(s.over, s.now+d)
	c.freeze(d, false)
}

// rebootUnheard reboots a robot whose last messages arrive only when it is back at work.
func (s *storm) rebootUnheard() {
	r, d := pick(s.world, s.fleet.robots...), s.between(time.Second, 6*time.Second)
	old := r.client
	if old.dead || old.frozen {
		return
	}
	old.dialSlowly(s.rand.IntN(len(s.stations)), d)
	s.over = max(s.over, s.now+d)
	s.after(s.between(0, time.Second), func() {
		if !old.dead {
			r.crash(true)
			r.start()
		}
	})
}
