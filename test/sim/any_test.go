package sim

import (
	"errors"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

func TestAnyOfSeeds(t *testing.T) {
	options := Options{AnyOf: true, HarmOnly: *harms != ""}
	testSeeds(t, options, *seedCount/2, "any-of granted", "any-of granted a later choice", "any-of kept", "lock stalled", "set granted", "try refused")
}

func anyOf(ranked ...string) *proto.LockRequest { return &proto.LockRequest{Any: ranked} }

func tryAnyOf(ranked ...string) *proto.LockRequest { return &proto.LockRequest{Any: ranked, Try: true} }

// expectLock fails in words that the check of broken rules can read.
func (s stage) expectLock(k *call, name string, bound time.Duration) {
	s.t.Helper()
	if !s.until(bound, func() bool { return k.fence != 0 || k.err != nil }) || k.err != nil {
		s.t.Fatalf("the scenario fails progress: {%v} is not granted within %v (%v)", k.request, bound, k.err)
	}
	if got := k.request.Names[0]; got != name {
		s.t.Fatalf("the scenario fails rank: %s got %s, and not %s", k.client.name, got, name)
	}
}

// idleBaton leaves a lock lent to a station, with nobody holding it.
func (s stage) idleBaton(site int, name string) {
	s.granted(s.startClient(lock.MaxLentTTL, site).lock(want(name), nil)).release()
	s.pass(10 * s.wan)
}

func TestAnyOfTakesTheFirstThatIsFree(t *testing.T) {
	for _, r := range []*proto.LockRequest{anyOf("c", "b", "a"), tryAnyOf("c", "b", "a"), {Any: []string{"c", "b", "a"}, Owner: "robot"}} {
		s := newStage(t, 1)
		s.holder(0, want("c"))
		s.idleBaton(0, "b") // only its station knows that it is free
		s.expectLock(s.startClient(ttl, 1).lock(r, nil), "b", 20*s.wan)
	}
}

func TestAnyOfTriesThatComeTogetherEachGetALock(t *testing.T) {
	s := newStage(t, 1)
	s.idleBaton(0, "a")
	s.idleBaton(1, "b")
	var calls []*call
	for i := range 4 {
		calls = append(calls, s.startClient(ttl, i%2).lock(tryAnyOf("a", "b", "c"), nil))
	}
	refused := 0
	for _, k := range calls {
		if errors.Is(s.await(k).err, fault.Busy) {
			refused++
		}
	}
	if refused != 1 {
		t.Errorf("of 4 tries for 3 locks, %d were refused", refused)
	}
}

func TestAnyOfDoesNotWaitForASilentStation(t *testing.T) {
	s := newStage(t, 1)
	s.idleBaton(0, "a")
	s.stations[0].freeze(time.Hour, false)
	s.expectLock(s.startClient(ttl, 1).lock(anyOf("a", "b"), nil), "b", 4*time.Second)
	// By now the silence is known, so the next request loses no time at all.
	s.expectLock(s.startClient(ttl, 1).lock(anyOf("a", "c"), nil), "c", 10*s.wan)
}

func TestAnyOfKeepsItsTurnInEveryQueue(t *testing.T) {
	bothWays(t, func(t *testing.T, lift *proto.LockRequest) {
		s := newStage(t, 1)
		s.holder(0, want("ramp"))
		first := s.holder(0, lift)
		older, either, younger := s.waiter(1, lift), s.waiter(1, anyOf("ramp", "lift")), s.waiter(0, lift)
		for _, k := range []*call{first, older, either, younger} { // one that went out of turn would never release
			s.expectLock(k, "lift", time.Second)
			s.pass(2 * s.slice)
			k.release()
		}
	})
}

func TestAnyOfIsNotStarvedByBusyStations(t *testing.T) {
	const hold = 2 * time.Millisecond
	s := newStage(t, 1)
	for i := range 8 {
		s.repeat(s.startClient(ttl, i%2), want([]string{"a", "b"}[i%2]), hold, always)
	}
	c := s.startClient(ttl, 1)
	for range 20 {
		s.pass(s.between(0, 2*s.slice))
		k := c.lock(anyOf("a", "b"), nil)
		s.expectWithin(k, s.slice+4*(hold+2*s.lan)+10*s.wan)
		k.release()
	}
}

func TestAnyOfAndSetsNeverDeadlock(t *testing.T) {
	s := newStage(t, 1)
	var turns [5]int
	for i, r := range []*proto.LockRequest{want("a", "b"), want("b", "c"), anyOf("a", "b"), anyOf("c", "b", "a"), want("a")} {
		s.repeat(s.startClient(ttl, i%2), r, time.Millisecond, func(*call) bool {
			turns[i]++
			return turns[i] < 100
		})
	}
	if !s.until(5*time.Minute, func() bool { return turns == [5]int{100, 100, 100, 100, 100} }) {
		t.Errorf("the scenario fails progress: the clients had %v turns", turns)
	}
}

func TestAnyOfGrantThatWasLostIsDeliveredWithItsName(t *testing.T) {
	s := newStage(t, 1)
	s.holder(0, want("a"))
	second, k := s.holder(0, want("b")), s.waiter(0, anyOf("a", "b"))
	k.client.link.down.cut = true
	second.release()
	s.pass(10 * s.wan)
	k.client.dial(1)
	s.expectLock(k, "b", time.Second)
	k.client.dial(0) // and the hold moves like any other
	if s.pass(3 * ttl); k.err != nil {
		t.Error(k.err)
	}
}

func TestAnyOfWithdrawalEndsAGrantThatWasNeverHeard(t *testing.T) {
	s := newStage(t, 1)
	s.holder(0, want("a"))
	second, k := s.holder(0, want("b")), s.waiter(0, &proto.LockRequest{Any: []string{"a", "b"}, Owner: "robot"})
	k.client.link.down.cut = true
	second.release()
	s.pass(10 * s.wan)
	k.release()
	if s.pass(10 * s.wan); s.orphan() != "" {
		t.Errorf("the scenario fails orphan: nobody wants %s", s.orphan())
	}
}

func TestAnyOfOwnerAsksAgain(t *testing.T) {
	kept := func(ranked ...string) *proto.LockRequest { return &proto.LockRequest{Any: ranked, Owner: "robot"} }
	s := newStage(t, 1)
	a, b := s.holder(0, want("a")), s.holder(0, want("b"))
	s.waiter(1, kept("a", "b")).client.crash(false)
	for _, other := range []*proto.LockRequest{kept("b", "c"), {Names: []string{"a", "b"}, Owner: "robot"}} {
		if err := s.await(s.waiter(1, other)).err; !errors.Is(err, fault.Conflict) {
			t.Errorf("{%v} overlaps the owner's wait, and got %v", other, err)
		}
	}
	a.release()
	b.release()
	s.pass(time.Second)

	// It was skipped while it was away. Its new ranking counts, and then the lock that it has.
	again := s.waiter(1, kept("b", "a"))
	s.expectLock(again, "b", time.Second)
	once := s.waiter(0, kept("a", "b", "c"))
	if s.expectLock(once, "b", time.Second); once.fence != again.fence {
		t.Errorf("the fences are %d and %d", again.fence, once.fence)
	}
}

func TestAnyOfIsRefusedUnderRulesVersion1(t *testing.T) {
	s := newStage(t, 1)
	s.hub.state.Delete([]byte("cluster/r\x00"))
	if err := s.await(s.waiter(0, &proto.LockRequest{Any: []string{"a", "b"}, Owner: "robot"})).err; !errors.Is(err, fault.Conflict) {
		t.Errorf("got %v", err)
	}
	s.expectNoOrphan()
}
