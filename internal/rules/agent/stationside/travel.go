package stationside

import (
	"cmp"
	"fmt"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/rules/identity"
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
		t.Route[n-1].State, t.Route[n-1].Took = state, took
	}
}

// note adds a line of the dock's own to the log.
func (t *trip) note(tx kv.Txn, format string, args ...any) {
	id := t.Id
	if t.Home != nil {
		id = agent.Root(id)
	}
	appendLog(tx, id, fmt.Appendf(nil, "baton: "+format+"\n", args...))
}

// logOf names the log that a leg writes to here. At home, clones share their agent's.
func (d *Dock) logOf(id string) string {
	if d.agents[id].atHome {
		return agent.Root(id)
	}
	return id
}

// aim makes a step the next, at the site that the last one chose or else the plan's.
func (d *Dock) aim(t *trip, step uint32, chosen string) {
	otherwise := agent.HomeOf(t.Id)
	if t.plan.Dispatch == proto.AgentDispatch_AGENT_DISPATCH_ITINERARY {
		otherwise = d.site
	}
	t.Step = step
	t.StepName, t.Site = t.step().Name, cmp.Or(chosen, t.step().Site, otherwise)
}

// proceed saves a leg that is in this dock's custody and is not live, and does what is next for it.
func (d *Dock) proceed(tx kv.Txn, now int64, t *trip) {
	delete(d.absent, t.Id)
	d.changed(t.Id)
	d.rehome(t)
	switch t.State = proto.AgentState_AGENT_STATE_QUEUED; {
	case t.Outcome != nil && t.Home != nil:
		d.conclude(tx, now, t)
	case t.Outcome != nil:
		d.depart(tx, now, t, agent.HomeOf(t.Id))
	case t.Home.GetClonesLeft() > 0:
		d.absent[t.Id] = t.Owner
		saveLeg(tx, now, t.AgentLeg)
	case t.Site != d.site:
		d.depart(tx, now, t, t.Site)
	default:
		saveLeg(tx, now, t.AgentLeg)
		d.enqueue(t)
	}
}

// conclude records a leg's final state at its home.
func (d *Dock) conclude(tx kv.Txn, now int64, t *trip) {
	t.requireClones(tx)
	t.Outcome.Files = cmp.Or(t.Outcome.Files, t.Files) // what earlier steps wrote is not lost with a later one
	t.State, t.Home.Ended, t.Home.Away, t.Home.Obstacle = t.Outcome.State, now, "", ""
	t.Input, t.Files, t.Results, t.Code = nil, nil, nil, nil
	saveLeg(tx, now, t.AgentLeg)
	tx.Delete(bodies.Text(t.Id))
	root := agent.Root(t.Id)
	if root == t.Id {
		shelve(tx, t.AgentLeg)
		d.countEnding(t.State)
		return
	}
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
	if merge.Home.ClonesLeft--; merge.Home.ClonesLeft == 0 {
		merge.Input = nil
		for _, id := range cloneIDs(merge.AgentLeg) {
			clone := LoadLeg(tx, id)
			merge.Results = append(merge.Results, &proto.AgentLeg_Result{Site: clone.GetSite(), Outcome: clone.GetOutcome()})
		}
	}
	d.proceed(tx, now, merge)
}

// depart gives up custody. From this transaction on, only the parcel can run the leg.
func (d *Dock) depart(tx kv.Txn, now int64, t *trip, to string) {
	t.Hop++
	t.State, t.Handoff = proto.AgentState_AGENT_STATE_MOVING, ""
	move := &proto.AgentParcel_Move{To: to, Leg: proto.Clone(t.AgentLeg)}
	if move.Leg.Home, move.Leg.Code = nil, nil; to != agent.HomeOf(t.Id) {
		steps := t.plan.Steps[t.Step:]
		if t.plan.Dispatch != proto.AgentDispatch_AGENT_DISPATCH_ITINERARY {
			steps = steps[:1]
		}
		move.Body, move.Leg.Code = t.body, agent.CodeOf(t.plan, steps)
	}
	if t.Home == nil {
		var err error
		if move.Log, err = blob.Keep(tx, now, readLog(tx, t.Id, 0, agent.MaxLog)); err != nil {
			move.Log = blob.Pack(fmt.Appendf(nil, "baton: %s could not keep the log: %v\n", d.site, err))
		}
	}
	d.post(tx, &proto.AgentParcel{Body: &proto.AgentParcel_Move_{Move: move}})
	if t.Home == nil {
		removeLeg(tx, now, t.Id)
		return
	}
	t.Home.Away, t.Home.Parcel, t.Home.Logged, t.Home.Obstacle = to, d.posted, 0, ""
	t.Input, t.Results = nil, nil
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
	if back.Owner != "" && back.Hop < t.Hop { // restored hubs have taken an old move again, and the leg has gone on since
		move, back = new(proto.AgentParcel_Move), &proto.AgentLeg{Hop: t.Hop, Outcome: lostInRestore()}
	}
	d.hear(tx, t, 0, blob.Value(tx, move.Log))
	t.Home.Away, t.Home.Obstacle, t.Hop, t.Outcome = "", "", back.Hop, back.Outcome
	switch {
	case back.Owner == "": // the hubs have given it up, and know nothing of its progress
		t.endVisit(back.Outcome.GetState(), 0)
	case int(back.Step) >= len(t.plan.Steps):
		t.fail(proto.AgentState_AGENT_STATE_FAILED, fault.Protocol.Errorf("the agent came home at a step that it does not have; check the stations on its route"))
	default:
		t.follow(back)
		t.Input, t.Files, t.Results, t.Failures, t.Losses = back.Input, back.Files, back.Results, back.Failures, back.Losses
	}
	d.proceed(tx, now, t)
}

