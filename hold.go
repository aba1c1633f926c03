package baton

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/lock/clientside"
)

// Hold is a turn on a lock, or on a set of them. It is safe for concurrent use.
type Hold struct {
	locks  *locks
	ticket clientside.Ticket
	kept   bool
	ctx    context.Context
	end    context.CancelCauseFunc

	decided chan struct{} // closed once fence is set, or ctx has ended
	fence   uint64
}

var errReleased = fault.Closed.Errorf("the hold was released")

func newHold(l *locks, kept bool) *Hold {
	h := &Hold{locks: l, kept: kept, decided: make(chan struct{})}
	h.ctx, h.end = context.WithCancelCause(context.Background())
	return h
}

// Fence returns a number that is higher than that of every earlier hold of the lock, and below 2^63.
// A resource that refuses fences lower than the highest it has seen is safe even from a holder that was paused.
func (h *Hold) Fence() uint64 { return h.fence }

// Context ends when the hold is released or lost. If it was lost, [context.Cause] matches [ErrLost].
func (h *Hold) Context() context.Context { return h.ctx }

// Remaining returns for how much longer nobody else can be granted the lock, if nothing more is heard from the
// cluster and no admin forces it. Each answered heartbeat raises it. It is 0 once the hold has ended.
//
// It reads the clocks, so unlike Context it is right in the first instant after a pause or a sleep.
func (h *Hold) Remaining() (left time.Duration) {
	h.locks.look(func(now lock.Time) {
		if h.ctx.Err() == nil {
			left = max(0, h.locks.rules.Trust(now))
		}
	})
	return left
}

// Release ends the hold, and does not wait for the network. It is harmless to repeat.
// Once a station has the release it delivers it, even if the hubs are out of reach until after the client has closed.
// It returns an error that matches [ErrLost] if the hold had been lost, so that work under it may have overlapped another's.
func (h *Hold) Release() error {
	h.locks.step(func(now lock.Time) {
		if h.locks.rules.Release(now, h.ticket) { // if not, the step reports the loss
			h.settle(0, errReleased)
		}
	})
	if cause := context.Cause(h.ctx); errors.Is(cause, fault.Lost) {
		return cause
	}
	return nil
}

// settle takes a grant, or the reason that the request or hold is over. The locks' mutex is held.
func (h *Hold) settle(fence uint64, err error) {
	if err != nil {
		h.end(err)
	}
	if err != nil || h.kept {
		delete(h.locks.holds, h.ticket)
	}
	if !h.isDecided() {
		h.fence = fence
		close(h.decided)
	}
}

func (h *Hold) isDecided() bool {
	select {
	case <-h.decided:
		return true
	default:
		return false
	}
}

func (h *Hold) outcome() (*Hold, error) {
	if h.fence == 0 {
		return nil, context.Cause(h.ctx)
	}
	return h, nil
}
