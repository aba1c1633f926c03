package dock

import (
	"context"
	"sync"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/stationside"
)

// maxOrders is room to assign and then stop every agent that a dock can hold.
const maxOrders = 2 * agent.MaxQueued

// workerLink is the dock's end of one worker's link. Reports come in on it, and the rules' orders go out.
type workerLink struct {
	*wire.Peer
	dock *Dock
	id   stationside.WorkerID
	name string

	mu     sync.Mutex
	orders []stationside.Order
	posted chan struct{}

	// locks are the lock links of its attempts, by leg. They are for the receiver alone.
	locks map[string]*lockLink
}

// WorkerLinked returns the handler of a worker's link. The worker's agents go elsewhere when it closes.
func (d *Dock) WorkerLinked(peer *wire.Peer, name string) wire.Handler {
	w := &workerLink{Peer: peer, dock: d, id: stationside.WorkerID(d.lastWorker.Add(1)), name: name, posted: make(chan struct{}, 1), locks: map[string]*lockLink{}}
	peer.Go(func(ctx context.Context) { peer.Fail(w.sendOrders(ctx)) })
	return w
}

func (w *workerLink) Close() {
	for id := range w.locks {
		w.closeLocks(id)
	}
	w.dock.post(request{apply: func(tx kv.Txn, now int64) {
		delete(w.dock.workers, w.id)
		w.dock.rules.Leave(tx, now, w.id)
	}})
}

// Handle passes reports on in order. It blocks while the dock is behind, which holds the worker back.
func (w *workerLink) Handle(f *proto.Frame) {
	if f.GetBlob() != nil {
		w.Answer(f, func(context.Context) (*proto.Frame, error) { return w.dock.answerBlob(w.name, f.GetBlob()) })
		return
	}
	if locks := f.GetAgent().GetLocks(); locks != nil {
		w.handleLocks(locks)
		return
	}
	r := request{apply: func(tx kv.Txn, now int64) {
		if err := w.apply(tx, now, f.GetAgent()); err != nil {
			w.Fail(err)
		}
	}}
	if f.Id != 0 { // it is a call, and its answer says that the report is on the disk
		r.done = make(chan struct{})
		w.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
			select {
			case <-r.done:
				return nil, nil
			case <-ctx.Done():
				return nil, context.Cause(ctx)
			}
		})
	}
	w.dock.post(r)
}

func (w *workerLink) apply(tx kv.Txn, now int64, f *proto.AgentFrame) error {
	rules := w.dock.rules
	switch body := f.GetBody().(type) {
	case *proto.AgentFrame_Offer:
		return w.offer(body.Offer)
	case *proto.AgentFrame_Started:
		rules.Started(tx, now, w.id, body.Started)
	case *proto.AgentFrame_Returned:
		rules.Returned(w.id, body.Returned)
	case *proto.AgentFrame_Blocked:
		rules.Blocked(w.id, body.Blocked, true)
	case *proto.AgentFrame_Unblocked:
		rules.Blocked(w.id, body.Unblocked, false)
	case *proto.AgentFrame_Log_:
		rules.Log(tx, w.id, body.Log)
	case *proto.AgentFrame_Finished_:
		rules.Finished(tx, now, w.id, body.Finished)
	default:
		return wire.Unexpected()
	}
	return nil
}

func (w *workerLink) offer(offer *proto.WorkerOffer) error {
	if err := agent.CheckOffer(offer); err != nil {
		return err
	}
	for _, old := range w.dock.workers {
		if old.name == w.name && old != w { // its old link may be dead without having been noticed
			old.Fail(fault.Unavailable.Errorf("the worker %s has connected again", w.name))
		}
	}
	w.dock.workers[w.id] = w
	w.dock.rules.Offer(w.id, w.name, offer)
	return nil
}

func (w *workerLink) post(order stationside.Order) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.orders) == maxOrders {
		w.Fail(fault.Unavailable.Errorf("the worker %s has stopped reading", w.name))
		return
	}
	w.orders = append(w.orders, order)
	nudge(w.posted)
}

// sendOrders reads each body from the disk only when the link has room for it.
func (w *workerLink) sendOrders(ctx context.Context) error {
	for {
		select {
		case <-w.posted:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		w.mu.Lock()
		orders := w.orders
		w.orders = nil
		w.mu.Unlock()
		for _, order := range orders {
			if err := w.send(ctx, order); err != nil {
				return err
			}
		}
	}
}

func (w *workerLink) send(ctx context.Context, order stationside.Order) error {
	attempt := &proto.AgentAttempt{Id: order.ID, Number: order.Attempt}
	f := new(proto.AgentFrame)
	switch order.Verb {
	case stationside.Recall:
		f.Body = &proto.AgentFrame_Recall{Recall: attempt}
	case stationside.Stop:
		f.Body = &proto.AgentFrame_Stop{Stop: attempt}
	case stationside.Adjust:
		f.Body = &proto.AgentFrame_Adjust_{Adjust: &proto.AgentFrame_Adjust{Attempt: attempt, Urgency: order.Urgency}}
	case stationside.Assign:
		assign, err := look(w.dock, func(r kv.Reader) *proto.AgentFrame_Assign {
			return &proto.AgentFrame_Assign{Attempt: attempt, Body: stationside.LoadBody(r, order.ID), Leg: stationside.LoadLeg(r, order.ID)}
		})
		if err != nil || assign.Body == nil { // it has been cancelled since
			return err
		}
		// These are only for travel, and a worker has no use for them.
		assign.Leg.Route = nil
		assign.Leg.Code = nil
		assign.Leg.Home = nil
		f.Body = &proto.AgentFrame_Assign_{Assign: assign}
	}
	return w.SendWait(ctx, f.Frame())
}
