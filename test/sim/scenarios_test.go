package sim

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/lock/hubside"
)

func TestExpiredWaiterIsNeverToldThatItHolds(t *testing.T) {
	bothWays(t, func(t *testing.T, lift *proto.LockRequest) {
		// The lock comes free before the waiter's expiry, so that a grant awaits it when it wakes, or afterwards.
		for _, free := range []time.Duration{0, ttl / 2, ttl + time.Second} {
			s := newStage(t, 1)
			first, sleeper, next := s.holder(0, lift), s.waiter(0, lift), s.waiter(1, lift)
			sleeper.client.freeze(3*ttl, true)
			s.pass(free)
			first.release()
			s.granted(next)
			if s.pass(5 * ttl); sleeper.fence != 0 || sleeper.err != nil {
				t.Fatalf("the waiter was told of fence %d and error %v, while another held the lock", sleeper.fence, sleeper.err)
			}
			next.release()
			s.granted(sleeper)
		}
	})
}

func TestLostGrantLeavesNoOrphan(t *testing.T) {
	bothWays(t, func(t *testing.T, lift *proto.LockRequest) {
		for _, cancel := range []bool{false, true} {
			s := newStage(t, 1)
			first, k := s.holder(0, lift), s.waiter(0, lift)
			k.client.link.down.cut = true
			first.release()
			s.pass(10 * s.wan)
			if k.client.link.up.cut = true; cancel {
				k.release()
			}
			if k.client.dial(1); !cancel {
				s.granted(k).release()
			}
			s.expectNoOrphan()
		}
	})
}

func TestCancelThatRacesAGrantLeavesNoOrphan(t *testing.T) {
	for _, r := range []*proto.LockRequest{want("lift"), want("lane", "lift"), {Names: []string{"lift"}, Owner: "robot"}} {
		outcomes := map[bool]int{}
		for delay := time.Duration(0); delay < 150*time.Millisecond; delay += 2 * time.Millisecond {
			s := newStage(t, 1)
			s.lan = 5 * time.Millisecond
			first, k := s.holder(0, want("lift")), s.waiter(1, r)
			first.release()
			s.pass(delay)
			outcomes[k.fence != 0]++
			k.release()
			s.expectNoOrphan()
		}
		if len(outcomes) != 2 {
			t.Errorf("the cancels of {%v} did not fall on both sides of the grant: %v", r, outcomes)
		}
	}
}

func TestVanishedWaitersCostOneTTL(t *testing.T) {
	bothWays(t, func(t *testing.T, lift *proto.LockRequest) {
		s := newStage(t, 1)
		first := s.holder(0, lift)
		for i := range 20 {
			s.waiter(i%2, lift)
		}
		live := s.waiter(0, lift)
		for _, c := range s.clients[1:21] {
			c.crash(true)
		}
		first.release()
		s.expectWithin(live, s.now-live.asked+ttl+10*s.wan)
	})
}

func TestTimedOutTriesLeaveAnEmptyQueue(t *testing.T) {
	bothWays(t, func(t *testing.T, lift *proto.LockRequest) {
		s := newStage(t, 1)
		s.holder(0, lift)
		clients, try := []*client{s.startClient(ttl, 0), s.startClient(ttl, 1)}, proto.Clone(lift)
		try.Try = true
		for i := range 100 {
			c := clients[i%2]
			k := c.lock(lift, nil)
			s.pass(time.Duration(i) * time.Millisecond)
			k.release()
			if err := s.await(c.lock(try, nil)).err; !errors.Is(err, fault.Busy) {
				t.Fatalf("a try got %v", err)
			}
		}
		s.expectNoOrphan()
		if queue := readState(s.hub.state).lock("lift").Queue; len(queue) > 0 {
			t.Errorf("the queue has %v", queue)
		}
	})
}

func TestTryRecallsAnIdleBaton(t *testing.T) {
	s := newStage(t, 1)
	s.holder(0, want("lift")).release()
	s.holder(1, &proto.LockRequest{Names: []string{"lift"}, Try: true})
}

func TestPausedLeaderExpiresNobody(t *testing.T) {
	s := newStage(t, 1)
	const pause = 20 * time.Second
	k := s.granted(s.startClient(lock.MaxLentTTL, 0).lock(want("lift"), nil))
	short := s.holder(1, want("lane"))
	// While it is paused nothing commits, and it looks at the state before it applies the renewals that have waited.
	s.hub.leader.freeze(pause, false)
	s.hub.downUntil = s.now + pause + time.Second
	short.client.freeze(pause, false) // so that it does not move, which would void an expiry
	s.stations[1].freeze(pause+ttl, false)
	s.pass(2 * pause)
	if n := s.seen["expiry by the leader"]; n > 0 || k.err != nil {
		t.Errorf("the leader expired %d leases, and the hold has the error %v", n, k.err)
	}
}

