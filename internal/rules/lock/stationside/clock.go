package stationside

// Waiters at different stations queue by when they asked, so every station stamps them by the log's time (rule 20).

import (
	"time"

	"github.com/baton/baton/internal/rules/lock"
)

// clockSlack is how far out a station's idea of the log's time must be for it to be set.
const clockSlack = 5 * time.Millisecond

// logClock is a station's idea of the log's time. It decides only who has waited longest.
type logClock struct {
	// stamp is the latest that the feed has shown. It stays 0 under version 1 of the rules.
	stamp int64
	// ahead is the log's time less Awake.
	ahead int64
	// seemedFast says that the latest stamp would have set the clock back.
	seemedFast bool
}

// read returns the log's time, or the time of day until the feed has shown that.
func (c logClock) read(now lock.Time) int64 {
	if c.stamp == 0 {
		return now.Wall
	}
	return int64(now.Awake) + c.ahead
}

// set takes the stamp of a renewal that was sent at a time, by Elapsed. It returns the step that the clock has made.
func (c *logClock) set(now lock.Time, sent time.Duration, stamp int64) (step int64) {
	if stamp <= c.stamp { // it tells nothing new
		return 0
	}
	before := c.read(now)
	// The entry was stamped at some moment of the round trip.
	latest := stamp + int64(now.Elapsed-sent)
	step = min(max(before, stamp), latest) - before
	if time.Duration(step).Abs() < clockSlack {
		step = 0
	}
	// A stamp from just after the log's time has stopped is too early, so it takes two to set the clock back.
	confirmed := c.seemedFast || c.stamp == 0
	c.seemedFast = step < 0 && !confirmed
	if c.seemedFast {
		step = 0
	}
	c.stamp = stamp
	c.ahead = before + step - int64(now.Awake)
	return step
}

// setClock follows the log's time. The requests that wait here keep their ages.
func (s *Station) setClock(sent time.Duration, stamp int64) {
	step := s.clock.set(s.now, sent, stamp)
	if step == 0 {
		return
	}
	for _, c := range s.sessions {
		for _, m := range c.early {
			if r := m.GetRequest(); r != nil {
				r.Asked += step
			}
		}
	}
	for _, b := range s.batons {
		for _, w := range b.waiters {
			w.request.Asked += step
			w.since = lock.Since(w.request)
		}
	}
	s.touchWhere(func(b *baton) bool { return len(b.waiters) > 0 })
}
