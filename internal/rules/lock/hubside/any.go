package hubside

// A claim for any of a list waits in the queue of each of its locks, and holds none until it is granted one (rule 18).
//
// It must get the first of its list that is free. But only a station knows whether a lock that it has borrowed is free,
// so the claim's place there starts out unsure, which makes that station return the baton or say that it is in use.
// Until it has, the claim takes no lock of a lower rank. If it is first in line at such a lock, that lock is stalled.

import (
	"cmp"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/ruleset"
)

var stallsKey = kv.Table("lock/y") // LockStalls: the locks that have stalled since the last renewal

const (
	// answerPatience is how long after its last renewal a run is expected to answer. It allows for one renewal to be lost.
	answerPatience = 2500 * time.Millisecond
	// maxStall bounds a claim's wait for answers, in case a run renews and yet does not get its feed.
	maxStall = lock.StationLease
)

// understood returns a request as the rules in force read it. Those of version 1 do not see a ranked list.
func (e *Entry) understood(r *proto.LockRequest) *proto.LockRequest {
	if len(r.GetAny()) == 0 || ruleset.Has(e.tx, 2) {
		return r
	}
	r = proto.Clone(r)
	r.Any = nil
	return r
}

// queueAny saves a new claim, and puts it in the queue of each of its locks.
func (e *Entry) queueAny(c *proto.LockClaim) {
	e.saveClaim(c)
	for _, name := range c.Names {
		l := e.lock(name)
		p := placeOf(c)
		if err := e.checkQueue(l, p); err != nil {
			e.drop(c, err)
			return
		}
		enqueue(l, p)
		p.Unsure = mayBeIdle(l, p)
	}
}

// refreshAny saves a waiting claim whose askers have changed, and brings its places up to date.
func (e *Entry) refreshAny(c *proto.LockClaim) {
	e.saveClaim(c)
	for _, name := range c.Names {
		l := e.lock(name)
		p := placeIn(l, c)
		if p == nil {
			continue
		}
		now := placeOf(c)
		// What a station said before the claim went away, or before a try, may be true no longer.
		askAgain := (p.Away && !now.Away) || (now.Try && !p.Try)
		p.Away = now.Away
		p.Try = now.Try
		if askAgain {
			p.Unsure = mayBeIdle(l, p)
		}
	}
}

// mayBeIdle reports whether l is lent, and could be free for p: nobody ahead of p is certain to take it.
func mayBeIdle(l *proto.LockState, p *proto.LockPlace) bool {
	if l.Loan == nil {
		return false
	}
	ahead := l.Queue[:slices.Index(l.Queue, p)]
	return !slices.ContainsFunc(ahead, func(other *proto.LockPlace) bool { return !other.Away && !other.Try && !other.Any })
}

// placeIn returns a claim's place in a lock's queue, or nil.
func placeIn(l *proto.LockState, c *proto.LockClaim) *proto.LockPlace {
	if i := slices.IndexFunc(l.Queue, func(p *proto.LockPlace) bool { return p.Claim == c.Id }); i >= 0 {
		return l.Queue[i]
	}
	return nil
}

// peek returns a lock as it is now, for reading. Unlike Entry.lock, it does not have the lock served again.
func (e *Entry) peek(name string) *proto.LockState {
	if l := e.open[name]; l != nil {
		return l.LockState
	}
	return cmp.Or(findLock(e.tx, name), &proto.LockState{Name: name})
}

// serveAny is for the place that could have l now. It grants that claim the best lock that it can have, and reports
// whether it did. If not, l is stalled.
func (e *Entry) serveAny(l *proto.LockState, p *proto.LockPlace) bool {
	c := e.claim(p.Claim)
	if c == nil {
		e.tx.Fail(fault.Damaged.Errorf("the lock %s queues a claim that is not on record", l.Name))
		return false
	}
	name := e.choose(c)
	if name == "" {
		e.stall(l)
		return false
	}
	// From here on it is an ordinary claim on that one lock.
	e.vacate(c)
	e.unindexKept(c, c.Names...)
	c.Any = false
	c.Names = []string{name}
	c.Reserved = 1
	e.indexKept(c)
	chosen := e.lock(name)
	chosen.Holders = append(chosen.Holders, placeOf(c))
	e.award(c, name)
	return true
}

