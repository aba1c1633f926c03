package worker

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/workerside"
)

var assignments = kv.Table("worker/a") // id → AgentFrame_Assign, whose signature has been checked

// A short queue of small attempts is kept in memory.
const (
	nearAttempts = 1024
	nearBytes    = 4 << 10
)

// link is the agents that came on one link.
//
// Invariant: each attempt in the desk is in just one of active, near and the disk.
type link struct {
	*worker
	*wire.Peer

	mu    sync.Mutex
	desk  workerside.Desk
	tuner workerside.Tuner
	// active are the attempts that run, or have asked for their locks, by leg.
	active map[string]*attempt
	// near are the waiting attempts that are kept in memory.
	near map[string]*attempt
	// ending is the runner whose attempt ends in the change that is under way, until it is given another.
	ending *runner

	reports reports
}

// serve works for a dock until the link ends, and says why it did. No guest outlives it.
func (w *worker) serve(ctx context.Context, conn *wire.Conn, accepted func()) error {
	l := &link{worker: w, Peer: wire.NewPeer(conn, 0), desk: workerside.Desk{Slots: int(w.Offer.Slots)}, active: map[string]*attempt{}, near: map[string]*attempt{}}
	defer l.Close()
	defer context.AfterFunc(ctx, func() { l.Fail(fault.Unavailable.Errorf("the worker is stopping")) })()
	if err := w.write(func(tx kv.Txn) { tx.DeleteRange(assignments, assignments.End()) }); err != nil {
		return err
	}
	offer := &proto.AgentFrame{Body: &proto.AgentFrame_Offer{Offer: w.Offer}}
	l.Go(func(ctx context.Context) {
		if _, err := l.Call(ctx, offer.Frame()); err != nil {
			l.Fail(err)
			return
		}
		accepted()
		l.tune(ctx)
	})
	return l.Serve(func(f *proto.Frame) { l.Reply(f, nil, l.obey(f.GetAgent())) })
}

func (w *worker) write(change func(kv.Txn)) error {
	return w.bodies.Update(store.NoSync, func(tx kv.Txn) error {
		change(tx)
		return nil
	})
}

// change makes a change to the desk, and then does what the desk wants done. A failure of the disk ends the link.
func (l *link) change(change func(tx kv.Txn)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.write(func(tx kv.Txn) {
		change(tx)
		for _, turn := range l.desk.Turns() {
			if l.Err() == nil {
				l.take(tx, turn)
			}
		}
	})
	l.ending = nil
	if err != nil {
		l.Fail(err)
	}
}

// load returns an attempt that is in the desk, or nil if the disk has failed.
func (l *link) load(r kv.Reader, id string) *attempt {
	if a := cmp.Or(l.active[id], l.near[id]); a != nil {
		return a
	}
	a := &attempt{link: l, AgentFrame_Assign: kv.Load[proto.AgentFrame_Assign](r, assignments.Text(id))}
	var err error
	a.plan, err = agent.PlanOf(a.GetBody())
	if err != nil || int(a.GetLeg().GetStep()) >= len(a.plan.Steps) {
		r.Fail(fault.Damaged.Errorf("the worker's record of the agent %s is damaged", id))
		return nil
	}
	a.step = a.plan.Steps[a.Leg.Step]
	return a
}

// take does one thing that the desk wants done.
func (l *link) take(tx kv.Txn, turn workerside.Turn) {
	a := l.load(tx, turn.ID)
	if a == nil {
		return
	}
	switch turn.Action {
	case workerside.Block:
		l.report(&proto.AgentFrame{Body: &proto.AgentFrame_Blocked{Blocked: a.Attempt}})
	case workerside.Unblock:
		l.report(&proto.AgentFrame{Body: &proto.AgentFrame_Unblocked{Unblocked: a.Attempt}})
	case workerside.Ask:
		l.activate(tx, a)
	case workerside.Start:
		l.activate(tx, a)
		a.reportSoon(&proto.AgentFrame{Body: &proto.AgentFrame_Started{Started: a.Attempt}})
		a.started = true
		close(a.slot)
	}
}

// activate gives an attempt its runner, which asks for its locks and then waits for its slot.
func (l *link) activate(tx kv.Txn, a *attempt) {
	id := a.Attempt.Id
	if l.active[id] == a {
		return
	}
	l.unqueue(tx, id)
	l.active[id] = a
	a.slot = make(chan struct{})
	a.ctx, a.stop = context.WithCancel(l.Context())
	if len(a.step.Locks) > 0 {
		a.hold = newHold(a)
	}
	if l.ending != nil {
		l.ending.next = a
		l.ending = nil
		return
	}
	r := &runner{next: a}
	l.Go(func(context.Context) { r.run(l.worker) })
}

