package stationside

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/lock"
)

// Offer adds a worker whose offer CheckOffer accepts, or changes its slots and whether it is draining.
func (d *Dock) Offer(id WorkerID, name string, offer *proto.WorkerOffer) {
	i := slices.IndexFunc(d.workers, func(w *worker) bool { return w.id == id })
	if i < 0 {
		i = len(d.workers)
		d.workers = append(d.workers, &worker{
			id:     id,
			name:   name,
			has:    needs(offer.Labels, offer.Services, offer.Dirs),
			agents: map[string]*live{},
			offer:  &proto.WorkerOffer{Draining: true},
		})
	}
	w := d.workers[i]
	was := w.offer.Draining
	w.offer = offer
	if was == offer.Draining {
		return
	}
	d.effects.Post = true
	for _, a := range w.ranked(w.agents) {
		if offer.Draining && !a.started && a.wanted == nil {
			d.recall(a, w)
		}
	}
	for _, a := range w.ranked(d.unplaced) { // the best first, since the first to come get the slots
		d.place(a)
		d.changed(a.id)
	}
}

// Leave removes a worker, and finds its agents another.
func (d *Dock) Leave(tx kv.Txn, now int64, id WorkerID) {
	i := slices.IndexFunc(d.workers, func(w *worker) bool { return w.id == id })
	if i < 0 {
		return
	}
	w := d.workers[i]
	d.workers = slices.Delete(d.workers, i, i+1)
	d.effects.Post = true
	for _, a := range w.ranked(w.agents) {
		if !a.started {
			d.replace(a)
		} else if t := loadTrip(tx, a.id); t != nil {
			d.dequeue(a)
			d.lose(tx, now, t, "its worker was lost")
		}
	}
}

// replace takes an agent from its worker, and places it afresh.
func (d *Dock) replace(a *live) {
	d.lift(a)
	d.place(a)
	d.changed(a.id)
}

// lose records that an attempt ended through no fault of its own, and runs the step again if it may.
func (d *Dock) lose(tx kv.Txn, now int64, t *trip, why string) {
	t.endVisit(proto.AgentState_AGENT_STATE_LOST, 0)
	t.Losses++
	switch {
	case t.step().Once:
		t.fail(proto.AgentState_AGENT_STATE_LOST, fault.Lost.Errorf("the step %s may run only once, and %s; check what it did at %s", t.StepName, why, d.site))
	case t.Losses >= agent.MaxLosses:
		t.fail(proto.AgentState_AGENT_STATE_LOST,
			fault.Lost.Errorf("the step %s was cut short %d times, the last because %s; check the workers at %s, and run it again", t.StepName, agent.MaxLosses, why, d.site))
	default:
		t.note(tx, "the step %s will start again (attempt %d), since %s", t.StepName, t.Losses+t.Failures+1, why)
	}
	d.proceed(tx, now, t)
}

// Started records that an attempt has a slot. Like each report from a worker, it is dropped unless the attempt is current.
func (d *Dock) Started(tx kv.Txn, now int64, at WorkerID, attempt *proto.AgentAttempt) {
	a := d.held(at, attempt)
	if a == nil || a.started {
		return
	}
	a.settle()
	a.started = true
	a.since = now
	if leg := LoadLeg(tx, a.id); leg != nil {
		leg.State = proto.AgentState_AGENT_STATE_RUNNING
		leg.Attempts = a.attempt
		leg.NotBefore = 0
		visit := &proto.AgentVisit{Step: leg.StepName, Site: d.site, Worker: a.at.name, State: leg.State, Started: now}
		forgotten := max(0, len(leg.Route)+1-keptVisits)
		leg.Route = append(leg.Route[forgotten:], visit)
		kv.Save(tx, legs.Text(a.id), leg)
	}
	// It is news to a visitor's home, and to the follower of a batch, but not to the follower of an agent.
	if batch, _ := agent.Member(a.id); batch != "" || agent.HomeOf(a.id) != d.site {
		d.changed(a.id)
	}
}

// Returned records that a worker has given back an attempt that it had not started.
func (d *Dock) Returned(at WorkerID, attempt *proto.AgentAttempt) {
	if a := d.held(at, attempt); a != nil && !a.started {
		d.replace(a)
	}
}

// Blocked records that an attempt has begun or ceased to wait for its locks.
func (d *Dock) Blocked(at WorkerID, attempt *proto.AgentAttempt, blocked bool) {
	a := d.held(at, attempt)
	if a == nil || a.started || a.wanted != nil {
		return
	}
	a.settle()
	a.blocked = blocked
	if blocked {
		a.at.blocked++
	} else {
		a.joinLine()
	}
	d.changed(a.id)
}

// Locks returns the set that a worker may take for an attempt, and whose rights it has for that.
func (d *Dock) Locks(r kv.Reader, at WorkerID, attempt *proto.AgentAttempt) (owner string, set []string, err error) {
	if d.held(at, attempt) != nil {
		if t := loadTrip(r, attempt.Id); t != nil {
			return t.Owner, lock.Set(t.step().Locks), nil
		}
	}
	return "", nil, fault.NotFound.Errorf("that attempt is no longer this worker's")
}

