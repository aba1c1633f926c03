package stationside

import (
	"maps"
	"slices"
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
	// The standing is the hubs' word on how this run stands with the lock: whether it has the loan, or a place in
	// the queue, and who else is waiting. It is as the feed last gave it.
	*proto.LockStanding

	next      uint64        // the loan's next fence
	arrived   time.Duration // by Awake
	used      time.Duration // by Awake: when it arrived or was last released
	returning bool          // it grants no more under this loan (rule 7)
	holder    *waiter
	waiters   []*waiter // oldest first
	// heir is a proxy whose record of the holder is on its way to the hubs. Until that is decided, the baton stays put (rule 19).
	heir *session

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

// baton finds or makes a baton, and touches it.
func (s *Station) baton(name string) *baton {
	b := s.batons[name]
	if b == nil {
		b = &baton{LockStanding: &proto.LockStanding{Name: name}}
		s.batons[name] = b
	}
	s.touch(b)
	return b
}

// touch has the next Flush settle a baton.
func (s *Station) touch(b *baton) {
	if !b.dirty {
		b.dirty = true
		s.dirty = append(s.dirty, b)
	}
}

// touchLent touches the batons that a session holds or awaits.
func (s *Station) touchLent(c *session) {
	for _, id := range slices.Sorted(maps.Keys(c.lent)) {
		s.touch(c.lent[id].baton)
	}
}

// knownBusy reports whether the station knows that the lock is held or awaited.
// A hold that is being handed to the hubs does not count: they may have ended it already.
func (b *baton) knownBusy() bool {
	held := b.holder != nil && !b.holder.recorded
	return held || b.first() != nil
}

// takeStanding takes the hubs' word on a lock.
func (s *Station) takeStanding(standing *proto.LockStanding) {
	b := s.baton(standing.Name)
	loanChanged := standing.Loan != b.Loan
	if loanChanged {
		if b.holder != nil { // the loan ended because the hubs have recorded this hold, or its lease is over
			s.remove(b.holder)
		}
		b.heir = nil
		b.next = standing.Loan
		b.arrived = s.now.Awake
		b.used = s.now.Awake
		b.returning = false
		b.probed = 0
	}
	if loanChanged || standing.Queued != b.Queued {
		b.wanted = standing.Queued
	}
	b.LockStanding = standing
	b.Recall = b.Recall || s.leaving // rule 16
}

// settle grants or returns a baton, tells the hubs what they need to know, and forgets a baton that nobody wants.
func (s *Station) settle(b *baton) {
	s.pass(b)
	s.ask(b)
	if b.Loan == 0 && b.Queued == 0 && len(b.waiters) == 0 {
		delete(s.batons, b.Name)
	}
}

// resting reports whether a baton is idle and may stay so.
func (s *Station) resting(b *baton) bool {
	if b.heir != nil || s.borrowsNothing {
		return false
	}
	here := b.Loan != 0 && !b.returning
	if !here || b.holder != nil || b.first() != nil {
		return false
	}
	wantedElsewhere := b.Rival != 0 || b.Recall
	unusedTooLong := s.now.Awake-b.used >= idleLife
	crowded := len(s.batons) > maxBatons
	return !wantedElsewhere && !b.spent() && !unusedTooLong && !crowded
}

// spent reports whether the loan has used all of its fences (rule 9).
func (b *baton) spent() bool { return b.next-b.Loan >= lock.FenceBlock }

// pass decides where a borrowed baton goes next. It goes nowhere while it is held (rule 6).
func (s *Station) pass(b *baton) {
	if b.heir != nil {
		return
	}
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
	case w == nil || b.Recall || b.spent() || s.outranked(b, w):
		// The baton goes back. Clearing repeatAt makes ask propose that at once.
		b.returning = true
		b.repeatAt = 0
	case s.valid():
		s.grant(b, w)
	}
}

// outranked reports whether a rival should have the baton before w.
// A loan serves at least one waiter, and any waiter during its slice.
func (s *Station) outranked(b *baton, w *waiter) bool {
	rivalIsOlder := b.Rival != 0 && b.Rival < w.since
	servedOne := b.next > b.Loan
	sliceOver := s.now.Awake-b.arrived >= s.slice
	return rivalIsOlder && servedOne && sliceOver
}

// grant makes a waiter the holder, with the loan's next fence. The run's lease must be valid (rule 1).
func (s *Station) grant(b *baton, w *waiter) {
	i := slices.Index(b.waiters, w)
	b.waiters = slices.Delete(b.waiters, i, i+1)
	b.holder = w
	w.fence = b.next
	w.granted = s.now.Awake
	b.next++
	s.vouch(w.session)
	grant := &proto.LockGrant{Request: w.request.Id, Fence: w.fence}
	w.session.noteGrant(grant) // which allows it, since a waiter leaves the queue as soon as it loses its right
	s.send(w.session, &proto.LockDown{Body: &proto.LockDown_Grant{Grant: grant}})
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
	first := b.first()
	var oldest int64 // 0 if nobody waits
	if first != nil {
		oldest = first.since
	}
	// News is proposed at once. What has been proposed before is proposed again only when that is due.
	due := s.now.Awake >= b.repeatAt
	returnDue := b.returning && due
	// Without the loan, the run's place in the hubs' queue should be as old as its oldest waiter.
	placeWrong := b.Loan == 0 && oldest != b.Queued
	placeDue := placeWrong && (due || oldest != b.wanted)
	// A probe says that a rival will not wait, and must hear if the baton is in use. An idle one goes back instead.
	inUse := b.holder != nil || first != nil
	probeDue := !b.returning && b.Probe != 0 && (due || b.Probe != b.probed)

	switch {
	case returnDue || placeDue:
		b.wanted = oldest
		want := &proto.LockCommand_Want{Name: b.Name, Since: oldest, Returns: b.Loan}
		s.propose(&proto.LockCommand{Body: &proto.LockCommand_Want_{Want: want}})
	case probeDue && inUse:
		b.probed = b.Probe
		busy := &proto.LockCommand_Busy{Name: b.Name, Loan: b.Loan, Probe: b.Probe}
		s.propose(&proto.LockCommand{Body: &proto.LockCommand_Busy_{Busy: busy}})
	default:
		return
	}
	b.repeatAt = s.now.Awake + repeatEvery
}
