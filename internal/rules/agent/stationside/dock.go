// Package stationside holds a dock's rules: which agents a site has, which worker runs each, and where each goes next.
// It writes the keys under "agent/" and the blobs of the site's own store, through the transaction that it is given.
// It does no I/O, and takes the time as an argument. Package agent defines the words used here, such as leg and parcel.
package stationside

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

// keptVisits is how much of a route is remembered.
const keptVisits = 100

// Dock is one site's agents. What must survive a crash is in the transaction that each method takes, and
// the rest is rebuilt by Recover. If a transaction fails, the Dock must not be used again.
//
// The unit of work is the leg: an agent, or one of its clones. A home keeps a record of each of its legs from
// acceptance to expiry, wherever it is. Any other dock keeps one only while it has custody.
//
// Invariants: a leg's record has a body beside it exactly until it has an outcome, which never changes.
// Each leg with a body is either live or absent.
type Dock struct {
	dispatcher
	site string
	pin  []byte
	// absent has the owner of each leg that is away, or that waits for its clones.
	absent      map[string]string
	lastArrival int64
	// sites is the hubs' word on each dock, this one too.
	sites map[string]*proto.AgentSite
	// The outbox has the parcels after confirmed, up to posted.
	confirmed, posted uint64
	endings           map[proto.AgentState]uint64
	// heir is set once the dock has closed. It then has no live or absent leg, and only hands over what is on its disk.
	heir string
	// closingSince is when it was first asked to hand over in this run.
	closingSince int64
}

