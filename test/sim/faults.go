package sim

import "time"

// weather is the faults that last throughout a storm. The zero value has none.
type weather struct {
	// Percentages of proposals.
	lost, late, repeated int
	// The percentage of faults that outlast a run.
	endless int
	// How wrong a new process's clocks may be: in parts per million, and in time of day.
	drift, offset time.Duration
}

// fates returns the delay of each copy of a proposal that reaches the log.
func (w *world) fates() (delays []time.Duration) {
	switch {
	case w.orderly:
		delays = append(delays, w.wan)
	case w.percent(w.weather.lost):
	case w.percent(w.weather.late):
		delays = append(delays, w.spell())
	default:
		delays = append(delays, w.between(w.wan/2, w.wan))
	}
	if w.percent(w.weather.repeated) {
		delays = append(delays, w.spell())
	}
	return delays
}

// spell returns how long a fault lasts: less than a round trip, about a TTL, more than a lease, or more than a run's life.
func (w *world) spell() time.Duration {
	if w.percent(w.weather.endless) {
		return w.between(60*time.Second, 90*time.Second)
	}
	return w.between(10*time.Millisecond, pick(w, 100*time.Millisecond, time.Second, 4*time.Second, 12*time.Second, 20*time.Second))
}

// storm is the faults of one run.
type storm struct {
	*world
	fleet *fleet
	// clinging is the percentage of faults through which a holder stays in its lock.
	clinging int
	// over is when the last fault so far will have ended.
	over time.Duration
}

// lasting returns the length of a fault that starts now.
func (s *storm) lasting() time.Duration {
	d := s.spell()
	s.over = max(s.over, s.now+d)
	return d
}

// chooseWeather comes before any process starts, since it sets their clocks.
func chooseWeather(w *world) {
	const ms = time.Millisecond
	w.lan, w.wan = pick(w, ms, 5*ms, 40*ms), pick(w, 2*ms, 20*ms, 80*ms)
	w.slice = pick(w, 0, 100*ms, 100*ms, time.Second)
	w.weather = weather{
		lost: pick(w, 0, 0, 5, 25), late: pick(w, 0, 0, 5, 25), repeated: pick(w, 0, 5, 30), endless: pick(w, 0, 0, 0, 0, 0, 0, 0, 15),
		drift: pick[time.Duration](w, 0, 20_000, 20_000), offset: pick(w, 0, time.Second, time.Hour),
	}
	w.hub.elect()
}

