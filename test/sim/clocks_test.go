package sim

import (
	"fmt"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

const skew = 22 * time.Minute

// skewedStage has a second station whose wall clock is out from its start.
func skewedStage(t *testing.T, by time.Duration) stage {
	s := newStage(t, 1)
	s.stations[1].crash(false)
	s.startStation(1).offset = by
	return s
}

// expectFairTurns has two clients at each station take a lock again and again. Each must get its share of the turns.
func (s stage) expectFairTurns(lift *proto.LockRequest) {
	s.t.Helper()
	const rounds = 20
	var turns [4]int
	total := 0
	more := func() bool { return total < rounds*len(turns) }
	for i := range turns {
		s.repeat(s.startClient(ttl, i%2), lift, 2*s.slice, func(*call) bool {
			turns[i]++
			total++
			return more()
		})
	}
	s.until(10*time.Minute, func() bool { return !more() })
	for _, n := range turns {
		if n < rounds-2 {
			s.t.Fatalf("the scenario fails fairness: the clients had %v turns", turns)
		}
	}
}

func TestTurnsAreFairWhateverTheClocksSay(t *testing.T) {
	bothWays(t, func(t *testing.T, lift *proto.LockRequest) {
		for _, by := range []time.Duration{skew, -skew, -time.Duration(epoch) + time.Hour} {
			t.Run(fmt.Sprint("a station starts out by ", by), func(t *testing.T) {
				skewedStage(t, by).expectFairTurns(lift)
			})
			t.Run(fmt.Sprint("a station is set by ", by), func(t *testing.T) {
				s := newStage(t, 1)
				s.after(time.Second, func() { s.stations[1].offset = by })
				s.expectFairTurns(lift)
			})
		}
		t.Run("a station starts while the log's time stands still", func(t *testing.T) {
			s := newStage(t, 1)
			s.pass(time.Second)
			s.hub.leader.offset = -skew
			s.pass(time.Minute)
			s.stations[1].crash(false)
			s.startStation(1)
			s.pass(2 * time.Second)
			s.expectFairTurns(lift)
		})
		for _, by := range []time.Duration{skew, -skew} {
			t.Run(fmt.Sprint("the hubs are set by ", by), func(t *testing.T) {
				s := skewedStage(t, skew)
				s.pass(time.Second)
				s.hub.leader.offset = by
				s.pass(2 * time.Second)
				s.expectFairTurns(lift)
			})
		}
	})
}

func TestAWaiterKeepsItsPlaceWhateverTheClocksSay(t *testing.T) {
	for _, by := range []time.Duration{skew, -skew} {
		s := skewedStage(t, by)
		s.pass(time.Second)
		queue := []*call{s.holder(0, want("lift"))}
		for i, site := range []int{1, 0, 0, 1, 1, 0} {
			r := want("lift")
			if i%3 == 2 {
				r = want("lane", "lift")
			}
			queue = append(queue, s.waiter(site, r))
		}
		queue[1].client.dial(0)
		queue[2].client.dial(1)
		for _, k := range queue { // one that went out of turn would never release
			s.granted(k)
			s.pass(2 * s.slice)
			k.release()
		}
	}
}

// A station that has only just started has yet to hear the log's time.
func TestAWaiterThatMovesToANewStationIsNotPutOff(t *testing.T) {
	s := newStage(t, 1)
	first := s.holder(0, want("lift"))
	k := s.waiter(0, want("lift"))
	s.stations[1].crash(false)
	s.startStation(1).offset = skew
	k.client.dial(1)
	s.pass(time.Second)
	for range 2 {
		s.repeat(s.startClient(lock.DefaultTTL, 0), want("lift"), s.slice, always)
	}
	first.release()
	s.expectWithin(k, 3*time.Second)
}