// Recover returns the dock of a site as it was on disk. Its workers are gone, and so are the attempts that they ran.
// Random, which is not 0, tells a new dock from any other that the site has had.
func Recover(tx kv.Txn, now int64, site string, pin []byte, random uint64) *Dock {
	d := &Dock{
		site:       site,
		pin:        pin,
		absent:     map[string]string{},
		sites:      map[string]*proto.AgentSite{},
		dispatcher: dispatcher{agents: map[string]*live{}, unplaced: map[string]*live{}},
	}
	d.recoverPost(tx, random)
	d.heir = string(tx.Get(chosenHeir))
	if d.heir != "" {
		d.closing = true
		return d
	}
	var interrupted []*trip
	for key := range tx.Scan(bodies, bodies.End()) {
		t := loadTrip(tx, string(key[len(bodies):len(key)-1]))
		if t == nil {
			break
		}
		if t.Home != nil {
			d.lastArrival = max(d.lastArrival, t.Arrived)
		}
		switch {
		case t.Home.GetAway() != "" || t.Home.GetClonesLeft() > 0:
			d.absent[t.Id] = t.Owner
		case t.State == proto.AgentState_AGENT_STATE_RUNNING:
			interrupted = append(interrupted, t)
		default:
			d.enqueue(t)
			d.changed(t.Id)
		}
	}
	for _, t := range interrupted { // last, since the end of a clone changes its agent
		d.lose(tx, now, t, "its station restarted")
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

// room returns an error unless the dock can take that many more legs. Parcels in the outbox count too.
func (d *Dock) room(legs int) error {
	unconfirmed := int(d.posted - d.confirmed)
	if len(d.agents)+len(d.absent)+unconfirmed+legs > agent.MaxQueued {
		return fault.Full.Errorf("%d agents are unfinished at %s, which is the limit; try again later, or add workers", agent.MaxQueued, d.site)
	}
	return nil
}

// Submit accepts the agent whose plan Open found in body, unless it returns blobs to upload first.
// The same plan again is the same agent.
func (d *Dock) Submit(tx kv.Txn, now int64, body *proto.AgentBody, plan *proto.AgentPlan) (missing []*proto.Blob, err error) {
	if home := agent.HomeOf(plan.Id); home != d.site {
		return nil, fault.Invalid.Errorf("the agent %s has its home at %s, and this is %s; submit it there", plan.Id, home, d.site)
	}
	hash := sha256.Sum256(body.Plan.Payload)
	if old := LoadLeg(tx, plan.Id); old != nil {
		if old.Owner != body.Plan.Signer || !bytes.Equal(old.Home.GetPlanHash(), hash[:]) {
			return nil, fault.Exists.Errorf("another agent has the id %s; submit this one with a new id", plan.Id)
		}
		return nil, nil
	}
	if err := cmp.Or(d.room(len(plan.Steps)), CheckSites(tx, d.site, plan)); err != nil {
		return nil, err
	}
	code := agent.CodeOf(plan, plan.Steps)
	for _, b := range slices.Concat(code, []*proto.Blob{plan.Input}) {
		if !blob.Has(tx, b) {
			missing = append(missing, b)
		}
	}
	if missing != nil {
		return missing, nil
	}
	var clones uint32
	if plan.Dispatch == proto.AgentDispatch_AGENT_DISPATCH_CLONE {
		clones = uint32(len(plan.Steps) - 1)
	}
	// The agent itself starts at its first step or, if it has clones, waits for them at the merge, which is its last.
	t := d.begin(tx, now, body, plan, plan.Id, clones)
	t.Code = code
	t.Home.PlanHash = hash[:]
	t.Home.Clones = clones
	t.Home.ClonesLeft = clones
	d.proceed(tx, now, t)
	for step := range clones {
		clone := d.begin(tx, now, body, plan, agent.CloneID(plan.Id, step), step)
		d.proceed(tx, now, clone)
	}
	return nil, nil
}

// begin makes a new leg, at its home, that is to start at a step.
func (d *Dock) begin(tx kv.Txn, now int64, body *proto.AgentBody, plan *proto.AgentPlan, id string, step uint32) *trip {
	d.lastArrival = max(now, d.lastArrival+1) // a clock that steps back must not let a later agent pass its equals
	leg := &proto.AgentLeg{
		Id:      id,
		Owner:   body.Plan.Signer,
		Name:    plan.Name,
		Arrived: d.lastArrival,
		Urgency: plan.Urgency,
		Input:   plan.Input,
		Home:    new(proto.AgentLeg_Home),
	}
	t := &trip{AgentLeg: leg, body: body, plan: plan}
	kv.Save(tx, bodies.Text(id), body)
	d.aim(t, step, "")
	return t
}

// find returns a leg that belongs to caller. An admin may have any.
func (d *Dock) find(r kv.Reader, caller *proto.Identity, id string) (*proto.AgentLeg, error) {
	if _, err := agent.Home(id); err != nil {
		return nil, err
	}
	leg := LoadLeg(r, id)
	switch {
	case leg == nil:
		return nil, fault.NotFound.Errorf("there is no agent %s; a result is kept for up to %.0f hours", id, agent.Retention.Hours())
	case !owns(caller, leg.Owner):
		return nil, fault.Denied.Errorf("the agent %s is not %s's; use its owner's credentials or an admin's", id, caller.Name)
	}
	return leg, nil
}

func owns(caller *proto.Identity, owner string) bool {
	return owner == caller.Name || caller.Role == proto.Role_ROLE_ADMIN
}

// unfinished returns the legs of one of this dock's own agents that have not ended, its clones last.
func (d *Dock) unfinished(r kv.Reader, caller *proto.Identity, id string) (trips []*trip, err error) {
	leg, err := d.find(r, caller, id)
	if err != nil {
		return nil, err
	}
	if leg.Home == nil || agent.Root(id) != id {
		return nil, fault.Invalid.Errorf("%s is only a part of an agent; ask its home about %s", id, agent.Root(id))
	}
	for _, id := range append([]string{id}, cloneIDs(leg)...) {
		if _, absent := d.absent[id]; absent || d.agents[id] != nil {
			if t := loadTrip(r, id); t != nil {
				trips = append(trips, t)
			}
		}
	}
	return trips, nil
}

// Cancel ends an agent, unless it has ended already. Legs that are away stop when the word reaches them.
func (d *Dock) Cancel(tx kv.Txn, now int64, caller *proto.Identity, id string) error {
	trips, err := d.unfinished(tx, caller, id)
	for _, t := range trips {
		if t.Home.Away != "" {
			d.withdraw(tx, now, t.Home.Parcel)
			d.post(tx, &proto.AgentParcel{Body: &proto.AgentParcel_Notice{Notice: &proto.AgentNotice{Id: t.Id, Cancel: true}}})
		}
		d.cancel(tx, now, t, caller.Name)
	}
	return err
}

func (d *Dock) cancel(tx kv.Txn, now int64, t *trip, by string) {
	if a := d.agents[t.Id]; a != nil {
		d.stop(a)
	}
	t.endVisit(proto.AgentState_AGENT_STATE_CANCELLED, 0)
	t.Outcome = agent.Failure(proto.AgentState_AGENT_STATE_CANCELLED, fault.Cancelled.Errorf("%s cancelled the agent", by))
	d.proceed(tx, now, t)
}

// SetUrgency changes an agent's urgency, for the steps that have not started.
func (d *Dock) SetUrgency(tx kv.Txn, now int64, caller *proto.Identity, id string, urgency uint32) error {
	trips, err := d.unfinished(tx, caller, id)
	if err = cmp.Or(err, agent.CheckUrgency(int(urgency))); err != nil {
		return err
	}
	if len(trips) == 0 {
		return fault.Conflict.Errorf("the agent %s has ended, so its urgency no longer matters", id)
	}
	for _, t := range trips {
		if t.Home.Away != "" && t.Urgency != urgency {
			if err := d.room(1); err != nil {
				return err
			}
			d.post(tx, &proto.AgentParcel{Body: &proto.AgentParcel_Notice{Notice: &proto.AgentNotice{Id: t.Id, Urgency: urgency}}})
		}
		d.urge(tx, now, t, urgency)
	}
	return nil
}

// urge changes a leg's urgency, and its place at the worker where it waits.
func (d *Dock) urge(tx kv.Txn, now int64, t *trip, urgency uint32) {
	t.Urgency = urgency
	saveLeg(tx, now, t.AgentLeg)
	a := d.agents[t.Id]
	if a == nil {
		return
	}
	a.Urgency = urgency
	if a.waitsAtWorker() {
		d.order(Adjust, a)
		if !a.blocked {
			a.joinLine()
		}
	}
}

// enqueue makes a leg live: its step is to run at this site.
func (d *Dock) enqueue(t *trip) {
	step := t.step()
	a := &live{
		Ticket:  agent.NewTicket(t.AgentLeg, step),
		id:      t.Id,
		owner:   t.Owner,
		attempt: t.Attempts + 1,
		atHome:  t.Home != nil,
		needs:   needs(step.Labels, []string{step.Service}, step.Dirs),
	}
	d.agents[a.id] = a
	d.place(a)
}

// dequeue reverses enqueue. It tells the worker nothing.
func (d *Dock) dequeue(a *live) {
	d.lift(a)
	delete(d.agents, a.id)
}
