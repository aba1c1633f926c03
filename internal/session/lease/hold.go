package lease

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/lock/clientside"
)

// Hold is a request for locks, and then the turn that it was granted. It is safe for concurrent use.
//
// A request is decided once it is granted, or once its context has ended. One that has ended is never granted afterwards.
//
// The public baton.Hold has these fields, so none may be exported.
type Hold struct {
	lease  *Lease
	ticket clientside.Ticket
	names  []string // a request for any of a list has them all, until it is granted one
	kept   bool     // it belongs to an owner at the hubs, so the lease forgets it once it is granted
	ctx    context.Context
	cancel context.CancelCauseFunc

	granted chan struct{} // closed once fence is set
	fence   uint64
}

var errReleased = fault.Closed.Errorf("the hold was released")

// Request asks for what r names, which must pass lock.CheckRequest, and does not wait. It keeps r.
// If the request cannot be made, the hold's context has already ended, with the reason.
func (l *Lease) Request(r *proto.LockRequest) *Hold {
	h := &Hold{lease: l, names: lock.Named(r), kept: r.Owner != "", granted: make(chan struct{})}
	h.ctx, h.cancel = context.WithCancelCause(context.Background())
	l.step(func(now lock.Time) {
		if err := cmp.Or(l.ended, l.checkRoute(h.names)); err != nil {
			h.cancel(err)
			return
		}
		ticket, err := l.rules.Lock(now, r)
		if err != nil {
			h.cancel(err)
			return
		}
		h.ticket = ticket
		l.holds[ticket] = h
	})
	return h
}

// Granted is closed once the locks are granted. If the request fails, it never is.
func (h *Hold) Granted() <-chan struct{} { return h.granted }

// Fence returns the fence of a hold that has been granted.
func (h *Hold) Fence() uint64 { return h.fence }

// Name returns the lock of a hold that has been granted, or its set with commas between.
func (h *Hold) Name() string { return strings.Join(h.names, ",") }

// Context ends when the request fails, or when the hold is released or lost. Its cause says which.
func (h *Hold) Context() context.Context { return h.ctx }

// Remaining returns for how much longer the hold can be trusted if nothing more is heard, or 0 if it has ended.
func (h *Hold) Remaining() (left time.Duration) {
	h.lease.look(func(now lock.Time) {
		if h.ctx.Err() == nil {
			left = max(0, h.lease.rules.Trust(now))
		}
	})
	return left
}

// Release ends the hold, and does not wait for the network. It returns an error only if the hold had been lost.
func (h *Hold) Release() error {
	h.lease.step(func(now lock.Time) {
		// The rules read the clock first. If trust has run out they find nothing to release, and this step reports the loss.
		released := h.lease.rules.Release(now, h.ticket)
		if released {
			h.end(errReleased)
		}
	})
	cause := context.Cause(h.ctx)
	if errors.Is(cause, fault.Lost) {
		return cause
	}
	return nil
}

// grant takes the fence, and for a request for any of a list, the lock that it got. The lease's mutex is held.
func (h *Hold) grant(fence uint64, chosen string) {
	if h.isGranted() {
		return
	}
	h.fence = fence
	if chosen != "" {
		h.names = []string{chosen}
	}
	close(h.granted)
	if h.kept {
		delete(h.lease.holds, h.ticket)
	}
}

// end takes the reason that the request or the hold is over. The lease's mutex is held.
func (h *Hold) end(reason error) {
	h.cancel(reason)
	delete(h.lease.holds, h.ticket)
}

func (h *Hold) isGranted() bool {
	select {
	case <-h.granted:
		return true
	default:
		return false
	}
}

func (h *Hold) isDecided() bool { return h.isGranted() || h.ctx.Err() != nil }

// outcome returns what became of a request that is decided. A hold that was granted is returned even if it has been lost since.
func (h *Hold) outcome() (*Hold, error) {
	if h.isGranted() {
		return h, nil
	}
	return nil, context.Cause(h.ctx)
}
