package lease

import (
	"cmp"
	"context"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/lock"
)

// ReleaseAll releases every hold, and fails every wait and every later request with reason.
// Unless the reason is fault.Closed, which the client chose itself, its holders are told that their holds are lost.
func (l *Lease) ReleaseAll(reason error) {
	l.step(func(now lock.Time) { l.releaseAll(now, reason) })
}

// releaseAll is ReleaseAll with the mutex held. Each context ends before its release is sent.
func (l *Lease) releaseAll(now lock.Time, reason error) {
	l.ended = cmp.Or(l.ended, reason)
	chosen := fault.CodeOf(reason) == fault.Closed
	for ticket, h := range l.holds {
		if h.isGranted() && !chosen {
			h.end(fault.Lost.Errorf("the hold is lost: %w", reason))
		} else {
			h.end(reason)
		}
		l.rules.Release(now, ticket)
	}
}

// Quit releases everything and ends the lease, and waits for no answer. Once it returns, nothing more is sent on the link.
// If its messages are lost, the lease expires by itself.
func (l *Lease) Quit() {
	l.step(func(now lock.Time) {
		l.releaseAll(now, fault.Closed)
		l.rules.Leave(now)
	})
	l.step(func(lock.Time) { l.link = nil })
}

// Leave releases everything and ends the lease, and waits until the hubs have done so, unless they seem out of reach.
// If it stops waiting, the lease expires by itself.
func (l *Lease) Leave(ctx context.Context, reason error) {
	l.ReleaseAll(reason)
	hopeless := func(now lock.Time) bool { return l.rules.Unheard(now) > Patience/2 }

	// Kept requests stay with the rules until the hubs confirm their withdrawal, and that needs the lease.
	err := l.await(ctx, func(now lock.Time) bool { return l.rules.Idle() || hopeless(now) })
	if err != nil {
		return
	}
	l.step(l.rules.Leave)
	_ = l.await(ctx, func(now lock.Time) bool { return !l.rules.Leased(now) || hopeless(now) })
}

// AwaitHandOver follows Leave. It waits until some station has the client's releases, or they no longer matter.
// A station that is cut off keeps them until the hubs are back, but the client may be between two links just now.
func (l *Lease) AwaitHandOver(ctx context.Context) {
	_ = l.await(ctx, func(now lock.Time) bool {
		linked := l.link != nil && l.link.Err() == nil
		over := !l.rules.Leased(now) || l.rules.Trust(now) <= 0
		return linked || over
	})
}
