package worker

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/lock/clientside"
)

// hold is an attempt's locks. It is a lock client of its own, with the owner's rights, whose link is inside the worker's.
type hold struct {
	link    *link
	attempt *proto.AgentAttempt
	ctx     context.Context
	end     context.CancelCauseFunc
	granted chan struct{} // closed once fence is set
	fence   uint64

	mu       sync.Mutex
	clock    lock.Clock
	rules    *clientside.Client
	ticket   clientside.Ticket
	number   uint64 // of its link
	released bool
}

// newHold asks for an attempt's locks. Call keep, and in the end release.
func newHold(a *attempt) *hold {
	h := &hold{link: a.link, attempt: a.Attempt, granted: make(chan struct{}), rules: clientside.New(identity.RandomNumber(), a.link.LockTTL), number: identity.RandomNumber()}
	h.ctx, h.end = context.WithCancelCause(context.Background())
	h.step(func(now lock.Time) {
		var err error
		h.rules.Linked(now)
		note := strings.ToValidUTF8(fmt.Sprintf("agent %s", a.Attempt.Id[:min(len(a.Attempt.Id), lock.MaxNote/2)]), "")
		if h.ticket, err = h.rules.Lock(now, &proto.LockRequest{Names: lock.Set(a.step.Locks), Note: note}); err != nil {
			h.end(err)
		}
	})
	return h
}

// step gives the rules some input, and carries out its effects.
func (h *hold) step(input func(now lock.Time)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.released {
		return
	}
	now := h.clock.At(time.Now())
	for input(now); ; h.rules.Linked(now) {
		effects := h.rules.Take()
		for _, event := range effects.Events {
			if event.Err != nil {
				h.end(event.Err)
			} else if h.fence == 0 {
				h.fence = event.Fence
				close(h.granted)
			}
		}
		for _, up := range effects.Sends {
			h.link.Send((&proto.AgentFrame_Locks{Attempt: h.attempt, Link: h.number, Body: &proto.AgentFrame_Locks_Up{Up: up}}).Frame())
		}
		if !effects.Move {
			break
		}
		h.number++ // a worker has no other station to move to
	}
	if h.released {
		h.link.Send((&proto.AgentFrame_Locks{Attempt: h.attempt, Link: h.number}).Frame())
	}
}

func (h *hold) receive(f *proto.AgentFrame_Locks) {
	h.step(func(now lock.Time) {
		switch {
		case f.Link != h.number:
		case f.GetRefusal() != nil:
			h.end(fault.Decode(f.GetRefusal()))
		case f.GetDown() != nil:
			h.rules.Receive(now, f.GetDown())
		}
	})
}

// keep renews the lease until the hold ends.
func (h *hold) keep() {
	for next := time.Duration(0); bell.Sleep(h.ctx, next); {
		h.step(func(now lock.Time) { next = h.rules.Tick(now) })
	}
}

// release gives up the locks, or the wait for them. The step must be dead. It is harmless to repeat.
func (h *hold) release() {
	h.end(fault.Closed)
	h.step(func(now lock.Time) {
		h.rules.Release(now, h.ticket)
		h.rules.Leave(now)
		h.released = true
	})
}

// Fence returns the fence, once granted is closed.
func (h *hold) Fence() uint64 { return h.fence }

// Context implements wrapper.Hold.
func (h *hold) Context() context.Context { return h.ctx }

// Remaining implements wrapper.Hold.
func (h *hold) Remaining() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ctx.Err() != nil {
		return 0
	}
	return max(0, h.rules.Trust(h.clock.At(time.Now())))
}