// mix draws only some kinds of fault, since one kind can keep another from ever going far.
func (s *storm) mix() []func() {
	kinds := []func(){s.roam}
	for _, kind := range []func(){
		s.roam, s.roamTwice, s.vanishOnTheMove, s.breakLink, s.breakLink, s.stallLink, s.freezeClient, s.crashClient, s.stepWall,
		s.freezeStation, s.crashStation, s.cutOffStation, s.fadeStation, s.stallFeed, s.moveHub, s.loseBatch,
		s.napPastExpiry, s.rebootUnheard, s.freezeLeader, s.changeLeader, s.loseMajority,
	} {
		if s.percent(40) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// rage strikes for d, with gaps of up to gap, and returns once the last fault is over.
func (s *storm) rage(d, gap time.Duration, kinds ...func()) {
	for end := s.now + d; s.now < end && s.failure == nil; s.pass(s.between(0, gap)) {
		pick(s.world, kinds...)()
	}
	s.weather.lost, s.weather.late, s.weather.repeated = 0, 0, 0
	s.pass(max(0, s.over-s.now))
	s.note("storm", "is over")
}

// client prefers one that holds a lock, where there is most to lose.
func (s *storm) client() *client {
	c := pick(s.world, s.fleet.robots...).client
	for range 2 {
		if find(c.inOrder(), func(k *call) bool { return k.fence != 0 && k.request.Names[0][0] != private }) == nil {
			c = pick(s.world, s.fleet.robots...).client
		}
	}
	if s.percent(s.clinging) {
		c.stayUntil = s.now + 12*time.Second
		s.over = max(s.over, c.stayUntil)
	}
	return c
}

// station prefers that of such a client.
func (s *storm) station() *station {
	if l := s.client().link; l != nil && s.percent(70) {
		return s.stations[l.station.site]
	}
	return pick(s.world, s.stations...)
}

func (s *storm) roam() { s.move(s.client()) }

// roamTwice puts two attaches of one client in flight at once.
func (s *storm) roamTwice() {
	c := s.client()
	s.move(c)
	s.after(s.between(0, 2*s.wan), func() { s.move(c) })
}

// move dials a station. The old link is closed, or left open, or loses its tail.
func (s *storm) move(c *client) {
	c.do(func() {
		if old := c.link; old != nil {
			if old.up.cut = old.up.cut || s.percent(30); s.percent(50) {
				old.close()
			}
			c.link = nil
			c.step(c.rules.Unlinked)
		}
		c.dial(s.rand.IntN(len(s.stations)))
	})
}

// breakLink silences either direction or both, and may close either end.
func (s *storm) breakLink() {
	l := s.client().link
	if l == nil {
		return
	}
	s.note(l.client.name, "has its link broken")
	l.up.cut, l.down.cut = l.up.cut || s.percent(60), l.down.cut || s.percent(60)
	if s.percent(30) {
		l.client.later(s.between(0, time.Second), func() { l.client.hangUp(l) })
	}
	if s.percent(30) {
		l.station.later(s.between(0, time.Second), func() { l.station.hangUp(l) })
	}
}

func (s *storm) stallLink() {
	if l := s.client().link; l != nil {
		s.note(l.client.name, "has its link stalled")
		pick(s.world, &l.up, &l.down).stall(s.lasting())
	}
}

func (s *storm) freezeClient()  { s.client().freeze(s.lasting(), s.percent(50)) }
func (s *storm) freezeStation() { s.station().freeze(s.lasting(), s.percent(50)) }
func (s *storm) freezeLeader()  { s.hub.leader.freeze(s.lasting(), s.percent(50)) }

// stepWall sets a clock. One that is set back during a sleep would hide the sleep, which no rule claims to survive.
func (s *storm) stepWall() {
	m, step := pick(s.world, s.client().machine, s.station().machine), pick(s.world, s.spell(), -s.spell())
	if !m.frozen {
		m.note(m.name, "has its clock set by "+step.String())
		m.read()
		m.offset += step
		m.read()
	}
}

func (s *storm) crashClient() {
	if r := pick(s.world, s.fleet.robots...); !r.client.dead {
		r.crash(s.percent(50))
		s.after(s.lasting(), r.start)
	}
}

func (s *storm) crashStation() {
	if old := s.station(); !old.dead {
		old.crash(s.percent(50))
		s.after(s.lasting(), func() { s.startStation(old.site) })
	}
}

// stopStation has a station leave, and end once it has done so or has run out of patience.
func (s *storm) stopStation() {
	old, down := s.station(), s.lasting()
	if old.dead || old.leaving {
		return
	}
	patience := pick(s.world, s.wan, 5*time.Second)
	old.leave()
	s.over = max(s.over, s.now+patience+down)
	var watch func(left time.Duration)
	watch = func(left time.Duration) {
		switch done := old.rules.Left(); {
		case old.dead:
		case !done && left > 0:
			s.after(min(left, s.wan), func() { watch(left - s.wan) })
		default:
			if done {
				s.cover("station left")
			}
			old.crash(false)
			s.after(down, func() { s.startStation(old.site) })
		}
	}
	watch(patience)
}

// cutOffStation leaves a station with its clients and no hub.
func (s *storm) cutOffStation() {
	st := s.station()
	s.note(st.name, "is cut off")
	st.cutUntil, st.uplink.cut = max(st.cutUntil, s.now+s.lasting()), true
}

func (s *storm) stallFeed() { s.station().uplink.stall(s.lasting()) }

func (s *storm) loseBatch() { s.station().uplink.skip = true }

// moveHub takes a station to a hub that has stopped applying the log, and that catches up later.
func (s *storm) moveHub() {
	st, view, lag := s.station(), s.hub.state.Clone(), s.lasting()
	st.later(s.between(0, lag), func() {
		st.relink()
		st.uplink.view = view
	})
	s.after(lag, func() {
		st.uplink.view = s.hub.state
		st.uplink.pump()
	})
}

// changeLeader may leave the old leader unaware: it sees no more entries, and its proposals still reach the log.
func (s *storm) changeLeader() {
	s.note("hubs", "elect a leader")
	s.hub.elect()
	if s.percent(50) {
		deposed := s.boot("deposed")
		s.hub.watch(deposed, s.hub.state.Clone())
		s.after(s.lasting(), func() { deposed.dead = true })
	}
}

func (s *storm) loseMajority() {
	s.note("hubs", "lose their majority")
	d := s.lasting()
	if s.hub.downUntil = max(s.hub.downUntil, s.now+d); s.percent(70) {
		s.after(d, s.hub.elect)
	}
}
