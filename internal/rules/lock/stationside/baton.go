package stationside

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

const (
	// idleLife is how long an unused baton stays before it goes home.
	idleLife = time.Minute
	// maxBatons is how many batons a station has before unused ones go home at once.
	maxBatons = 16384
)

// baton is a lock that this station has borrowed or wants.
type baton struct {
	*proto.LockStanding // as the feed last gave it

	next      uint64        // the loan's next fence
	arrived   time.Duration // by Awake
	used      time.Duration
	returning bool // it grants no more under this loan (rule 7)
	holder    *waiter
	waiters   []*waiter // oldest first

	// What it last proposed, and when to do so again if nothing comes of it.
	wanted   int64
	probed   uint64
	repeatAt time.Duration

	dirty bool
}

// waiter is a request that this station serves, before and after its grant.
type waiter struct {
	session *session
	request *proto.LockRequest
	baton   *baton
	since   int64
	fence   uint64
	granted time.Duration
	// recorded says that the hold is being handed to the hubs, which ends the loan.
	recorded bool
}

func (w *waiter) reachable() bool { return w.session.link != 0 && !w.session.ending }

// first returns the oldest waiter that could be told of a grant, or nil.
func (b *baton) first() *waiter {
	if i := slices.IndexFunc(b.waiters, (*waiter).reachable); i >= 0 {
		return b.waiters[i]
	}
	return nil
}

func (s *Station) baton(name string) *baton {
	b := s.batons[name]
	if b == nil {
		b = &baton{LockStanding: &proto.LockStanding{Name: name}}
		s.batons[name] = b
	}
	s.touch(b)
	return b
}

func (s *Station) touch(b *baton) {
	if !b.dirty {
		b.dirty = true
		s.dirty = append(s.dirty, b)
	}
}

func (s *Station) touchLent(c *session) {
	for _, id := range slices.Sorted(maps.Keys(c.lent)) {
		s.touch(c.lent[id].baton)
	}
}

func (s *Station) request(c *session, r *proto.LockRequest) {
	if r.Owner == "" { // a kept request is asked again after each attach, and the hubs know it by its owner
		if r.Id <= c.lastRequest { // rule 14
			return
		}
		c.lastRequest = r.Id
	}
	if !lock.Lendable(r, c.ttl) {
		s.recordRequest(c, r)
		return
	}
	b := s.baton(r.Names[0])
	switch {
	case r.Try && s.settleForTry(b):
		s.deny(c, r.Id, lock.Busy(b.Name))
	case r.Try && (!s.resting(b) || !s.valid()):
		s.recordRequest(c, r)
	case len(c.lent) >= lock.MaxNames:
		s.deny(c, r.Id, lock.TooMany())
	case s.lent[c.identity] >= MaxLent:
		s.deny(c, r.Id, overRation(c.identity))
	case len(b.waiters) >= lock.MaxQueue:
		s.deny(c, r.Id, lock.Crowded(b.Name))
	default:
		w := &waiter{session: c, request: r, baton: b, since: lock.Since(r)}
		if c.lent == nil {
			c.lent = map[uint64]*waiter{}
		}
		c.lent[r.Id] = w
		s.countLent(c, 1)
		b.waiters = slices.Insert(b.waiters, sort.Search(len(b.waiters), func(i int) bool { return b.waiters[i].since > w.since }), w)
		if r.Try {
			s.grant(b, w)
		}
	}
}

// settleForTry brings a baton up to date, and reports whether its lock is known to be held or awaited.
func (s *Station) settleForTry(b *baton) bool {
	s.pass(b)
	s.ask(b)
	return (b.holder != nil && !b.holder.recorded) || b.first() != nil
}