// choose returns the first of a claim's locks that it can have now, or "" if it must first hear about a better one.
func (e *Entry) choose(c *proto.LockClaim) string {
	for _, name := range c.Names {
		l := e.peek(name)
		if e.nextUp(l).GetClaim() == c.Id {
			return name
		}
		if e.expectsAnswer(l, c) {
			return ""
		}
	}
	return ""
}

// expectsAnswer reports whether a claim should hear soon whether l is free.
// A station that has gone silent is not waited for, since it can keep a baton for over a minute.
func (e *Entry) expectsAnswer(l *proto.LockState, c *proto.LockClaim) bool {
	if l.Loan == nil || !placeIn(l, c).GetUnsure() {
		return false
	}
	silent := time.Duration(e.stamp - FindRun(e.tx, l.Loan.Run).GetRenewed())
	waited := time.Duration(e.stamp - c.Seen)
	return silent < answerPatience && waited < maxStall
}

// reassure notes that a place no longer awaits a station's word, and has all of its claim's locks served again.
func (e *Entry) reassure(p *proto.LockPlace) {
	if !p.Unsure {
		return
	}
	p.Unsure = false
	for _, name := range e.claim(p.Claim).GetNames() {
		e.lock(name)
	}
}

// failHopelessTries answers the tries of a claim, unless it may yet get one of its locks without waiting for a holder.
func (e *Entry) failHopelessTries(l *proto.LockState, p *proto.LockPlace) {
	c := e.claim(p.Claim)
	for _, name := range c.GetNames() {
		other := e.peek(name)
		// A lock that could be served and has not been is either stalled, or has its turn later in this command.
		if placeIn(other, c).GetUnsure() || e.nextUp(other) != nil {
			return
		}
	}
	e.failTries(l, p)
}

// stall has the next renewal serve a lock again, since time alone can end the wait for an answer.
func (e *Entry) stall(l *proto.LockState) {
	stalls := cmp.Or(kv.Load[proto.LockStalls](e.tx, stallsKey), new(proto.LockStalls))
	if !slices.Contains(stalls.Names, l.Name) {
		stalls.Names = append(stalls.Names, l.Name)
		kv.Save(e.tx, stallsKey, stalls)
	}
}

// retryStalls serves the stalled locks again. Those that still stall go back on the list.
func (e *Entry) retryStalls() {
	stalls := kv.Load[proto.LockStalls](e.tx, stallsKey)
	if stalls == nil {
		return
	}
	e.tx.Delete(stallsKey)
	for _, name := range stalls.Names {
		e.lock(name)
	}
}

// findKeptAny is findKept for a ranked list. An owner that holds one of the list has what it asks for.
func (e *Entry) findKeptAny(identity string, r *proto.LockRequest) (*proto.LockClaim, error) {
	var other *proto.LockClaim
	for _, name := range r.Any {
		c := e.keptClaim(identity, r.Owner, name)
		if c.GetFence() != 0 && c.Shared == r.Shared {
			return c, nil
		}
		other = cmp.Or(other, c)
	}
	if other != nil && !awaitsSameList(other, r) {
		return nil, overlapping(other)
	}
	return other, nil
}

// awaitsSameList reports whether c waits for any of the locks that r lists, however they are ranked.
func awaitsSameList(c *proto.LockClaim, r *proto.LockRequest) bool {
	return c.Any && c.Shared == r.Shared && slices.Equal(lock.Set(c.Names), lock.Set(r.Any))
}

// chosenFor returns the lock by which a granted claim answers a request for any of a list, or "" for another request.
func chosenFor(c *proto.LockClaim, r *proto.LockRequest) string {
	for _, name := range r.Any {
		if slices.Contains(c.Names, name) {
			return name
		}
	}
	return ""
}