// Log adds to an attempt's log.
func (d *Dock) Log(tx kv.Txn, at WorkerID, log *proto.AgentFrame_Log) {
	a := d.held(at, log.Attempt)
	if a == nil || !a.started {
		return
	}
	if a.atHome {
		appendHomeLog(tx, a.id, a.base, log.Data)
	} else {
		appendLog(tx, a.id, log.Data)
	}
	d.changed(a.id)
}

// Finished records how an attempt ended, and takes its leg on.
func (d *Dock) Finished(tx kv.Txn, now int64, at WorkerID, f *proto.AgentFrame_Finished) {
	a := d.held(at, f.Attempt)
	if a == nil {
		return
	}
	t := loadTrip(tx, a.id)
	if t == nil {
		return
	}
	outcome := checkedOutcome(tx, f.Outcome)
	succeeded := outcome.State == proto.AgentState_AGENT_STATE_DONE
	itinerary := t.plan.Dispatch == proto.AgentDispatch_AGENT_DISPATCH_ITINERARY
	if succeeded {
		a.at.measure(a.Cost, time.Duration(max(0, f.Took)))
		if itinerary {
			t.Handoff = a.at.offer.Address
		}
	}
	d.dequeue(a)
	t.Attempts = a.attempt
	t.NotBefore = 0
	t.endVisit(outcome.State, f.Took)
	switch {
	case outcome.State == proto.AgentState_AGENT_STATE_LOST:
		d.lose(tx, now, t, outcome.Error.GetMessage())
		return
	case succeeded:
		d.advance(t, f)
	case t.Failures < t.step().Retries && worthRetrying(outcome):
		t.Failures++
		pause := agent.Pause(t.Failures)
		t.NotBefore = now + int64(pause)
		t.note(tx, "the step %s will start again in %v (retry %d of %d): %s", t.StepName, pause, t.Failures, t.step().Retries, agent.Explain(outcome))
	default:
		t.Outcome = outcome
		if len(t.plan.Steps) > 1 && agent.Root(t.Id) == t.Id {
			t.note(tx, "the agent ends at its step %s, at %s: %s", t.StepName, d.site, agent.Explain(outcome))
		}
	}
	// Only an itinerary goes on from where it is. Any other visitor goes home after each step that succeeds.
	isVisitor := t.Home == nil
	if succeeded && t.Outcome == nil && isVisitor && !itinerary {
		d.depart(tx, now, t, agent.HomeOf(t.Id))
		return
	}
	d.proceed(tx, now, t)
}

// checkedOutcome returns the outcome that a worker reports, or a failure if it cannot be used.
func checkedOutcome(r kv.Reader, outcome *proto.AgentOutcome) *proto.AgentOutcome {
	wellFormed := outcome.GetState().Final() && outcome.Output.GetSize() <= agent.MaxState
	if wellFormed && stored(r, outcome.Output, outcome.Files) {
		return outcome
	}
	return agent.Failure(proto.AgentState_AGENT_STATE_FAILED,
		fault.Internal.Errorf("the worker's result is malformed or incomplete; check that worker, and run the agent again"))
}

// worthRetrying reports whether another attempt could end differently.
func worthRetrying(outcome *proto.AgentOutcome) bool {
	cause := fault.Decode(outcome.Error)
	return !errors.Is(cause, fault.CannotRun) && !errors.Is(cause, fault.Denied)
}

// advance takes a leg past a step that succeeded.
func (d *Dock) advance(t *trip, f *proto.AgentFrame_Finished) {
	last := int(t.Step)+1 == len(t.plan.Steps) || t.plan.Dispatch == proto.AgentDispatch_AGENT_DISPATCH_CLONE
	ends := last && !f.Again
	if err := t.checkNext(f); err != nil && !ends { // it stays before the step, which is where a retry starts
		t.fail(proto.AgentState_AGENT_STATE_FAILED, err)
		t.Outcome.Output = f.Outcome.Output
		t.Outcome.Files = f.Outcome.Files
		return
	}
	t.Input = f.Outcome.Output
	t.Files = f.Outcome.Files
	t.Results = nil
	t.Failures = 0
	t.Losses = 0
	switch {
	case ends:
		t.Outcome = f.Outcome
	case f.Again:
		t.aim(t.Step, cmp.Or(f.Next, d.site), "")
	case t.plan.Dispatch == proto.AgentDispatch_AGENT_DISPATCH_ITINERARY:
		t.aim(t.Step+1, f.Next, d.site)
	default:
		t.aim(t.Step+1, f.Next, "")
	}
}

// checkNext returns an error unless a leg may go on as its step has chosen.
func (t *trip) checkNext(f *proto.AgentFrame_Finished) error {
	switch {
	case f.Next != "" && names.Check("site", f.Next) != nil:
		return fault.Invalid.Errorf("the step %s chose %.100q, which is not a site's name", t.StepName, f.Next)
	case t.Attempts >= agent.MaxAttempts:
		return fault.TooLarge.Errorf("the agent has run %d times, which is the limit; check that it stops choosing to run again", agent.MaxAttempts)
	}
	return nil
}