func (t *trip) follow(seen *proto.AgentLeg) {
	t.Step, t.StepName, t.Site, t.Attempts, t.Route = seen.Step, seen.StepName, seen.Site, seen.Attempts, seen.Route
}

// hear adds what is new in a piece of the log of a leg that is away.
func (d *Dock) hear(tx kv.Txn, t *trip, offset uint64, piece []byte) {
	if end := offset + uint64(len(piece)); offset <= t.Home.Logged && t.Home.Logged < end {
		appendLog(tx, agent.Root(t.Id), piece[t.Home.Logged-offset:])
		t.Home.Logged = end
	}
}

// welcome takes custody of another dock's leg, and sends it home at once if it cannot run here.
func (d *Dock) welcome(tx kv.Txn, now int64, move *proto.AgentParcel_Move) {
	t := &trip{AgentLeg: move.Leg, body: move.Body}
	if LoadLeg(tx, t.Id) != nil { // the hubs have been restored from a backup
		return
	}
	if !noteArrival(tx, now, t.AgentLeg) { // restored hubs have taken an old move again, and the step has run
		d.disown(tx, &proto.AgentParcel_Query{Id: t.Id, Hop: t.Hop})
		return
	}
	t.Home, t.Handoff = nil, ""
	appendLog(tx, t.Id, blob.Value(tx, move.Log))
	var err error
	if t.plan, _, err = agent.OpenLeg(t.body, t.AgentLeg, d.pin); err == nil {
		err = d.room(1)
	}
	// The endorsement that it carries may be older than a change of its owner's key or rights.
	if latest, carried := agent.Endorsed(FindEndorsement(tx, t.Owner)), agent.Endorsed(t.body.GetOwner()); err == nil && latest.Revision > carried.Revision {
		signer, _, ended := identity.Signer(latest, t.body.Plan, 0)
		if err = cmp.Or(identity.Current(latest, t.Owner, carried.Key), ended); err == nil {
			err = agent.Allow(signer, t.plan)
		}
	}
	if err != nil {
		t.fail(proto.AgentState_AGENT_STATE_FAILED, fault.CodeOf(err).Errorf("%s refused the agent: %w", d.site, err))
	} else {
		kv.Save(tx, bodies.Text(t.Id), t.body)
	}
	d.proceed(tx, now, t)
}

// heed does what the home of a visitor asks.
func (d *Dock) heed(tx kv.Txn, now int64, n *proto.AgentNotice) {
	if d.agents[n.Id] == nil || agent.HomeOf(n.Id) == d.site {
		return
	}
	switch t := loadTrip(tx, n.Id); {
	case t == nil:
	case n.Cancel:
		d.cancel(tx, now, t, "its home")
	default:
		d.urge(tx, now, t, min(n.Urgency, agent.MaxUrgency))
	}
}

// Sight returns what the home of a visitor should hear, with its log from an offset. It is nil if the leg has left.
func (d *Dock) Sight(r kv.Reader, id string, offset uint64) *proto.AgentSighting {
	leg := LoadLeg(r, id)
	if leg == nil {
		return nil
	}
	return &proto.AgentSighting{Leg: agent.Glimpse(leg), Site: d.site, Obstacle: d.obstacle(id), LogOffset: offset, Log: readLog(r, id, offset, logPiece)}
}

// Sighted records news of a leg that is away, and returns the offset of its log that is wanted next.
func (d *Dock) Sighted(tx kv.Txn, s *proto.AgentSighting) (logged uint64) {
	seen := s.GetLeg()
	if _, absent := d.absent[seen.GetId()]; !absent {
		return agent.MaxLog
	}
	t := loadTrip(tx, seen.Id)
	if t == nil || t.Home.Away == "" || seen.Hop < t.Hop || int(seen.Step) >= len(t.plan.Steps) || seen.State.Final() {
		return agent.MaxLog
	}
	if seen.Hop > t.Hop || seen.State != proto.AgentState_AGENT_STATE_MOVING { // word of a move may come after word of the arrival
		t.follow(seen)
		t.State, t.Hop, t.Home.Away, t.Home.Obstacle = seen.State, seen.Hop, s.Site, s.Obstacle
	}
	d.hear(tx, t, s.LogOffset, s.Log)
	kv.Save(tx, legs.Text(t.Id), t.AgentLeg)
	d.changed(t.Id)
	return t.Home.Logged
}