func (s *Station) recordRequest(c *session, r *proto.LockRequest) {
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

func (s *Station) release(c *session, r *proto.LockRelease) {
	switch w := c.lent[r.Request]; {
	case w == nil || w.recorded:
		s.relay(c, &proto.LockCommand_Relay{Body: &proto.LockCommand_Relay_Release{Release: r}})
	case r.Fence == 0 || r.Fence == w.fence:
		s.remove(w)
	}
}

func (s *Station) remove(w *waiter) {
	b := w.baton
	if w.session.lent[w.request.Id] == w {
		s.countLent(w.session, -1)
	}
	delete(w.session.lent, w.request.Id)
	if b.holder == w {
		b.holder, b.used = nil, s.now.Awake
	} else if i := slices.Index(b.waiters, w); i >= 0 {
		b.waiters = slices.Delete(b.waiters, i, i+1)
	}
	s.touch(b)
}

// stand takes the hubs' word on a lock.
func (s *Station) stand(standing *proto.LockStanding) {
	b := s.baton(standing.Name)
	if standing.Loan != b.Loan {
		if b.holder != nil { // the loan ended because the hubs have recorded this hold, or its lease is over
			s.remove(b.holder)
		}
		b.next, b.arrived, b.used, b.returning, b.probed = standing.Loan, s.now.Awake, s.now.Awake, false, 0
	}
	if standing.Loan != b.Loan || standing.Queued != b.Queued {
		b.wanted = standing.Queued
	}
	b.LockStanding = standing
	b.Recall = b.Recall || s.leaving
}

func (s *Station) settle(b *baton) {
	s.pass(b)
	s.ask(b)
	if b.Loan == 0 && b.Queued == 0 && len(b.waiters) == 0 {
		delete(s.batons, b.Name)
	}
}

// resting reports whether a baton is idle and may stay so.
func (s *Station) resting(b *baton) bool {
	return b.Loan != 0 && !b.returning && b.holder == nil && b.first() == nil && b.Rival == 0 && !b.Recall &&
		b.next-b.Loan < lock.FenceBlock && s.now.Awake-b.used < idleLife && len(s.batons) <= maxBatons
}

// pass decides where a borrowed baton goes next. It goes nowhere while it is held (rule 6).
func (s *Station) pass(b *baton) {
	if b.Loan == 0 || b.returning || s.resting(b) {
		return
	}
	if b.holder != nil {
		if b.Recall && !b.holder.recorded {
			s.recordHolder(b.holder)
		}
		return
	}
	w := b.first()
	switch {
	case w == nil || b.Recall || b.next-b.Loan == lock.FenceBlock || s.outranked(b, w):
		b.returning, b.repeatAt = true, 0
	case s.valid():
		s.grant(b, w)
	}
}

// outranked reports whether a rival should have the baton before w.
// A loan serves at least one waiter, and any waiter during its slice.
func (s *Station) outranked(b *baton, w *waiter) bool {
	return b.Rival != 0 && b.Rival < w.since && b.next > b.Loan && s.now.Awake-b.arrived >= s.slice
}

func (s *Station) grant(b *baton, w *waiter) {
	i := slices.Index(b.waiters, w)
	b.waiters = slices.Delete(b.waiters, i, i+1)
	b.holder, w.fence, w.granted = w, b.next, s.now.Awake
	b.next++
	s.vouch(w.session)
	s.send(w.session, &proto.LockDown{Body: &proto.LockDown_Grant{Grant: &proto.LockGrant{Request: w.request.Id, Fence: w.fence}}})
}

// recordHolder hands a hold to the hubs. It stays the baton's holder until the loan or its session ends.
func (s *Station) recordHolder(w *waiter) {
	w.recorded = true
	s.relay(w.session, &proto.LockCommand_Relay{Body: &proto.LockCommand_Relay_Record{
		Record: &proto.LockHold{Request: w.request, Fence: w.fence, Held: int64(s.now.Awake - w.granted)},
	}})
}

// ask proposes whatever would make the hubs' record of a lock agree with this station's.
// The feed reports every change to that record, so a late or repeated proposal is put right in turn.
func (s *Station) ask(b *baton) {
	var oldest int64
	if w := b.first(); w != nil {
		oldest = w.since
	}
	due := s.now.Awake >= b.repeatAt
	switch {
	case b.returning && due, b.Loan == 0 && oldest != b.Queued && (due || oldest != b.wanted):
		b.wanted = oldest
		s.propose(&proto.LockCommand{Body: &proto.LockCommand_Want_{Want: &proto.LockCommand_Want{Name: b.Name, Since: oldest, Returns: b.Loan}}})
	case !b.returning && b.Probe != 0 && (due || b.Probe != b.probed) && cmp.Or(b.holder, b.first()) != nil:
		b.probed = b.Probe
		s.propose(&proto.LockCommand{Body: &proto.LockCommand_Busy_{Busy: &proto.LockCommand_Busy{Name: b.Name, Loan: b.Loan, Probe: b.Probe}}})
	default:
		return
	}
	b.repeatAt = s.now.Awake + repeatEvery
}