func TestElectionsDoNotProlongADeadLease(t *testing.T) {
	s := newStage(t, 1)
	k := s.holder(0, want("lift"))
	next := s.waiter(1, want("lift"))
	k.client.crash(false)
	s.stations[0].freeze(time.Hour, false)
	for i := range 20 { // each hub follows for one term and leads the next, which together outlast the leases
		s.after(time.Duration(i)*lock.StationLease, s.hub.elect)
	}
	s.expectWithin(next, 2*lock.StationLease+ttl)
}

func TestElectionDisturbsNoHolder(t *testing.T) {
	s := newStage(t, 1)
	k := s.holder(0, want("lift"))
	s.hub.downUntil = s.now + 2*time.Second
	s.hub.elect()
	if s.pass(time.Minute); k.err != nil {
		t.Error(k.err)
	}
}

func TestEndlessDemandStarvesNobody(t *testing.T) {
	const hold = 2 * time.Millisecond
	crowded := func(t *testing.T) (s stage, bound time.Duration) {
		s = newStage(t, 1)
		for range 8 {
			s.repeat(s.startClient(ttl, 0), want("lift"), hold, always)
		}
		s.pass(time.Second)
		// A slice, a turn for each older waiter, and the trips that ask for the baton and bring it back.
		return s, s.slice + 8*(hold+2*s.lan) + 5*s.wan
	}
	t.Run("at another station", func(t *testing.T) {
		s, bound := crowded(t)
		c := s.startClient(ttl, 1)
		for range 20 {
			k := c.lock(want("lift"), nil)
			s.expectWithin(k, bound)
			k.release()
			s.pass(s.between(0, 2*s.slice))
		}
	})
	t.Run("moving before every grant", func(t *testing.T) {
		s, bound := crowded(t)
		c := s.startClient(ttl, 1)
		for i := range 20 {
			k := c.lock(want("lift"), nil)
			s.pass(s.between(0, s.wan))
			c.link.close()
			c.dial(i % 2)
			s.expectWithin(k, bound+2*s.wan)
			k.release()
			s.pass(s.between(0, 2*s.slice))
		}
	})
}

func TestLongHoldsGoInArrivalOrder(t *testing.T) {
	s := newStage(t, 1)
	queue := []*call{s.holder(0, want("lift"))}
	for _, site := range []int{0, 1, 1, 0, 1, 0, 0, 0, 1, 0, 1, 1} {
		queue = append(queue, s.waiter(site, want("lift")))
	}
	for _, k := range queue { // one that went out of turn would never release
		s.granted(k)
		s.pass(2 * s.slice)
		k.release()
	}
}

func TestPriorityGoesFirst(t *testing.T) {
	s := newStage(t, 1)
	first := s.holder(0, want("lift"))
	s.waiter(0, want("lift"))
	urgent := s.waiter(1, &proto.LockRequest{Names: []string{"lift"}, Priority: 10})
	first.release()
	s.granted(urgent)
}

func TestCrossedSetsNeverDeadlock(t *testing.T) {
	s := newStage(t, 1)
	var turns [2]int
	for i, set := range []*proto.LockRequest{want("lane", "lift"), want("lift", "lane")} {
		s.repeat(s.startClient(ttl, i), set, time.Millisecond, func(*call) bool {
			turns[i]++
			return turns[i] < 1000
		})
	}
	if !s.until(time.Hour, func() bool { return turns == [2]int{1000, 1000} }) {
		t.Errorf("the clients had %v turns", turns)
	}
}

func TestSharedHoldersDoNotStarveAnExclusiveOne(t *testing.T) {
	bothWays(t, func(t *testing.T, lift *proto.LockRequest) {
		s := newStage(t, 1)
		const hold = 300 * time.Millisecond
		for i := range 6 { // their holds overlap, so the lock is never free by itself
			s.repeat(s.startClient(ttl, i%2), &proto.LockRequest{Names: lift.Names, Shared: true}, hold, always)
			s.pass(hold / 6)
		}
		s.pass(time.Second)
		s.expectWithin(s.startClient(ttl, 0).lock(lift, nil), hold+10*s.wan)
	})
}

