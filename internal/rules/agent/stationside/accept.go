package stationside

// This file takes in new agents, and makes their first legs.

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
)

// Submit accepts the agent, batch or schedule whose plan Open found in body, unless it returns blobs to upload first.
// The same plan again is the same agent.
func (d *Dock) Submit(tx kv.Txn, now int64, body *proto.AgentBody, plan *proto.AgentPlan) (missing []*proto.Blob, err error) {
	if home := agent.HomeOf(plan.Id); home != d.site {
		return nil, fault.Invalid.Errorf("the agent %s has its home at %s, and this is %s; submit it there", plan.Id, home, d.site)
	}
	if old := LoadLeg(tx, plan.Id); old != nil {
		if old.Owner != body.Plan.Signer || !bytes.Equal(old.Home.GetPlanHash(), planHash(body)) {
			return nil, fault.Exists.Errorf("another agent has the id %s; submit this one with a new id", plan.Id)
		}
		return nil, nil
	}
	if err := cmp.Or(d.room(len(plan.Steps)), d.checkSites(tx, plan), d.checkSchedule(body.Plan.Signer, plan)); err != nil {
		return nil, err
	}
	if missing := Missing(tx, plan); missing != nil {
		return missing, nil
	}
	if plan.Schedule != nil {
		d.addSchedule(tx, now, body, plan)
		return nil, nil
	}
	return nil, d.accept(tx, now, body, plan, plan.Id, plan.After)
}

// Missing returns the blobs of a plan that a dock lacks.
func Missing(r kv.Reader, plan *proto.AgentPlan) (missing []*proto.Blob) {
	for _, b := range append(agent.CodeOf(plan, plan.Steps), plan.Input) {
		if !blob.Has(r, b) {
			missing = append(missing, b)
		}
	}
	return missing
}

func planHash(body *proto.AgentBody) []byte {
	hash := sha256.Sum256(body.Plan.Payload)
	return hash[:]
}

// accept makes an agent or a batch whose blobs are at hand. After has the ids that it is to wait for.
func (d *Dock) accept(tx kv.Txn, now int64, body *proto.AgentBody, plan *proto.AgentPlan, id string, after []string) error {
	if len(d.waiters)+len(after) > agent.MaxAwaited {
		return fault.Full.Errorf("the agents at %s wait for %d others, which is the limit; try again later, or use batches", d.site, agent.MaxAwaited)
	}
	t := d.whole(now, body, plan, id)
	if plan.Batch != nil {
		if err := d.planBatch(tx, now, t); err != nil {
			return err
		}
	}
	saveBody(tx, t)
	if len(after) == 0 {
		d.launch(tx, now, t)
		return nil
	}
	t.Home.After = after
	t.Home.Held = true
	for range after {
		t.After = append(t.After, new(proto.AgentOutcome))
	}
	d.proceed(tx, now, t)
	return nil
}

// whole returns the first record of an agent, a batch or a schedule. It keeps the code for all the legs that come of it.
func (d *Dock) whole(now int64, body *proto.AgentBody, plan *proto.AgentPlan, id string) *trip {
	t := &trip{body: body, plan: plan, AgentLeg: &proto.AgentLeg{
		Id:      id,
		Owner:   body.Plan.Signer,
		Name:    plan.Name,
		Arrived: d.arrival(now),
		Urgency: plan.Urgency,
		Input:   plan.Input,
		Code:    agent.CodeOf(plan, plan.Steps),
		Home:    &proto.AgentLeg_Home{PlanHash: planHash(body)},
	}}
	t.aim(0, "", "")
	return t
}

// part makes a member of a batch, or a clone of an agent.
func (d *Dock) part(tx kv.Txn, now int64, of *trip, id string) *trip {
	t := &trip{body: of.body, plan: of.plan, AgentLeg: &proto.AgentLeg{
		Id:      id,
		Owner:   of.Owner,
		Name:    of.Name,
		Arrived: d.arrival(now),
		Urgency: of.Urgency,
		Input:   of.Input,
		Base:    of.Base,
		After:   slices.Clone(of.After),
		Home:    new(proto.AgentLeg_Home),
	}}
	saveBody(tx, t)
	return t
}

// arrival returns the time for a new leg. A clock that steps back must not let a later agent pass its equals.
func (d *Dock) arrival(now int64) int64 {
	d.lastArrival = max(now, d.lastArrival+1)
	return d.lastArrival
}

// launch sets off an agent or a batch that waits for no other.
// An agent starts at its first step or, if it has clones, waits for them at the merge, which is its last.
func (d *Dock) launch(tx kv.Txn, now int64, t *trip) {
	var clones uint32
	if t.plan.Dispatch == proto.AgentDispatch_AGENT_DISPATCH_CLONE && !t.isBatch() {
		clones = uint32(len(t.plan.Steps) - 1)
	}
	t.Home.Held = false
	t.Home.Clones = clones
	t.Home.ClonesLeft = clones
	t.aim(clones, "", "")
	d.proceed(tx, now, t)
	for step := range clones {
		clone := d.part(tx, now, t, agent.CloneID(t.Id, step))
		clone.aim(step, "", "")
		d.proceed(tx, now, clone)
	}
}
