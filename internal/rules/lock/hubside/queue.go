package hubside

import (
	"slices"
	"sort"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

// without removes some items from a list, in place.
func without[T any](list []T, which func(T) bool) []T { return slices.DeleteFunc(list, which) }

// placeOf returns a claim's place. It is away if nobody could be told of a grant, and a try if nobody would wait.
func placeOf(c *proto.LockClaim) *proto.LockPlace {
	p := &proto.LockPlace{Claim: c.Id, Since: c.Since, Shared: c.Shared, Limit: c.Limit, Any: c.Any, Away: true}
	for _, a := range c.Askers {
		p.Away = p.Away && a.Away
		p.Try = p.Try || (a.Try && !a.Away)
	}
	return p
}

// enqueue puts a place behind all that are as old or older.
func enqueue(l *proto.LockState, p *proto.LockPlace) {
	behind := sort.Search(len(l.Queue), func(i int) bool { return l.Queue[i].Since > p.Since })
	l.Queue = slices.Insert(l.Queue, behind, p)
}

// leave takes a claim out of a lock's holders and its queue.
func leave(l *proto.LockState, claim uint64) {
	its := func(p *proto.LockPlace) bool { return p.Claim == claim }
	l.Holders = without(l.Holders, its)
	l.Queue = without(l.Queue, its)
}

// advance serves a lock's queue from the front, and answers the tries that would have to wait.
// Nobody is served past one that cannot be, so shared holders do not starve an exclusive one.
func (e *Entry) advance(l *proto.LockState) {
	if l.Loan == nil { // the baton is home, so the hubs know for themselves
		for _, p := range l.Queue {
			e.reassure(p)
		}
	}
	for {
		p := e.nextUp(l)
		if p == nil || !e.serve(l, p) {
			break
		}
	}
	// A try that is still queued would have to wait, and so fails. The exception is a try at the front of the queue
	// of a lent lock. The baton may be idle, which only its station knows, so that try stays to hear.
	blocked := l.Loan == nil
	for _, p := range slices.Clone(l.Queue) {
		switch {
		case p.Try && p.Any:
			e.failHopelessTries(l, p)
		case p.Try && blocked:
			e.failTries(l, p)
		}
		if !p.Try && !p.Away { // this one waits, so any try behind it would too
			blocked = true
		}
	}
}

// nextUp returns the place that could have a lock now, or nil.
func (e *Entry) nextUp(l *proto.LockState) *proto.LockPlace {
	i := slices.IndexFunc(l.Queue, func(p *proto.LockPlace) bool { return !p.Away })
	if l.Loan != nil || i < 0 || !fits(l, l.Queue[i]) || Quiet(e.tx) {
		return nil
	}
	return l.Queue[i]
}

// serve takes the place that is next up out of the queue, and gives it the lock. It reports whether it did.
func (e *Entry) serve(l *proto.LockState, p *proto.LockPlace) bool {
	if p.Any {
		return e.serveAny(l, p)
	}
	i := slices.Index(l.Queue, p)
	l.Queue = slices.Delete(l.Queue, i, i+1)
	if p.Run != 0 {
		l.Loan = &proto.LockState_Loan{Fence: e.take(lock.FenceBlock), Run: p.Run}
	} else {
		e.reserve(l, p)
	}
	return true
}

// fits reports whether p can join the holders of l. A run can have the baton only when there are none.
// Shared holds have no limit. Others go by the lock's own limit, or else by the lowest of those concerned.
func fits(l *proto.LockState, p *proto.LockPlace) bool {
	room := p.Limit
	for _, holder := range l.Holders {
		if holder.Shared != p.Shared || p.Run != 0 {
			return false
		}
		room = min(room, holder.Limit)
	}
	if l.Limit != 0 {
		room = l.Limit
	}
	return p.Shared || len(l.Holders) < int(room)
}

// failTries answers the askers of a place that will not wait. A kept claim's other askers keep its place.
func (e *Entry) failTries(l *proto.LockState, p *proto.LockPlace) {
	c := e.claim(p.Claim)
	if c == nil {
		return
	}
	reason := lock.Busy(l.Name)
	if c.Any {
		reason = lock.NoneFree(c.Names)
	}
	e.dismiss(c, func(a *proto.LockClaim_Asker) bool { return a.Try }, reason)
	if len(c.Askers) == 0 {
		e.drop(c, nil)
	} else {
		e.refresh(c)
	}
}

// busy answers the places that waited to hear whether a baton was idle.
func (e *Entry) busy(b *proto.LockCommand_Busy) {
	l := e.lock(b.Name)
	if l.Loan.GetFence() != b.Loan {
		return
	}
	for _, p := range slices.Clone(l.Queue) {
		switch {
		case p.Claim == 0:
			// It is a run, which waits.
		case p.Claim > b.Probe:
			// It came after the station looked.
		case disagrees(l, p, 1):
			if c := e.claim(p.Claim); c != nil {
				e.drop(c, disagreement(l.Name, p.Limit, 1))
			}
		case p.Any:
			e.reassure(p)
		case p.Try:
			e.failTries(l, p)
		}
	}
}

// disagrees reports whether p takes l to have another limit than this one. A limit of l's own settles the matter.
func disagrees(l *proto.LockState, p *proto.LockPlace, limit uint32) bool {
	return l.Limit == 0 && !p.Shared && p.Limit != limit
}

// otherLimit returns the limit of a holder or waiter that p disagrees with, or 0.
func otherLimit(l *proto.LockState, p *proto.LockPlace) uint32 {
	for _, places := range [][]*proto.LockPlace{l.Holders, l.Queue} {
		for _, other := range places {
			if !other.Shared && disagrees(l, p, other.Limit) {
				return other.Limit
			}
		}
	}
	return 0
}

func disagreement(name string, asked, inUse uint32) error {
	return fault.Conflict.Errorf("the lock %s is in use with a limit of %d, and this request's limit is %d; "+
		"give every caller the same limit, or have an admin set one with `baton limit`", name, inUse, asked)
}