func TestNamesUsedOnceLeaveNoState(t *testing.T) {
	s := newStage(t, 1)
	s.model.unaudited = true
	const round = 100
	for first := uint64(0); first < scaled(100_000); first += round {
		c, done := s.startClient(ttl, s.rand.IntN(2)), 0
		for i := range uint64(round) {
			r := want(fmt.Sprintf("job%06d", first+i))
			r.Shared = i%10 == 0
			c.lock(r, func(k *call) {
				k.release()
				done++
			})
		}
		if !s.until(time.Minute, func() bool { return done == round }) {
			t.Fatalf("%d of %d locks were granted", done, round)
		}
		s.pass(time.Second)
		s.skip(graveLife)
		s.pass(time.Second)
		clear(s.model.histories)
	}
	s.expectNothingLeft()
}

func TestIdleBatonGoesHome(t *testing.T) {
	s := newStage(t, 1)
	s.holder(0, want("lane")) // keeps the run a borrower
	s.holder(0, want("lift")).release()
	lent := func() bool { return readState(s.hub.state).lock("lift") != nil }
	if s.pass(50 * time.Second); !lent() {
		t.Error("the baton went home early")
	}
	if s.pass(20 * time.Second); lent() {
		t.Error("the baton is still lent")
	}
}

func TestLoweringALimitEvictsNobody(t *testing.T) {
	s := newStage(t, 1)
	s.setLimit("bay", 3)
	holds := []*call{s.holder(0, want("bay")), s.holder(1, want("bay")), s.holder(0, want("bay"))}
	s.setLimit("bay", 1)
	next := s.waiter(1, want("bay"))
	for _, k := range holds {
		if s.pass(3 * ttl); k.err != nil || next.fence != 0 {
			t.Fatalf("a hold has the error %v, and the waiter the fence %d", k.err, next.fence)
		}
		k.release()
	}
	s.granted(next)
}

func TestUsedUpFenceBlockIsRenewed(t *testing.T) {
	s := newStage(t, 1)
	turns := 0
	s.repeat(s.startClient(ttl, 0), want("lift"), 0, func(*call) bool {
		turns++
		return turns < 2*lock.FenceBlock+1
	})
	s.until(time.Hour, func() bool { return turns > 2*lock.FenceBlock })
	if loans := len(s.model.history("lift").loans); loans != 3 || s.seen["lent grant"] != 2*lock.FenceBlock+1 {
		t.Errorf("%d lent grants took %d loans", s.seen["lent grant"], loans)
	}
}

func TestForcedHolderIsTold(t *testing.T) {
	bothWays(t, func(t *testing.T, lift *proto.LockRequest) {
		s := newStage(t, 1)
		first, next := s.holder(0, lift), s.waiter(1, lift)
		var results []error
		for range 2 {
			s.force(s.boot("admin"), "lift", first.fence, func(err error) { results = append(results, err) })
			s.pass(time.Second)
		}
		if len(results) != 2 || results[0] != nil || !errors.Is(results[1], fault.Conflict) || !errors.Is(first.err, fault.Lost) {
			t.Errorf("forcing twice gave %v, and the holder was told %v", results, first.err)
		}
		s.granted(next)
	})
}

func TestUnlockEndsARequestThatIsStillOnItsWay(t *testing.T) {
	kept := &proto.LockRequest{Names: []string{"lift"}, Owner: "robot"}
	// The process dies at each stage of its request, and its last words arrive before or after the unlock is forgotten.
	for _, late := range []time.Duration{time.Second, graveLife + time.Minute} {
		for life := time.Duration(0); life < 150*time.Millisecond; life += 10 * time.Millisecond {
			s := newStage(t, 1)
			s.tick, s.look = time.Second, time.Second
			old := s.startClient(lock.MaxTTL, 0)
			old.lock(kept, nil)
			s.pass(life)
			old.link.up.stall(late)
			s.pass(10 * s.wan)
			old.crash(true)
			s.startClient(ttl, 1).unlock("robot", kept.Names, func() {})
			s.pass(late)
			s.expectNoOrphan()
			s.holder(1, kept)
		}
	}
}

func TestListingFollowsAHolderThatMoves(t *testing.T) {
	bothWays(t, func(t *testing.T, lift *proto.LockRequest) {
		s := newStage(t, 1)
		k := s.holder(0, lift)
		for _, site := range []int{1, 0} {
			k.client.dial(site)
			s.pass(time.Second)
			if party := hubside.Holder(s.hub.state, "lift", s.hub.stamp); party.GetFence() != k.fence || party.Station != s.stations[site].name {
				t.Errorf("at station %d, the holder is listed as {%v}", site, party)
			}
		}
	})
}
