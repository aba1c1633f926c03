package agent

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"slices"

	"github.com/baton/baton/internal/blob"
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/kv"
	"github.com/baton/baton/internal/proto"
)

const (
	// MaxQueued is how many unfinished agents a dock holds.
	MaxQueued = 200_000
	// MaxLosses is how many times an agent may lose the worker that runs it before it is itself lost.
	MaxLosses = 5
)

// Dock is one site's agents. What must survive a crash is in the transaction that each method takes, and
// the rest is rebuilt by Recover. If a transaction fails, the Dock must not be used again.
//
// Invariant: an agent has a body, and pins its module and input, exactly until it has an outcome, which never changes.
type Dock struct {
	dispatcher
	site        string
	lastNumber  uint64
	lastArrival int64
}

// Recover returns the dock of a site as it was on disk. Its workers are gone, and so are the attempts that they ran.
func Recover(tx kv.Txn, now int64, site string) *Dock {
	d := &Dock{site: site, dispatcher: dispatcher{agents: map[string]*live{}, unplaced: map[string]*live{}}}
	for body := range kv.Records[proto.AgentBody](tx, bodies, bodies.End()) {
		plan := storedPlan(tx, body)
		record := loadRecord(tx, plan.GetId())
		if record == nil {
			tx.Fail(fault.Damaged.Errorf("the agent %q has a plan but no record", plan.GetId()))
			break
		}
		a := d.admit(body, plan)
		if a.attempt = record.Attempts + 1; record.State != proto.AgentState_AGENT_STATE_RUNNING || d.survives(tx, now, a) {
			d.place(a)
		}
	}
	return d
}

// Flush returns the effects of every call since the last Flush.
func (d *Dock) Flush() Effects {
	d.balance()
	effects := d.effects
	d.effects = Effects{}
	return effects
}

func (d *Dock) admit(body *proto.AgentBody, plan *proto.AgentPlan) *live {
	labels := slices.Compact(slices.Sorted(slices.Values(plan.Steps[0].Labels)))
	a := &live{Ticket: NewTicket(body, plan), id: plan.Id, labels: labels, attempt: 1}
	d.agents[a.id] = a
	d.lastNumber, d.lastArrival = max(d.lastNumber, body.Number), max(d.lastArrival, body.Arrived)
	return a
}

// Submit accepts the agent whose plan Open found in signed, unless it returns blobs to upload first.
// The same plan again is the same agent.
func (d *Dock) Submit(tx kv.Txn, now int64, signed *proto.Signed, key []byte, plan *proto.AgentPlan) (missing []*proto.Blob, err error) {
	if err := d.checkHome(plan.Id); err != nil {
		return nil, err
	}
	hash := sha256.Sum256(signed.Payload)
	if old := loadRecord(tx, plan.Id); old != nil {
		if old.Owner != signed.Signer || !bytes.Equal(old.PlanHash, hash[:]) {
			return nil, fault.Exists.Errorf("another agent has the id %s; submit this one with a new id", plan.Id)
		}
		return nil, nil
	}
	if len(d.agents) >= MaxQueued {
		return nil, fault.Full.Errorf("%d agents are unfinished at %s, which is the limit; try again later, or add workers", MaxQueued, d.site)
	}
	needed := []*proto.Blob{plan.Steps[0].Module, plan.Input}
	for _, b := range needed {
		if !blob.Has(tx, b) {
			missing = append(missing, b)
		}
	}
	if missing != nil {
		return missing, nil
	}
	for _, b := range needed {
		blob.Pin(tx, b)
	}
	// A clock that steps back must not let a later agent pass its equals.
	body := &proto.AgentBody{Plan: signed, OwnerKey: key, Arrived: max(now, d.lastArrival), Number: d.lastNumber + 1}
	kv.Save(tx, bodies.Text(plan.Id), body)
	kv.Save(tx, records.Text(plan.Id), &proto.AgentRecord{Owner: signed.Signer, PlanHash: hash[:]})
	d.place(d.admit(body, plan))
	return nil, nil
}

func (d *Dock) checkHome(id string) error {
	home, err := Home(id)
	if err == nil && home != d.site {
		return fault.NotFound.Errorf("the agent %s has its home at %s, and this is %s; connect to that station", id, home, d.site)
	}
	return err
}

