package sim

import (
	"fmt"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

// cutOff leaves stations with their clients and no hub, for a time.
func (s stage) cutOff(d time.Duration, stations ...*station) {
	for _, st := range stations {
		st.cutUntil, st.uplink.cut = s.now+d, true
	}
}

// quit ends a client as the library does when the hubs are out of reach: it says its last words to a station, and waits for no answer.
func (s stage) quit(c *client) {
	s.until(time.Minute, func() bool { return c.link != nil })
	c.step(c.rules.Leave)
	c.crash(false)
}

// The client gives up on one link after another during the cut, so its release goes to either station, behind an attach or in it.
// The station that has no lease loses its run meanwhile.
func TestAReleaseOutlastsItsClientAndACut(t *testing.T) {
	const cut = 2 * time.Minute
	for _, after := range []time.Duration{time.Second, 24 * time.Second, 45 * time.Second, 70 * time.Second, 110 * time.Second} {
		for seed := range uint64(4) {
			t.Run(fmt.Sprint(after, "/", seed), func(t *testing.T) {
				s := newStage(t, seed)
				held := s.granted(s.startClient(10*time.Minute, 0).lock(want("lift"), nil))
				s.cutOff(cut, s.stations...)
				s.pass(after)
				held.release()
				s.pass(time.Duration(seed/2) * 9 * time.Second)
				s.quit(held.client)
				s.pass(s.stations[0].cutUntil - s.now)
				s.expectWithin(s.waiter(1, want("lift")), 10*time.Second)
			})
		}
	}
}

func TestAClientThatDiesInACutKeepsItsHoldAndLosesItsWait(t *testing.T) {
	bothWays(t, func(t *testing.T, lift *proto.LockRequest) {
		s := newStage(t, 1)
		c := s.startClient(lock.MaxLentTTL, 0)
		s.granted(c.lock(lift, nil))
		s.cutOff(30*time.Second, s.stations...)
		c.lock(want("door"), nil)
		s.pass(28 * time.Second)
		s.until(time.Second, func() bool { return c.link != nil })
		s.pass(10 * s.lan)
		c.crash(false)

		s.expectWithin(s.waiter(1, want("door")), 10*time.Second)
		next := s.waiter(1, lift)
		if s.pass(20 * time.Second); next.fence != 0 {
			t.Fatal("a hold that nobody released was given away before its lease had ended")
		}
		s.expectWithin(next, lock.MaxLentTTL)
	})
}
