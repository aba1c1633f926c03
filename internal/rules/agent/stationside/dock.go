// Package stationside holds a dock's rules: which agents a site has, which worker runs each, and where each goes next.
// It writes the keys under "agent/" and the blobs of the site's own store, through the transaction that it is given.
// It does no I/O, and takes the time as an argument. Package agent defines the words used here, such as leg and parcel.
package stationside

import (
	"cmp"
	"maps"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

// keptVisits is how much of a route is remembered.
const keptVisits = 100

// Dock is one site's agents. What must survive a crash is in the transaction that each method takes, and
// the rest is rebuilt by Recover. If a transaction fails, the Dock must not be used again.
//
// The unit of work is the leg: an agent, or one of its clones. A home keeps a record of each of its legs from
// acceptance to expiry, wherever it is. Any other dock keeps one only while it has custody.
//
// A batch and a schedule each have the record of a leg too, which never runs.
//
// Invariants: a leg's record has a body beside it exactly while it has no outcome. Only a retry takes an outcome away,
// and never a success. Each leg with a body is live, or absent, or a schedule.
type Dock struct {
	dispatcher
	site string
	pin  []byte
	// absent has the owner of each leg that is away, or that waits for its clones, its members or other agents.
	absent      map[string]string
	lastArrival int64
	// batches are those that are making or running their members, oldest first.
	batches []*batch
	// waiters has the legs that are held, under each thing that they still wait for.
	waiters  map[Wait]map[string]bool
	pauses   pauses
	calendar calendar
	// sites is the hubs' word on each dock, this one too.
	sites map[string]*proto.AgentSite
	// further has the site of each station that is not named after it. Siblings are the other stations of this one's.
	further  map[string]string
	siblings []string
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
		waiters:    map[Wait]map[string]bool{},
		dispatcher: dispatcher{agents: map[string]*live{}, unplaced: map[string]*live{}, stranded: map[string]*live{}},
	}
	d.recoverPost(tx, random)
	d.recoverStations(tx)
	d.heir = string(tx.Get(chosenHeir))
	if d.heir != "" {
		d.closing = true
		return d
	}
	var interrupted, barred []*trip
	members := map[string]map[string]bool{} // by batch, whose own record comes after theirs
	for key := range tx.Scan(bodies, bodies.End()) {
		t := loadTrip(tx, string(key[len(bodies):len(key)-1]))
		if t == nil {
			break
		}
		if t.Home != nil {
			d.lastArrival = max(d.lastArrival, t.Arrived)
		}
		if batch, _ := agent.Member(t.Id); batch != "" {
			addTo(members, batch, agent.Root(t.Id))
		}
		switch {
		case t.Home.GetSchedule() != nil:
			d.calendar.put(t)
		case t.Home.GetAway() != "" || t.awaitsOthers():
			d.await(tx, t, members[t.Id])
		case t.State == proto.AgentState_AGENT_STATE_RUNNING:
			interrupted = append(interrupted, t)
		case t.barred(tx, now) != nil: // an older release left those queued
			barred = append(barred, t)
		default:
			d.enqueue(t)
			d.changed(t.Id)
		}
	}
	for _, t := range interrupted { // last, since the end of a clone changes its agent
		d.lose(tx, now, t, "its station restarted")
	}
	for _, t := range barred {
		d.proceed(tx, now, t)
	}
	return d
}

// addTo adds an id to the set that has this key.
func addTo[K comparable](sets map[K]map[string]bool, key K, id string) {
	if sets[key] == nil {
		sets[key] = map[string]bool{}
	}
	sets[key][id] = true
}

