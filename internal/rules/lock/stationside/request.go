package stationside

// This file takes clients' requests and releases, and serves each from a baton or hands it to the hubs.

import (
	"slices"
	"sort"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

// request serves a request from a baton if it can, and otherwise hands it to the hubs.
func (s *Station) request(c *session, r *proto.LockRequest) {
	// Only a leased request can be told from its repeat by its id (rule 14). A kept one is asked again after each
	// attach, and the hubs know it by its owner.
	if r.Owner == "" {
		if r.Id <= c.lastRequest {
			return
		}
		c.lastRequest = r.Id
	}
	c.admit(r, 0)
	if !s.lendable(c, r) {
		s.recordRequest(c, r)
		return
	}
	b := s.baton(r.Names[0])
	if r.Try {
		// A try is answered now and not at the next Flush, so the baton must be brought up to date first.
		s.pass(b)
		s.ask(b)
		if b.knownBusy() {
			s.deny(c, r.Id, lock.Busy(b.Name))
			return
		}
		if !s.resting(b) || !s.valid() { // only the hubs can tell whether the lock is free
			s.recordRequest(c, r)
			return
		}
	}
	if err := s.checkRoom(c, b); err != nil {
		s.deny(c, r.Id, err)
		return
	}
	w := s.enqueue(c, r, b)
	if r.Try {
		s.grant(b, w)
	}
}

// checkRoom returns an error if one more waiter would be too many for the session, its identity or the baton.
func (s *Station) checkRoom(c *session, b *baton) error {
	switch {
	case len(c.lent) >= lock.MaxNames:
		return lock.TooMany()
	case s.lent[c.identity] >= MaxLent:
		return overRation(c.identity)
	case len(b.waiters) >= lock.MaxQueue:
		return lock.Crowded(b.Name)
	}
	return nil
}

// enqueue puts a request behind all of a baton's waiters that are as old or older.
func (s *Station) enqueue(c *session, r *proto.LockRequest, b *baton) *waiter {
	w := &waiter{session: c, request: r, baton: b, since: lock.Since(r)}
	if c.lent == nil {
		c.lent = map[uint64]*waiter{}
	}
	c.lent[r.Id] = w
	s.countLent(c, 1)
	place := sort.Search(len(b.waiters), func(i int) bool { return b.waiters[i].since > w.since })
	b.waiters = slices.Insert(b.waiters, place, w)
	return w
}

// recordRequest hands a request to the hubs.
func (s *Station) recordRequest(c *session, r *proto.LockRequest) {
	if c.isProxy() && r.Owner == "" { // rule 19
		s.deny(c, r.Id, errNotLent)
		return
	}
	c.recorded = true
	s.relay(c, &proto.LockCommand_Relay{Body: &proto.LockCommand_Relay_Request{Request: r}})
}

// recordWaiters hands a lock's waiters to the hubs, with their ages.
func (s *Station) recordWaiters(name string) {
	b := s.baton(name)
	for _, w := range slices.Clone(b.waiters) {
		if w.reachable() {
			s.remove(w)
			s.recordRequest(w.session, w.request)
		}
	}
	b.wanted = 0
}

// release ends a request that is served here, and relays the release of any other.
func (s *Station) release(c *session, r *proto.LockRelease) {
	c.noteRelease(r)
	w := c.lent[r.Request]
	switch {
	case w == nil || w.recorded:
		s.relay(c, &proto.LockCommand_Relay{Body: &proto.LockCommand_Relay_Release{Release: r}})
	case r.Fence == 0 || r.Fence == w.fence: // with no fence, the client gave up before it heard of any grant
		s.remove(w)
	}
}

// remove ends a wait or a hold that is served here.
func (s *Station) remove(w *waiter) {
	b := w.baton
	if w.session.lent[w.request.Id] == w {
		s.countLent(w.session, -1)
	}
	delete(w.session.lent, w.request.Id)
	if b.holder == w {
		b.holder = nil
		b.used = s.now.Awake
	} else if i := slices.Index(b.waiters, w); i >= 0 {
		b.waiters = slices.Delete(b.waiters, i, i+1)
	}
	s.touch(b)
}
