package lease

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/place"
)

// outage is how long a silence must be before a wait that ran out is blamed on it.
const outage = 900 * time.Millisecond

// Acquire makes a request, and waits until it is decided. It keeps r.
// It withdraws the request if ctx ends first, or if giveUp is above 0 and no station has answered for that long.
func (l *Lease) Acquire(ctx context.Context, r *proto.LockRequest, giveUp time.Duration) (*Hold, error) {
	if err := lock.CheckRequest(r); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	h := l.Request(r)
	if err := l.awaitDecision(ctx, h, giveUp); err != nil {
		return l.withdraw(h, r, err)
	}
	return h.outcome()
}

// awaitDecision returns nil once the request is decided, or else why the caller will wait no longer.
func (l *Lease) awaitDecision(ctx context.Context, h *Hold, giveUp time.Duration) error {
	left := giveUp
	for {
		var check <-chan time.Time
		if giveUp > 0 {
			check = time.After(left)
		}
		select {
		case <-h.granted:
			return nil
		case <-h.ctx.Done():
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-check:
		}
		// Only silence counts. A request may wait in a queue for any time, so long as the station answers heartbeats.
		l.look(func(now lock.Time) { left = giveUp - l.rules.Unheard(now) })
		if left <= 0 {
			return l.explainSilence(giveUp)
		}
	}
}

// withdraw gives up a request, unless it has been decided meanwhile.
//
// A leased request is over at once: if the withdrawal is lost, whatever it is granted ends with the lease. A kept hold
// never expires, so the caller of a kept request must learn whether the hubs have confirmed that it left nothing behind.
func (l *Lease) withdraw(h *Hold, r *proto.LockRequest, cause error) (*Hold, error) {
	var (
		decided bool
		unheard time.Duration
	)
	l.step(func(now lock.Time) {
		decided = h.isDecided()
		unheard = l.rules.Unheard(now)
		if decided {
			return
		}
		l.rules.Release(now, h.ticket)
		if !h.kept {
			h.end(cause)
		}
	})
	if decided {
		return h.outcome()
	}
	select {
	case <-h.ctx.Done():
	case <-time.After(Patience - unheard):
	}
	if !h.isDecided() {
		return nil, fault.Unavailable.Errorf(
			"it is not confirmed that the request for %s was withdrawn (%w); ask again or unlock, as the owner %s may hold it",
			strings.Join(lock.Named(r), ","), cause, r.Owner)
	}
	if outcome := context.Cause(h.ctx); h.kept && fault.CodeOf(outcome) == fault.Unavailable { // its locks have moved meanwhile
		return nil, fault.Unavailable.Errorf("%w: %w", cause, outcome)
	}
	return nil, l.explainWait(cause, unheard)
}

// explainWait adds to the reason that a wait ended whatever kept the lock from being granted, other than its holders.
func (l *Lease) explainWait(cause error, unheard time.Duration) error {
	needsNoMore := errors.Is(cause, fault.Unavailable) || errors.Is(cause, context.Canceled)
	if unheard > outage && !needsNoMore {
		return fault.Unavailable.Errorf("%w: %w", cause, l.explainSilence(unheard))
	}
	restored := l.hindrance.Quiet()
	if restored != nil && errors.Is(cause, context.DeadlineExceeded) {
		return fault.Busy.Errorf("%w%.0w", restored, cause) // it matches the cause, without printing it
	}
	return cause
}

// explainSilence says why nothing has been heard for d. It blames an outage only if no station has given another cause.
func (l *Lease) explainSilence(d time.Duration) error {
	var (
		refusal error
		site    string
	)
	l.look(func(lock.Time) { refusal, site = l.refusal, l.site })
	if refusal != nil {
		return fault.Unavailable.Errorf("no station has taken this client: %w", refusal)
	}
	if site != place.Hubs {
		return fault.Unavailable.Errorf("that lock is placed at %s, which has not answered for %v; see `baton places`",
			place.Title(site), d.Round(time.Millisecond))
	}
	return l.hindrance.Explain(fault.Unavailable.Errorf(
		"no station with a majority of hubs behind it has answered for %v; check them with `baton status`", d.Round(time.Millisecond)))
}