// Advance does what no request asks for: it ends pauses, starts the runs of schedules, and keeps batches going.
// Call it before each Flush, and again at the time that it returns, unless that is 0. NoRoom says why no new agent can be stored.
func (d *Dock) Advance(tx kv.Txn, now int64, noRoom error) (next int64) {
	if d.closing {
		return 0
	}
	d.endPauses(now)
	d.fireDue(tx, now, noRoom)
	for _, b := range slices.Clone(d.batches) { // one that ends leaves the list
		d.feed(tx, now, b)
	}
	for _, timers := range []*agent.Queue{&d.pauses.ends, &d.calendar.due} {
		if timers.Len() == 0 {
			continue
		}
		if _, first := timers.First(); next == 0 || first.Key < next {
			next = first.Key
		}
	}
	return next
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

// find returns a leg that belongs to caller. An admin may have any.
// It makes up a record for a member that has none yet, and for an agent that was lost with an earlier disk.
func (d *Dock) find(r kv.Reader, caller *proto.Identity, id string) (*proto.AgentLeg, error) {
	if _, err := agent.Home(id); err != nil {
		return nil, err
	}
	leg := LoadLeg(r, id)
	if batch, number := agent.Member(id); batch != "" && agent.Root(id) == id {
		leg = cmp.Or(memberLeg(r, LoadLeg(r, batch), number), leg)
	}
	switch {
	case leg == nil:
		return d.missing(r, caller, id)
	case !owns(caller, leg.Owner):
		return nil, fault.Denied.Errorf("the agent %s is not %s's; use its owner's credentials or an admin's", id, caller.Name)
	case leg.Home.GetSchedule() != nil:
		return nil, fault.Invalid.Errorf("%s is a schedule; `baton schedule list` has the ids of its runs", id)
	}
	return leg, nil
}

// findWhole is find for an agent or a batch that has its home here.
func (d *Dock) findWhole(r kv.Reader, caller *proto.Identity, id string) (*proto.AgentLeg, error) {
	leg, err := d.find(r, caller, id)
	if err == nil && (leg.Home == nil || agent.Root(id) != id) {
		return nil, fault.Invalid.Errorf("%s is only a part of an agent; ask its home about %s", id, agent.Root(id))
	}
	return leg, err
}

func owns(caller *proto.Identity, owner string) bool {
	return owner == caller.Name || caller.Role == proto.Role_ROLE_ADMIN
}

// unfinished returns the legs of one of this dock's own agents or batches that have not ended.
// An agent comes before its clones, and a batch after its members.
func (d *Dock) unfinished(r kv.Reader, id string) (trips []*trip) {
	if b := d.batch(id); b != nil {
		for _, member := range slices.Sorted(maps.Keys(b.active)) {
			trips = append(trips, d.unfinished(r, member)...)
		}
	}
	for _, id := range append([]string{id}, cloneIDs(LoadLeg(r, id))...) {
		if _, absent := d.absent[id]; absent || d.agents[id] != nil {
			if t := loadTrip(r, id); t != nil {
				trips = append(trips, t)
			}
		}
	}
	return trips
}

// Cancel ends an agent or a batch, unless it has ended already. Legs that are away stop when the word reaches them.
func (d *Dock) Cancel(tx kv.Txn, now int64, caller *proto.Identity, id string) error {
	leg, err := d.findWhole(tx, caller, id)
	if err != nil || leg.Outcome != nil {
		return err
	}
	if err := d.summon(tx, now, id); err != nil {
		return err
	}
	for _, t := range d.unfinished(tx, id) {
		if t.Home.Away != "" {
			t.Home.Astray = true
			d.withdraw(tx, now, t.Home.Parcel)
			d.post(tx, &proto.AgentParcel{Body: &proto.AgentParcel_Notice{Notice: &proto.AgentNotice{Id: t.Id, Cancel: true}}})
		}
		d.cancel(tx, now, t, caller.Name)
	}
	return nil
}

func (d *Dock) cancel(tx kv.Txn, now int64, t *trip, by string) {
	if a := d.agents[t.Id]; a != nil {
		d.stop(a)
	}
	t.endVisit(proto.AgentState_AGENT_STATE_CANCELLED, 0)
	what := "agent"
	if t.isBatch() {
		what = "batch"
	}
	t.Outcome = agent.Failure(proto.AgentState_AGENT_STATE_CANCELLED, fault.Cancelled.Errorf("%s cancelled the %s", by, what))
	d.proceed(tx, now, t)
}

// SetUrgency changes the urgency of an agent or a batch, for the steps that have not started.
func (d *Dock) SetUrgency(tx kv.Txn, now int64, caller *proto.Identity, id string, urgency uint32) error {
	leg, err := d.findWhole(tx, caller, id)
	if err = cmp.Or(err, agent.CheckUrgency(int(urgency))); err != nil {
		return err
	}
	if leg.Outcome != nil {
		return fault.Conflict.Errorf("the agent %s has ended, so its urgency no longer matters", id)
	}
	trips := d.unfinished(tx, id)
	if len(trips) == 0 {
		batch, _ := agent.Member(id)
		return fault.Conflict.Errorf("%s waits for its turn in its batch; change the urgency of %s", id, batch)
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
	if b := d.batch(t.Id); b != nil {
		b.Urgency = urgency
	}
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
		base:    t.Base,
		attempt: t.Attempts + 1,
		atHome:  t.Home != nil,
		needs:   needs(step.Labels, []string{step.Service}, step.Dirs),
	}
	d.agents[a.id] = a
	if t.NotBefore != 0 {
		d.pauses.add(a.id, t.NotBefore)
		return
	}
	d.place(a)
}

// dequeue reverses enqueue. It tells the worker nothing.
func (d *Dock) dequeue(a *live) {
	d.lift(a)
	d.pauses.remove(a.id)
	delete(d.agents, a.id)
}