// find returns the record of an agent that belongs to caller. An admin may have any.
func (d *Dock) find(r kv.Reader, caller *proto.Identity, id string) (*proto.AgentRecord, error) {
	if err := d.checkHome(id); err != nil {
		return nil, err
	}
	record := loadRecord(r, id)
	switch {
	case record == nil:
		return nil, fault.NotFound.Errorf("there is no agent %s; a result is kept for up to %.0f hours", id, Retention.Hours())
	case record.Owner != caller.Name && caller.Role != proto.Role_ROLE_ADMIN:
		return nil, fault.Denied.Errorf("the agent %s is not %s's; use its owner's credentials or an admin's", id, caller.Name)
	}
	return record, nil
}

// Cancel ends an agent, unless it has ended already.
func (d *Dock) Cancel(tx kv.Txn, now int64, caller *proto.Identity, id string) error {
	if _, err := d.find(tx, caller, id); err != nil {
		return err
	}
	if a := d.agents[id]; a != nil {
		if a.at != nil {
			d.order(Stop, a)
		}
		d.end(tx, now, a, Failure(proto.AgentState_AGENT_STATE_CANCELLED, Cancelled.Errorf("%s cancelled the agent", caller.Name)))
	}
	return nil
}

// Arrive adds a worker whose offer CheckOffer accepts.
func (d *Dock) Arrive(id WorkerID, offer *proto.WorkerOffer) {
	w := &worker{id: id, offer: offer, agents: map[string]*live{}}
	d.workers = append(d.workers, w)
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
	for _, a := range w.ranked(w.agents) {
		started := a.started
		if d.lift(a); !started || d.survives(tx, now, a) {
			d.place(a)
			d.changed(a.id)
		}
	}
}

// survives records that a running agent has lost its worker, and reports whether it may run again.
func (d *Dock) survives(tx kv.Txn, now int64, a *live) bool {
	record := changeRecord(tx, a.id, func(r *proto.AgentRecord) {
		r.State = proto.AgentState_AGENT_STATE_QUEUED
		r.Losses++
	})
	if a.attempt = record.Attempts + 1; record.Losses < MaxLosses {
		return true
	}
	d.end(tx, now, a, Failure(proto.AgentState_AGENT_STATE_LOST,
		fault.Lost.Errorf("the agent lost its worker %d times while it ran; check the workers at %s, and run it again", MaxLosses, d.site)))
	return false
}

// Started records that an attempt has a slot. Like each report from a worker, it is dropped unless the attempt is current.
func (d *Dock) Started(tx kv.Txn, at WorkerID, attempt *proto.AgentAttempt) {
	a := d.held(at, attempt)
	if a == nil || a.started {
		return
	}
	a.settle()
	a.started = true
	changeRecord(tx, a.id, func(r *proto.AgentRecord) {
		clearLog(tx, a.id, r)
		r.State, r.Attempts = proto.AgentState_AGENT_STATE_RUNNING, a.attempt
	})
	if a.attempt > 1 {
		d.changed(a.id)
	}
}

// Returned records that a worker has given back an attempt that it had not started.
func (d *Dock) Returned(at WorkerID, attempt *proto.AgentAttempt) {
	if a := d.held(at, attempt); a != nil && !a.started {
		d.lift(a)
		d.place(a)
	}
}

// Log adds to an attempt's log.
func (d *Dock) Log(tx kv.Txn, at WorkerID, log *proto.AgentFrame_Log) {
	if a := d.held(at, log.Attempt); a != nil && a.started {
		changeRecord(tx, a.id, func(r *proto.AgentRecord) { appendLog(tx, a.id, r, log.Data) })
		d.changed(a.id)
	}
}

// Finished records how an attempt ended.
func (d *Dock) Finished(tx kv.Txn, now int64, at WorkerID, f *proto.AgentFrame_Finished) {
	a := d.held(at, f.Attempt)
	if a == nil {
		return
	}
	outcome := f.Outcome
	output := cmp.Or(outcome.GetOutput(), blob.Pack(nil))
	if outcome.GetState() < proto.AgentState_AGENT_STATE_DONE || output.Size > MaxState || blob.Check(output) != nil || !blob.Has(tx, output) {
		outcome = Failure(proto.AgentState_AGENT_STATE_FAILED, fault.Internal.Errorf("the worker's result is malformed or incomplete; check that worker, and run the agent again"))
	}
	d.end(tx, now, a, outcome)
}

func (d *Dock) end(tx kv.Txn, now int64, a *live, outcome *proto.AgentOutcome) {
	d.lift(a)
	delete(d.agents, a.id)
	d.changed(a.id)
	conclude(tx, now, a.id, outcome)
}