// withdraw forgets an attempt that has not started, and reports whether there was one.
func (l *link) withdraw(tx kv.Txn, id string) bool {
	if a := l.active[id]; a != nil && a.successor != nil {
		a.successor = nil
		return true
	}
	if !l.desk.Remove(id) {
		return false
	}
	if a := l.active[id]; a != nil {
		a.stop()
		a.hold.release() // now, since the same attempt may be assigned again
		delete(l.active, id)
	}
	l.unqueue(tx, id)
	return true
}

func (l *link) unqueue(tx kv.Txn, id string) {
	if l.near[id] == nil {
		tx.Delete(assignments.Text(id))
	}
	delete(l.near, id)
}

func (l *link) holds(id string) bool { return l.active[id] != nil || l.desk.Has(id) }

// obey carries out a frame from the dock.
func (l *link) obey(f *proto.AgentFrame) error {
	switch body := f.GetBody().(type) {
	case *proto.AgentFrame_Assign_:
		l.admit(body.Assign)
	case *proto.AgentFrame_Recall:
		l.change(func(tx kv.Txn) {
			if l.withdraw(tx, body.Recall.Id) {
				l.report(&proto.AgentFrame{Body: &proto.AgentFrame_Returned{Returned: body.Recall}})
			}
		})
	case *proto.AgentFrame_Stop:
		l.change(func(tx kv.Txn) {
			if l.withdraw(tx, body.Stop.Id) {
				return
			}
			if running := l.active[body.Stop.Id]; running != nil {
				running.stop()
			}
		})
	case *proto.AgentFrame_Adjust_:
		l.change(func(tx kv.Txn) { l.adjust(tx, body.Adjust.Attempt.GetId(), body.Adjust.Urgency) })
	case *proto.AgentFrame_Locks_:
		l.mu.Lock()
		a := l.active[body.Locks.Attempt.GetId()]
		l.mu.Unlock()
		if a != nil && a.hold != nil {
			a.hold.receive(body.Locks)
		}
	case *proto.AgentFrame_Order_:
		return l.carryOut(body.Order)
	default:
		return wire.Unexpected()
	}
	return nil
}

func (l *link) adjust(r kv.Reader, id string, urgency uint32) {
	if !l.holds(id) { // it has ended
		return
	}
	a := l.load(r, id)
	if a == nil {
		return
	}
	urgency = min(urgency, agent.MaxUrgency)
	if a.successor != nil {
		a.successor.Leg.Urgency = urgency
	}
	ticket := agent.NewTicket(a.Leg, a.step)
	ticket.Urgency = urgency
	l.desk.Adjust(id, ticket.Rank(l.Offer))
}

// admit queues an attempt, if its owner signed it and this worker can run it.
func (l *link) admit(assign *proto.AgentFrame_Assign) {
	plan, step, err := agent.OpenLeg(assign.Body, assign.Leg, l.pin)
	if err == nil {
		err = l.permit(step)
	}
	if err != nil {
		l.reportFailure(assign.Attempt, fault.CodeOf(err).Errorf("the worker refused the agent: %w", err))
		return
	}
	a := &attempt{link: l, AgentFrame_Assign: assign, plan: plan, step: step}
	l.change(func(tx kv.Txn) {
		id := assign.Leg.Id
		last := l.active[id]
		switch {
		case last != nil && last.started && last.ctx.Err() != nil && last.successor == nil:
			last.successor = a
		case id != assign.Attempt.GetId() || l.holds(id) || l.desk.Waiting() >= agent.MaxQueued:
			tx.Fail(fault.Protocol.Errorf("the dock assigned an agent twice, or more than it can hold"))
		default:
			l.enqueue(tx, a)
		}
	})
}

// enqueue puts an attempt in the desk.
func (l *link) enqueue(tx kv.Txn, a *attempt) {
	id := a.Leg.Id
	if len(l.near) < nearAttempts && proto.Size(a.AgentFrame_Assign) <= nearBytes {
		l.near[id] = a
	} else {
		kv.Save(tx, assignments.Text(id), a.AgentFrame_Assign)
	}
	l.desk.Add(id, agent.NewTicket(a.Leg, a.step).Rank(l.Offer), a.step.Locks)
}

// permit returns an error unless the operator has allowed all that a step asks for.
func (w *worker) permit(step *proto.AgentStep) error {
	for _, dir := range step.Dirs {
		if name, _ := agent.SplitDir(dir); w.Dirs[name].Path == "" {
			return fault.CannotRun.Errorf("it has no directory named %s", name)
		}
	}
	if step.Service == "" {
		return nil
	}
	if w.Services[step.Service] == nil {
		return fault.CannotRun.Errorf("it has no service named %s", step.Service)
	}
	for _, variable := range step.Env {
		if name, _, _ := strings.Cut(string(variable), "="); !slices.Contains(w.AllowEnv, name) {
			return fault.Denied.Errorf("services may not be given the variable %.100q; leave it out, or start the worker with --allow-env %.100[1]s", name)
		}
	}
	return nil
}
