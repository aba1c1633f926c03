package stationside

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
)

// trip is a leg that has not ended, with its agent's plan.
type trip struct {
	*proto.AgentLeg
	body *proto.AgentBody
	plan *proto.AgentPlan
}

func (t *trip) step() *proto.AgentStep { return t.plan.Steps[t.Step] }

func (t *trip) fail(state proto.AgentState, err error) { t.Outcome = agent.Failure(state, err) }

// endVisit completes the last line of the route, if that attempt is running.
func (t *trip) endVisit(state proto.AgentState, took int64) {
	if n := len(t.Route); n > 0 && !t.Route[n-1].State.Final() {
		t.Route[n-1].State = state
		t.Route[n-1].Took = took
	}
}

// note adds a line of the dock's own to the log.
func (t *trip) note(tx kv.Txn, format string, args ...any) {
	line := fmt.Appendf(nil, "baton: "+format+"\n", args...)
	if t.Home == nil {
		appendLog(tx, t.Id, line)
		return
	}
	appendHomeLog(tx, t.Id, t.Base, line)
}

// aim makes a step the next. It runs at the site that the last one chose, or else the plan's,
// or else where an itinerary is now, or else at the leg's base or its home.
func (t *trip) aim(step uint32, chosen, itineraryAt string) {
	t.Step = step
	t.StepName = t.step().Name
	t.Site = cmp.Or(chosen, t.step().Site, itineraryAt, t.Base, agent.HomeOf(t.Id))
}

func (t *trip) isBatch() bool { return t.Home.GetMembers() > 0 }

// awaitsOthers reports whether a leg has no step to run until some other legs have ended.
func (t *trip) awaitsOthers() bool {
	return t.Home.GetHeld() || t.isBatch() || t.Home.GetClonesLeft() > 0
}

// hasStepDue reports whether all that is next for a leg is to run its step, here or elsewhere.
func (t *trip) hasStepDue() bool {
	return t.Outcome == nil && t.Home.GetSchedule() == nil && !t.awaitsOthers() && !t.Home.GetAgain()
}

// proceed saves a leg that is in this dock's custody and is not live, and does what is next for it.
func (d *Dock) proceed(tx kv.Txn, now int64, t *trip) {
	delete(d.absent, t.Id)
	d.changed(t.Id)
	d.rehome(tx, t)
	t.Site = d.siteOf(t.Site)
	t.State = proto.AgentState_AGENT_STATE_QUEUED
	if t.hasStepDue() {
		if err := t.barred(tx, now); err != nil {
			t.fail(proto.AgentState_AGENT_STATE_FAILED, err)
		}
	}
	switch {
	case t.Outcome != nil && t.Home != nil:
		d.conclude(tx, now, t)
	case t.Outcome != nil:
		d.depart(tx, now, t, agent.HomeOf(t.Id))
	case t.Home.GetSchedule() != nil:
		saveLeg(tx, now, t.AgentLeg)
		d.calendar.put(t)
	case t.awaitsOthers() || t.Home.GetAgain():
		saveLeg(tx, now, t.AgentLeg)
		d.await(tx, t, nil)
	case !d.isHere(t.Site):
		d.depart(tx, now, t, d.destination(tx, t))
	default:
		saveLeg(tx, now, t.AgentLeg)
		d.enqueue(t)
	}
}

// await makes a leg absent. If it is a batch, active are those of its members that are under way already.
func (d *Dock) await(r kv.Reader, t *trip, active map[string]bool) {
	d.absent[t.Id] = t.Owner
	switch {
	case t.Home.Held:
		d.hold(t)
	case t.isBatch():
		d.openBatch(r, t, active)
	}
}

