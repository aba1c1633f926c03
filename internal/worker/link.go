package worker

import (
	"context"
	"sync"

	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/kv"
	"github.com/baton/baton/internal/proto"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/wire"
)

var assignments = kv.Table("worker/a") // id → AgentFrame_Assign, whose signature has been checked

// link is the agents that came on one link.
//
// Invariants: at most Offer.Slots attempts run, and the queue is empty unless that many do.
type link struct {
	*worker
	*wire.Peer

	mu      sync.Mutex
	queue   agent.Queue
	running map[string]context.CancelFunc
}

// serve works for a dock until the link ends, and says why it did. No guest outlives it.
func (w *worker) serve(ctx context.Context, conn *wire.Conn, accepted func()) error {
	l := &link{worker: w, Peer: wire.NewPeer(conn, 0), running: map[string]context.CancelFunc{}}
	defer l.Close()
	defer context.AfterFunc(ctx, func() { l.Fail(fault.Unavailable.Errorf("the worker is stopping")) })()
	if err := w.write(func(tx kv.Txn) { tx.DeleteRange(assignments, assignments.End()) }); err != nil {
		return err
	}
	l.Go(func(ctx context.Context) {
		if _, err := l.Call(ctx, (&proto.AgentFrame{Body: &proto.AgentFrame_Offer{Offer: w.Offer}}).Frame()); err != nil {
			l.Fail(err)
			return
		}
		accepted()
	})
	return l.Serve(func(f *proto.Frame) { l.Reply(f, nil, l.obey(f.GetAgent())) })
}

func (w *worker) write(change func(kv.Txn)) error {
	return w.bodies.Update(store.NoSync, func(tx kv.Txn) error {
		change(tx)
		return nil
	})
}

func (l *link) obey(f *proto.AgentFrame) error {
	if assign := f.GetAssign(); assign != nil {
		return l.admit(assign)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch body := f.GetBody().(type) {
	case *proto.AgentFrame_Recall:
		if l.queue.Remove(body.Recall.Id) {
			l.Send((&proto.AgentFrame{Body: &proto.AgentFrame_Returned{Returned: body.Recall}}).Frame())
			return l.forget(body.Recall.Id)
		}
	case *proto.AgentFrame_Stop:
		if stop := l.running[body.Stop.Id]; stop != nil {
			stop()
		} else if l.queue.Remove(body.Stop.Id) {
			return l.forget(body.Stop.Id)
		}
	default:
		return wire.Unexpected()
	}
	return nil
}

func (l *link) forget(id string) error {
	return l.write(func(tx kv.Txn) { tx.Delete(assignments.Text(id)) })
}

// admit starts or queues an agent, if its owner signed it.
func (l *link) admit(assign *proto.AgentFrame_Assign) error {
	plan, err := agent.Open(assign.Body.GetPlan(), assign.Body.GetOwnerKey(), l.pin)
	if err == nil && plan.Id != assign.Attempt.GetId() {
		err = fault.Denied.Errorf("the signature is for another agent")
	}
	if err != nil {
		l.Send(finished(assign.Attempt, failure(fault.CodeOf(err).Errorf("the worker refused the agent: %w", err))))
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.running[plan.Id] != nil || l.queue.Len() >= agent.MaxQueued:
		return fault.Protocol.Errorf("the dock assigned an agent twice, or more than it can hold")
	case len(l.running) < int(l.Offer.Slots):
		l.start(assign.Attempt, plan)
		return nil
	}
	l.queue.Put(plan.Id, agent.NewTicket(assign.Body, plan).Rank(l.Offer))
	return l.write(func(tx kv.Txn) { kv.Save(tx, assignments.Text(plan.Id), assign) })
}

// start gives an attempt a free slot. The caller holds mu.
func (l *link) start(attempt *proto.AgentAttempt, plan *proto.AgentPlan) {
	ctx, stop := context.WithCancel(l.Context())
	l.running[plan.Id] = stop
	l.Send((&proto.AgentFrame{Body: &proto.AgentFrame_Started{Started: attempt}}).Frame())
	l.Go(func(context.Context) {
		defer stop()
		outcome := l.execute(ctx, attempt, plan)
		// A broken link is the dock's to judge: it must not be reported as the agent's own failure.
		if ctx.Err() == nil && l.Err() == nil {
			_ = l.SendWait(ctx, finished(attempt, outcome)) // it fails only if nobody wants the result any more
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		if delete(l.running, plan.Id); l.queue.Len() > 0 && l.Err() == nil {
			if err := l.startNext(); err != nil {
				l.Fail(err)
			}
		}
	})
}

func (l *link) startNext() error {
	key, plan := assignments.Text(l.queue.Take()), new(proto.AgentPlan)
	var assign *proto.AgentFrame_Assign
	err := l.write(func(tx kv.Txn) {
		assign = kv.Load[proto.AgentFrame_Assign](tx, key)
		if err := proto.Unmarshal(assign.GetBody().GetPlan().GetPayload(), plan); err != nil || len(plan.Steps) == 0 {
			tx.Fail(fault.Damaged.Errorf("the worker's record %q is damaged", key))
		}
		tx.Delete(key)
	})
	if err == nil {
		l.start(assign.Attempt, plan)
	}
	return err
}

func finished(attempt *proto.AgentAttempt, outcome *proto.AgentOutcome) *proto.Frame {
	return (&proto.AgentFrame{Body: &proto.AgentFrame_Finished_{Finished: &proto.AgentFrame_Finished{Attempt: attempt, Outcome: outcome}}}).Frame()
}
