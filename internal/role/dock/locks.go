package dock

import (
	"context"
	"errors"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
)

// lockLink is one attempt's link to the station's locks. The worker is the lock client, so it is the worker that
// must keep the lease, and that knows when its step must be dead.
type lockLink struct {
	attempt uint32
	number  uint64
	set     []string
	handler wire.Handler
	// The handler sends on conn, and a task of the worker's link passes that on.
	conn *wire.Conn
}

// handleLocks passes a message from a step's lock client to the station, on a lock link that it opens if need be.
// A frame with no message closes the link, and so does one from a later attempt or a later link of the same leg.
func (w *workerLink) handleLocks(f *proto.AgentFrame_Locks) {
	id := f.Attempt.GetId()
	up := f.GetUp()
	if l := w.locks[id]; l != nil {
		if f.Attempt.GetNumber() < l.attempt { // the leg's last attempt is only now saying goodbye
			return
		}
		replaced := l.attempt != f.Attempt.GetNumber() || l.number != f.Link
		if up == nil || replaced {
			w.closeLocks(id)
		}
	}
	if up == nil {
		return
	}
	l := w.locks[id]
	if l == nil {
		var err error
		l, err = w.openLocks(f)
		if err != nil {
			w.refuseLocks(f, err)
			return
		}
	}
	if !l.allows(up) {
		w.Fail(fault.Denied.Errorf("the worker %s asked for other locks than its step's", w.name))
		return
	}
	l.handler.Handle(up.Frame())
}

func (w *workerLink) refuseLocks(f *proto.AgentFrame_Locks, why error) {
	w.Send((&proto.AgentFrame_Locks{Attempt: f.Attempt, Link: f.Link, Body: &proto.AgentFrame_Locks_Refusal{Refusal: fault.Encode(why)}}).Frame())
}

func (w *workerLink) openLocks(f *proto.AgentFrame_Locks) (*lockLink, error) {
	l := &lockLink{attempt: f.Attempt.GetNumber(), number: f.Link}
	owner, err := do(w.dock, func(tx kv.Txn, _ int64) (owner string, err error) {
		owner, l.set, err = w.dock.rules.Locks(tx, w.id, f.Attempt)
		return owner, err
	})
	if err != nil {
		return nil, err
	}
	conn, ours := wire.Pipe()
	l.handler, err = w.dock.Locks(conn, owner, l.set)
	if err != nil {
		conn.Close()
		ours.Close()
		return nil, err
	}
	l.conn = conn
	w.locks[f.Attempt.Id] = l
	w.Go(func(context.Context) { // it ends when closeLocks is called, or the owner is revoked
		defer ours.Close()
		err := ours.Serve(func(down *proto.Frame) {
			w.Send((&proto.AgentFrame_Locks{Attempt: f.Attempt, Link: f.Link, Body: &proto.AgentFrame_Locks_Down{Down: down.GetLockDown()}}).Frame())
		})
		if !errors.Is(err, fault.Unavailable) {
			w.refuseLocks(f, err)
		}
	})
	return l, nil
}

func (w *workerLink) closeLocks(id string) {
	w.locks[id].handler.Close()
	w.locks[id].conn.Close()
	delete(w.locks, id)
}

// allows reports whether a message is about nothing but a leased hold of the step's own set.
func (l *lockLink) allows(up *proto.LockUp) bool {
	requests := append([]*proto.LockRequest{up.GetRequest()}, up.GetAttach().GetWaits()...)
	for _, hold := range up.GetAttach().GetHolds() {
		requests = append(requests, hold.GetRequest())
	}
	// A hold that names an owner is kept without a lease, and would outlast the step.
	forbidden := func(r *proto.LockRequest) bool {
		return r != nil && (r.Owner != "" || !slices.Equal(r.Names, l.set))
	}
	return up.GetRelease().GetOwner() == "" && !slices.ContainsFunc(requests, forbidden)
}
