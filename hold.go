package baton

import (
	"context"
	"time"

	"github.com/baton/baton/internal/session/lease"
)

// Hold is a turn on a lock, or on a set of them. It is safe for concurrent use.
type Hold lease.Hold

func (h *Hold) inner() *lease.Hold { return (*lease.Hold)(h) }

// Fence returns a number that is higher than that of every earlier hold of the lock, and below 2^63.
// A resource that refuses fences lower than the highest it has seen is safe even from a holder that was paused.
func (h *Hold) Fence() uint64 { return h.inner().Fence() }

// Name returns the lock that is held, which after [Client.LockAny] is one of its list. For a set it has every name,
// in order and with commas between.
func (h *Hold) Name() string { return h.inner().Name() }

// Context ends when the hold is released or lost. If it was lost, [context.Cause] matches [ErrLost].
func (h *Hold) Context() context.Context { return h.inner().Context() }

// Remaining returns for how much longer nobody else can be granted the lock, if nothing more is heard from the
// cluster and no admin forces it. Each answered heartbeat raises it. It is 0 once the hold has ended.
//
// It reads the clocks, so unlike Context it is right in the first instant after a pause or a sleep.
func (h *Hold) Remaining() (left time.Duration) { return h.inner().Remaining() }

// Release ends the hold, and does not wait for the network. It is harmless to repeat.
// Once a station has the release it delivers it, even if the hubs are out of reach until after the client has closed.
// It returns an error that matches [ErrLost] if the hold had been lost, so that work under it may have overlapped another's.
func (h *Hold) Release() error { return h.inner().Release() }