// conclude records a leg's final state at its home.
func (d *Dock) conclude(tx kv.Txn, now int64, t *trip) {
	t.requireClones(tx)
	t.Outcome.Files = cmp.Or(t.Outcome.Files, t.Files) // what earlier steps wrote is not lost with a later one
	t.State = t.Outcome.State
	t.Home.Ended = now
	t.Home.Away = ""
	t.Home.Obstacle = ""
	t.Home.Again = false
	t.Results = nil
	// Any other leg keeps what a retry would start from. A batch needs its lines for as long as it is remembered.
	if t.State == proto.AgentState_AGENT_STATE_DONE && !t.isBatch() {
		t.Input = nil
		t.Files = nil
		t.Code = nil
		t.After = nil
	}
	saveLeg(tx, now, t.AgentLeg)
	tx.Delete(bodies.Text(t.Id))
	if agent.Root(t.Id) != t.Id {
		d.cloneEnded(tx, now, t)
		return
	}
	if t.isBatch() {
		d.closeBatch(tx, t.Id)
	} else {
		d.countEnding(t.State)
	}
	if batch, _ := agent.Member(t.Id); batch != "" {
		d.memberEnded(tx, t.AgentLeg)
		return
	}
	d.unhold(t)
	shelve(tx, t.AgentLeg, t.body)
	noteRun(tx, t.AgentLeg)
}

// cloneEnded tells an agent that one of its clones has ended. After the last, it goes on to its merge with their results.
func (d *Dock) cloneEnded(tx kv.Txn, now int64, t *trip) {
	root := agent.Root(t.Id)
	if _, waits := d.absent[root]; !waits { // the whole agent has been cancelled
		return
	}
	merge := loadTrip(tx, root)
	if merge == nil {
		return
	}
	if t.State != proto.AgentState_AGENT_STATE_DONE {
		t.note(tx, "the clone %s, at %s, ended as %s: %s", t.StepName, t.Site, agent.StateName(t.State), agent.Explain(t.Outcome))
	}
	merge.Home.ClonesLeft--
	if merge.Home.ClonesLeft == 0 {
		merge.Input = nil
		merge.Results = cloneResults(tx, merge.AgentLeg)
	}
	d.proceed(tx, now, merge)
}

// depart gives up custody. From this transaction on, only the parcel can run the leg.
func (d *Dock) depart(tx kv.Txn, now int64, t *trip, to string) {
	t.Hop++
	t.State = proto.AgentState_AGENT_STATE_MOVING
	t.Handoff = ""
	move := &proto.AgentParcel_Move{To: to, Leg: proto.Clone(t.AgentLeg)}
	move.Leg.Home = nil
	move.Leg.Code = nil
	// Its home has the body and the code already. Any other dock gets the code of the steps that may run before it is back.
	if to != agent.HomeOf(t.Id) {
		steps := t.plan.Steps[t.Step:]
		if t.plan.Dispatch != proto.AgentDispatch_AGENT_DISPATCH_ITINERARY {
			steps = steps[:1]
		}
		move.Body = t.body
		move.Leg.Code = append(agent.CodeOf(t.plan, steps), agent.AfterBlobs(t.AgentLeg)...)
	}
	if t.Home == nil {
		move.Log = d.packLog(tx, now, t.Id)
	}
	d.post(tx, &proto.AgentParcel{Body: &proto.AgentParcel_Move_{Move: move}})
	if t.Home == nil {
		removeLeg(tx, now, t.Id)
		return
	}
	t.Home.Away = to
	t.Home.Parcel = d.posted
	t.Home.Logged = 0
	t.Home.Obstacle = ""
	t.Home.Left = &proto.AgentLeg_Departure{Step: t.Step, Site: to}
	t.Results = nil
	d.absent[t.Id] = t.Owner
	saveLeg(tx, now, t.AgentLeg)
}

