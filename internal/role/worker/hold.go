package worker

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/session/lease"
)

// movePause keeps a step whose locks are moving from asking without a break.
const movePause = 200 * time.Millisecond

// hold is an attempt's locks. It is a lock client of its own, with the rights of the agent's owner.
// Its messages go through a tunnel within the worker's link.
type hold struct {
	link    *link
	attempt *proto.AgentAttempt
	lease   *lease.Lease
	request *lease.Hold
	granted <-chan struct{}

	// ctx ends when the request's context does, or when the dock refuses the tunnel.
	// A refusal releases nothing by itself, since the step may still be running.
	ctx context.Context
	end context.CancelCauseFunc

	number    atomic.Uint64 // of the tunnel in use
	releasing sync.Once
}

// newHold asks for an attempt's locks. Call keep, and in the end release.
func newHold(a *attempt) *hold {
	h := &hold{link: a.link, attempt: a.Attempt, lease: lease.New(a.link.LockTTL)}
	h.number.Store(identity.RandomNumber())
	h.lease.Use(tunnel{h, h.number.Load()})
	h.request = h.lease.Request(&proto.LockRequest{Names: lock.Set(a.step.Locks), Note: lockNote(a.Attempt.Id)})
	h.granted = h.request.Granted()
	h.ctx, h.end = context.WithCancelCause(h.request.Context())
	return h
}

// lockNote returns the note that goes with an agent's request for locks.
func lockNote(id string) string {
	short := id[:min(len(id), lock.MaxNote/2)]
	return "agent " + strings.ToValidUTF8(short, "") // the cut may have split a character
}

// receive takes what the dock has sent through a tunnel.
func (h *hold) receive(f *proto.AgentFrame_Locks) {
	switch {
	case f.GetRefusal() != nil && f.Link == h.number.Load():
		h.end(fault.Decode(f.GetRefusal()))
	case f.GetDown().GetDenial().GetError().GetElsewhere():
		// Its locks are moving to another log. The step queues again, and the station then chooses afresh.
		time.AfterFunc(movePause, func() { h.end(fault.Unavailable.Errorf("the step's locks are moving")) })
	case f.GetDown() != nil:
		h.lease.Receive(tunnel{h, f.Link}, f.GetDown())
	}
}

// keep renews the lease until the hold ends.
func (h *hold) keep() { h.lease.KeepTime(h.ctx) }

// release gives up the locks, or the wait for them. The step must be dead. It is harmless to repeat.
func (h *hold) release() {
	h.releasing.Do(func() {
		h.lease.Quit()
		closing := &proto.AgentFrame_Locks{Attempt: h.attempt, Link: h.number.Load()} // a frame with no body closes its tunnel
		h.link.Send(closing.Frame())
	})
}

// Fence returns the fence, once granted is closed.
func (h *hold) Fence() uint64 { return h.request.Fence() }

// Context implements wrapper.Hold.
func (h *hold) Context() context.Context { return h.ctx }

// Remaining implements wrapper.Hold.
func (h *hold) Remaining() time.Duration {
	if h.ctx.Err() != nil {
		return 0
	}
	return h.request.Remaining()
}

// tunnel is a lease.Link within the worker's link. To the station, each number is another client's link.
type tunnel struct {
	hold   *hold
	number uint64
}

func (t tunnel) Send(messages []*proto.LockUp) {
	for _, up := range messages {
		f := &proto.AgentFrame_Locks{Attempt: t.hold.attempt, Link: t.number, Body: &proto.AgentFrame_Locks_Up{Up: up}}
		t.hold.link.Send(f.Frame())
	}
}

// Abandon opens the next tunnel, since a worker has no other station to move to.
func (t tunnel) Abandon() lease.Link { return tunnel{t.hold, t.hold.number.Add(1)} }

func (t tunnel) Err() error { return t.hold.link.Err() }
