package stationside

// This file runs again what did not succeed. An agent keeps its id, its log and its route, and starts at the step that failed.

import (
	"cmp"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

// hopGap is more moves than one run of a leg can make. A retry skips that many, since its home may not have heard
// of them all, and no dock takes the same move twice.
const hopGap = 4 * agent.MaxAttempts

// Retry runs an agent again if it has ended without success, or those members of a batch that have. It returns how many.
func (d *Dock) Retry(tx kv.Txn, now int64, caller *proto.Identity, retry *proto.AgentAsk_Retry) (uint32, error) {
	leg, err := d.findWhole(tx, caller, retry.Id)
	if err != nil {
		return 0, err
	}
	batch, number := agent.Member(leg.Id)
	t := &trip{AgentLeg: LoadLeg(tx, cmp.Or(batch, leg.Id)), body: signedBody(tx, leg.Id)}
	if retry.Nonce != 0 && t.GetHome().GetRetry() == retry.Nonce {
		return 1, nil
	}
	count := d.retriable(tx, leg)
	if count == 0 {
		return 0, nil
	}
	if err := d.checkRetry(tx, caller, t, leg); err != nil {
		return 0, err
	}
	if t.isBatch() {
		d.retryMembers(tx, t.Id, number)
	}
	t.Home.Retry = retry.Nonce
	if t.Outcome == nil { // a batch that is still going
		saveLeg(tx, now, t.AgentLeg)
		d.changed(t.Id)
		return count, nil
	}
	unshelve(tx, t.Home.Ended, t.Id)
	d.revive(tx, now, t)
	return count, nil
}

// retriable returns how many agents a retry of an agent or a batch would run.
func (d *Dock) retriable(r kv.Reader, leg *proto.AgentLeg) uint32 {
	switch {
	case leg.Home.Members > 0:
		tally, _ := d.tally(r, leg)
		return tally.Failures()
	case leg.State > proto.AgentState_AGENT_STATE_DONE:
		return 1
	default:
		return 0
	}
}

// checkRetry opens the plan of t, and returns an error unless the caller may run leg again. T is that leg, or its batch.
func (d *Dock) checkRetry(r kv.Reader, caller *proto.Identity, t *trip, leg *proto.AgentLeg) error {
	gone := fault.Conflict.Errorf("%s no longer has what %s needs to run; submit it again", d.site, leg.Id)
	if t.AgentLeg == nil || t.body == nil {
		return gone
	}
	var err error
	t.plan, err = agent.PlanOf(t.body)
	if err != nil || !canResume(r, t.AgentLeg) {
		return gone
	}
	if t.isBatch() && t.Outcome != nil {
		if len(d.batches) >= agent.MaxBatches {
			return d.tooManyBatches()
		}
		ended := loadBatchState(r, t.Id).Ended
		if leg.Id != t.Id && ended.Done+ended.Failures() < t.Home.Members {
			return fault.Conflict.Errorf("the batch of %s was cancelled before all of it had started; retry the whole of it, %s", leg.Id, t.Id)
		}
	}
	return cmp.Or(agent.Allow(caller, t.plan), stillAllowed(r, t.body, t.plan, 0), d.room(len(t.plan.Steps)))
}

// canResume reports whether each leg that a retry would run has its input. An older release let go of it when the leg left home.
func canResume(r kv.Reader, leg *proto.AgentLeg) bool {
	for _, id := range cloneIDs(leg) {
		if clone := LoadLeg(r, id); clone.GetState() != proto.AgentState_AGENT_STATE_DONE && clone.GetInput() == nil {
			return false
		}
	}
	return leg.Input != nil || leg.Home.Clones > 0
}

// retryMembers makes one failed member of a batch dormant again, or with 0 all of them.
func (d *Dock) retryMembers(tx kv.Txn, id string, only uint32) {
	state := loadBatchState(tx, id)
	for number, ended := range marked(tx, failures, id, only) {
		if only != 0 && number != only {
			break
		}
		markRetry(tx, state, id, number, ended)
	}
	saveBatchState(tx, id, state)
	if b := d.batch(id); b != nil {
		b.state = state
		b.retryFrom = 0
	}
}

// revive runs an agent or a batch again. Of an agent's clones, only those run that did not succeed, and then the merge.
func (d *Dock) revive(tx kv.Txn, now int64, t *trip) {
	var clones []*trip
	for _, id := range cloneIDs(t.AgentLeg) {
		if leg := LoadLeg(tx, id); leg != nil && leg.State != proto.AgentState_AGENT_STATE_DONE {
			leg.Urgency = t.Urgency
			clones = append(clones, &trip{AgentLeg: leg, body: t.body, plan: t.plan})
		}
	}
	if t.Home.Clones > 0 {
		t.Input = nil
		t.Files = nil
		t.Home.Left = nil
		t.Home.ClonesLeft = uint32(len(clones))
		t.aim(t.Home.Clones, "", "")
		if len(clones) == 0 {
			t.Results = cloneResults(tx, t.AgentLeg)
		}
	}
	if !t.isBatch() {
		t.note(tx, "the agent ended as %s, and runs again", agent.StateName(t.State))
	}
	for _, leg := range append([]*trip{t}, clones...) {
		d.reopen(tx, now, leg)
	}
}

// reopen takes away a leg's outcome.
func (d *Dock) reopen(tx kv.Txn, now int64, t *trip) {
	t.Outcome = nil
	t.Arrived = d.arrival(now)
	t.Failures = 0
	t.Losses = 0
	t.NotBefore = 0
	t.Home.Ended = 0
	saveBody(tx, t)
	if !t.Home.Astray {
		d.resume(tx, now, t)
		return
	}
	// The hubs drop a move of a leg that another dock still has. So this one waits until it comes home,
	// or the hubs say that it is not away.
	t.Home.Astray = false
	t.Home.Again = true
	t.Home.Away = t.Site
	d.askWhereabouts(tx, t)
	d.proceed(tx, now, t)
}

func (d *Dock) askWhereabouts(tx kv.Txn, t *trip) {
	query := &proto.AgentParcel_Query{Id: t.Id, Away: true, Parcel: t.Home.Parcel}
	d.post(tx, &proto.AgentParcel{Body: &proto.AgentParcel_Query_{Query: query}})
}

// resume starts a leg that has been reopened, from the last step whose input its home has.
func (d *Dock) resume(tx kv.Txn, now int64, t *trip) {
	if left := t.Home.Left; left != nil {
		t.aim(left.Step, left.Site, "")
	}
	t.Hop += hopGap
	t.Home.Left = nil
	t.Home.Again = false
	t.Home.Away = ""
	d.proceed(tx, now, t)
}