// comeHome takes back a leg, unless its agent has ended meanwhile.
func (d *Dock) comeHome(tx kv.Txn, now int64, move *proto.AgentParcel_Move) {
	back := move.Leg
	if _, absent := d.absent[back.Id]; !absent {
		return
	}
	t := loadTrip(tx, back.Id)
	if t == nil || t.Home.Away == "" {
		return
	}
	if t.Home.Again { // this is the run that was cancelled, and nothing of it counts
		d.resume(tx, now, t)
		return
	}
	if back.Owner != "" && back.Hop < t.Hop { // restored hubs have taken an old move again, and the leg has gone on since
		move = new(proto.AgentParcel_Move)
		back = &proto.AgentLeg{Hop: t.Hop, Outcome: lostInRestore()}
	}
	d.hear(tx, t, 0, blob.Value(tx, move.Log))
	t.Home.Away = ""
	t.Home.Obstacle = ""
	t.Hop = max(t.Hop, back.Hop) // restored hubs may give up an old move, and a retry must not use a hop again
	t.Outcome = back.Outcome
	switch {
	case back.Owner == "": // the hubs have given it up, and know nothing of its progress
		t.endVisit(back.Outcome.GetState(), 0)
	case int(back.Step) >= len(t.plan.Steps):
		t.fail(proto.AgentState_AGENT_STATE_FAILED, fault.Protocol.Errorf("the agent came home at a step that it does not have; check the stations on its route"))
	default:
		t.follow(back)
		t.Home.Left = nil
		t.Input = back.Input
		t.Files = back.Files
		t.Results = back.Results
		t.Failures = back.Failures
		t.Losses = back.Losses
		t.keepLastOutput()
	}
	d.proceed(tx, now, t)
}

// keepLastOutput is for a leg that has come home. If a step succeeded, and the leg then failed since there is
// no such site as its next, the output of that step is the leg's.
func (t *trip) keepLastOutput() {
	foundNoSite := errors.Is(fault.Decode(t.Outcome.GetError()), fault.NotFound)
	stepSucceeded := len(t.Route) > 0 && t.Route[len(t.Route)-1].State == proto.AgentState_AGENT_STATE_DONE
	if foundNoSite && stepSucceeded {
		t.Outcome.Output = cmp.Or(t.Outcome.Output, t.Input)
	}
}

// welcome takes custody of another dock's leg, and sends it home at once if it cannot run here.
func (d *Dock) welcome(tx kv.Txn, now int64, move *proto.AgentParcel_Move) {
	t := &trip{AgentLeg: move.Leg, body: move.Body}
	if old := LoadLeg(tx, t.Id); old != nil { // the hubs have been restored from a backup
		if old.Home != nil || old.Hop >= t.Hop {
			return
		}
		// Its home has given up the run that is here, and retried. The hubs would drop that run's next move.
		if a := d.agents[t.Id]; a != nil {
			d.stop(a)
		}
		removeLeg(tx, now, t.Id)
	}
	isNew := noteArrival(tx, now, t.AgentLeg)
	if !isNew { // restored hubs have taken an old move again, and the step has run
		d.disown(tx, &proto.AgentParcel_Query{Id: t.Id, Hop: t.Hop})
		return
	}
	t.Home = nil
	t.Handoff = ""
	appendLog(tx, t.Id, blob.Value(tx, move.Log))
	if err := d.admit(tx, now, t); err != nil {
		t.fail(proto.AgentState_AGENT_STATE_FAILED, fault.CodeOf(err).Errorf("%s refused the agent: %w", d.site, err))
	} else {
		kv.Save(tx, bodies.Text(t.Id), t.body)
	}
	d.proceed(tx, now, t)
}

// admit opens a visitor's plan, and returns an error unless it may run here.
func (d *Dock) admit(r kv.Reader, now int64, t *trip) error {
	var err error
	t.plan, _, err = agent.OpenLeg(t.body, t.AgentLeg, d.pin)
	if err != nil {
		return err
	}
	if err := d.room(1); err != nil {
		return err
	}
	return t.mayGoOn(agent.Endorsed(latestEndorsement(r, t.body)), now)
}

// heed does what the home of a visitor asks.
func (d *Dock) heed(tx kv.Txn, now int64, n *proto.AgentNotice) {
	if d.agents[n.Id] == nil || agent.HomeOf(n.Id) == d.site {
		return
	}
	t := loadTrip(tx, n.Id)
	switch {
	case t == nil:
	case n.Cancel:
		d.cancel(tx, now, t, "its home")
	default:
		d.urge(tx, now, t, min(n.Urgency, agent.MaxUrgency))
	}
}
