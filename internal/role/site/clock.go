package site

import (
	"context"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/log/replica"
)

// longestRest is the longest that a site is believed to have been switched off or asleep, on its own clock's word.
const longestRest = 7 * 24 * time.Hour

// aheadKey holds how far the hubs' time was ahead of this machine's clock, when they last said.
var aheadKey = kv.Table("site/clock")

// Clock is a site's time. The log's stamps never go back, so a clock that was once years ahead would trim history and
// refuse senders for good. Therefore this one counts the time that passes, from what the hubs last said or the log
// last had. It follows the machine's own clock only over a step forward that could be a rest.
type Clock struct {
	mu    sync.Mutex
	at    time.Time // a reading of the machine's clocks
	time  int64     // the site's time then, in Unix nanoseconds
	ahead int64     // as under aheadKey
}

// Now returns the site's time.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	c.at, c.time = now, advance(c.time, now.Sub(c.at), now.UnixNano()+c.ahead)
	return time.Unix(0, c.time)
}

// advance returns the time after so much has passed, by a machine whose corrected clock reads wall.
func advance(before int64, passed time.Duration, wall int64) int64 {
	counted := before + int64(passed)
	if wall > counted && wall-counted <= int64(longestRest) {
		return wall
	}
	return counted
}

// set takes a time that can be trusted, and returns how far that is ahead of the machine's clock.
func (c *Clock) set(now int64) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.at = time.Now()
	c.time = now
	c.ahead = now - c.at.UnixNano()
	return c.ahead
}

// loadClock starts the clock where the log stopped.
func (s *Site) loadClock() error {
	s.clock.at = time.Now()
	err := s.replica.View(func(r kv.Reader) error {
		s.clock.time = consensus.Stamp(r)
		return nil
	})
	if err != nil {
		return err
	}
	return s.DB.Local().View(func(r kv.Reader) error {
		s.clock.ahead = int64(kv.Number(r, aheadKey))
		return nil
	})
}

// SetTime takes the hubs' time, in Unix nanoseconds.
func (s *Site) SetTime(now int64) error {
	ahead := s.clock.set(now)
	return s.DB.Local().Update(store.NoSync, func(tx kv.Txn) error {
		kv.SetNumber(tx, aheadKey, uint64(ahead))
		return nil
	})
}

// keepUpWithLog is the chore that moves the clock on to the log's time, which the site's other stations have kept
// while this one was switched off. Otherwise the stamps would stand still once they needed this station's clock.
func (s *Site) keepUpWithLog(context.Context, replica.Round) (time.Duration, error) {
	if !s.HasSiblings() || s.linkToHubs() != nil {
		return lookEvery, nil
	}
	return lookEvery, s.replica.View(func(r kv.Reader) error {
		s.clock.reach(consensus.Stamp(r))
		return nil
	})
}

func (c *Clock) reach(stamp int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if now := time.Now(); stamp > c.time+int64(now.Sub(c.at)) {
		c.at, c.time = now, stamp
	}
}
