package sim

import (
	"testing"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

const ttl = lock.MinTTL

// stage is a world of two stations with no faults but those of a script. The model's checks apply throughout.
type stage struct {
	*world
	t *testing.T
}

func newStage(t *testing.T, seed uint64) stage {
	s := stage{newWorld(seed, Options{}), t}
	s.orderly = true
	t.Cleanup(func() {
		if s.failure != nil {
			t.Errorf("the scenario fails %v", s.failure)
		}
	})
	s.startStation(0)
	s.startStation(1)
	s.pass(time.Second)
	return s
}

func want(names ...string) *proto.LockRequest { return &proto.LockRequest{Names: lock.Set(names)} }

// await runs until a call has an outcome.
func (s stage) await(k *call) *call {
	s.t.Helper()
	if !s.until(5*time.Minute, func() bool { return k.fence != 0 || k.err != nil }) {
		s.t.Fatalf("%s has no answer to {%v}", k.client.name, k.request)
	}
	return k
}

// granted runs until a call has its lock.
func (s stage) granted(k *call) *call {
	s.t.Helper()
	if s.await(k).err != nil {
		s.t.Fatal(k.err)
	}
	return k
}

// holder returns the hold of a new client.
func (s stage) holder(site int, r *proto.LockRequest) *call {
	s.t.Helper()
	return s.granted(s.startClient(ttl, site).lock(r, nil))
}

// waiter returns the request of a new client, once it has had time to reach its queue.
func (s stage) waiter(site int, r *proto.LockRequest) *call {
	k := s.startClient(ttl, site).lock(r, nil)
	s.pass(10 * s.wan)
	return k
}

// repeat has a client take a lock again and again, for as long as more says so.
func (s stage) repeat(c *client, r *proto.LockRequest, hold time.Duration, more func(*call) bool) {
	c.lock(r, func(k *call) {
		c.later(hold, func() {
			if k.release(); more(k) {
				s.repeat(c, r, hold, more)
			}
		})
	})
}

func always(*call) bool { return true }

// expectNoOrphan leaves too little time for an expiry to tidy up.
func (s stage) expectNoOrphan() {
	s.t.Helper()
	if s.pass(ttl / 4); s.orphan() != "" {
		s.t.Fatalf("nobody wants %s", s.orphan())
	}
}

func (s stage) expectWithin(k *call, bound time.Duration) {
	s.t.Helper()
	if waited := s.granted(k).granted - k.asked; waited > bound {
		s.t.Errorf("%s waited for %v, and the bound is %v", k.client.name, waited, bound)
	}
}

func (s stage) setLimit(name string, limit uint32) {
	s.hub.propose(proposal{limit: &proto.LockLimit{Name: name, Limit: limit}})
	s.pass(10 * s.wan)
}

// bothWays runs a scenario with a lock that is lent, and with one that is recorded.
func bothWays(t *testing.T, scenario func(t *testing.T, lift *proto.LockRequest)) {
	t.Run("lent", func(t *testing.T) { scenario(t, want("lift")) })
	t.Run("recorded", func(t *testing.T) { scenario(t, &proto.LockRequest{Names: []string{"lift"}, Note: "here"}) })
}
