package stationside

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
)

// A dock that is to leave the cluster starts no more steps, gives the running ones some time, and then closes.
// It sends its visitors home, and bequeaths its own legs, ended ones too, to another dock: its heir.

const (
	// closingGrace is how long running steps have to end. One that may run only once gets onceGrace.
	closingGrace = 5 * time.Second
	onceGrace    = 30 * time.Second
	// bequestBatch and bequestBytes bound the agents, and about their logs, that one transaction hands over.
	bequestBatch = 256
	bequestBytes = 8 << 20
)

var chosenHeir = kv.Table("agent/h")

// IsHome reports whether this dock keeps a leg's result, as the home in its id or as that one's heir.
func (d *Dock) IsHome(r kv.Reader, id string) bool {
	return agent.HomeOf(id) == d.site || LoadLeg(r, id).GetHome() != nil
}

// Closing reports whether the dock has been asked to hand over.
func (d *Dock) Closing() bool { return d.closing }

// CheckOpen returns an error once the dock can no longer answer for its agents.
func (d *Dock) CheckOpen() error {
	if d.heir == "" {
		return nil
	}
	return fault.Unavailable.Errorf("the station %s is being removed, and %s takes over its agents; if this lasts, run `baton identity revoke %s` again",
		d.site, d.heir, d.site)
}

// HandOver takes the dock one step towards leaving. Call it until it reports that the hubs have everything.
// Once the dock has closed, it keeps to the heir that it was given then.
func (d *Dock) HandOver(tx kv.Txn, now int64, heir string) (done bool) {
	if !d.closing {
		d.closing = true
		d.closingSince = now
		for _, id := range slices.Sorted(maps.Keys(d.agents)) {
			if a := d.agents[id]; a.waitsAtWorker() {
				d.recall(a, a.at)
			}
		}
	}
	if d.heir == "" {
		if d.awaitsWorkers(tx, time.Duration(now-d.closingSince)) {
			return false
		}
		d.close(tx, now, heir)
	}
	if d.confirmed < d.posted { // one batch at a time, so that the logs are never on the disk twice over
		return false
	}
	d.bequeathSome(tx, now)
	return d.confirmed == d.posted
}

// awaitsWorkers reports whether a worker has an attempt whose time is not up.
func (d *Dock) awaitsWorkers(r kv.Reader, waited time.Duration) bool {
	for _, w := range d.workers {
		for id := range w.agents {
			if waited < closingGrace {
				return true
			}
			if t := loadTrip(r, id); t != nil && t.step().Once && waited < onceGrace {
				return true
			}
		}
	}
	return false
}

// close stops every attempt, and sends the visitors home. They came for this site, so no other could run them.
// If the site has other stations, they go to those instead.
func (d *Dock) close(tx kv.Txn, now int64, heir string) {
	for _, id := range slices.Sorted(maps.Keys(d.agents)) {
		a := d.agents[id]
		t := loadTrip(tx, id)
		if t == nil {
			return
		}
		started := a.started
		d.stop(a)
		if t.Home == nil && len(d.siblings) == 0 {
			t.endVisit(proto.AgentState_AGENT_STATE_LOST, 0)
			t.fail(proto.AgentState_AGENT_STATE_LOST, siteRemoved(d.site, t))
			d.proceed(tx, now, t)
		} else if started {
			d.lose(tx, now, t, "its station was removed")
		}
		if t.Home == nil && t.Outcome == nil {
			if again := d.agents[id]; again != nil {
				d.dequeue(again)
			}
			d.changed(id)
			d.depart(tx, now, t, d.dockFor(t, d.siblings))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(d.agents)) { // those that lose has queued again
		d.dequeue(d.agents[id])
	}
	clear(d.absent)
	d.batches = nil
	d.calendar = calendar{}
	d.dropWaits()
	d.heir = heir
	tx.Set(chosenHeir, []byte(heir))
	// Even with no leg to bequeath, some may wait in this dock's mailbox, and the hubs must know where to send them.
	d.post(tx, &proto.AgentParcel{Body: &proto.AgentParcel_Bequest_{Bequest: &proto.AgentParcel_Bequest{Heir: heir}}})
}

func (d *Dock) stop(a *live) {
	if a.at != nil {
		d.order(Stop, a)
	}
	d.dequeue(a)
}

func siteRemoved(site string, t *trip) error {
	return fault.Lost.Errorf("the step %s was for the station %s, which was removed from the cluster; run it again at another site", t.StepName, site)
}

// bequeathSome posts the next few agents, each with all of its clones.
func (d *Dock) bequeathSome(tx kv.Txn, now int64) {
	var ids []string
	for leg := range kv.Records[proto.AgentLeg](tx, legs, legs.End()) {
		ids = append(ids, leg.Id)
		if len(ids) == bequestBatch {
			break
		}
	}
	var logged uint64
	for _, id := range ids {
		if logged > bequestBytes {
			return
		}
		root := agent.Root(id)
		logged += kv.Number(tx, logSizes.Text(root))
		// The heir may go on with each leg as soon as it has it. So an agent comes after the clones whose
		// outcomes its merge needs, and before those that will tell it that they have ended.
		clones := cloneIDs(LoadLeg(tx, root))
		for _, clone := range clones {
			if LoadLeg(tx, clone).GetOutcome() != nil {
				d.bequeath(tx, now, clone)
			}
		}
		for _, id := range slices.Concat([]string{root}, clones, []string{id}) {
			d.bequeath(tx, now, id)
		}
	}
}

// bequeath moves a leg to the outbox, unless it has gone already.
func (d *Dock) bequeath(tx kv.Txn, now int64, id string) {
	leg := LoadLeg(tx, id)
	if leg == nil {
		return
	}
	log := d.packLog(tx, now, id)
	bequest := &proto.AgentParcel_Bequest{Heir: d.heir, Leg: leg, Body: ownBody(tx, id), Log: log}
	if leg.Outcome == nil {
		bequest.Body = LoadBody(tx, id)
	} else if awaitsRetry(tx, id) {
		leg.Home.Again = true
	}
	d.post(tx, &proto.AgentParcel{Body: &proto.AgentParcel_Bequest_{Bequest: bequest}})
	removeLeg(tx, now, id)
	d.changed(id)
}

// inherit makes this dock the home of another's leg.
func (d *Dock) inherit(tx kv.Txn, now int64, b *proto.AgentParcel_Bequest) {
	t := &trip{AgentLeg: b.Leg, body: b.Body}
	visitor := LoadLeg(tx, t.GetId())
	if t.GetHome() == nil || visitor.GetHome() != nil { // the bequest is malformed, or this is the leg's home already
		return
	}
	// These two meant something only at the old home.
	t.Home.Parcel = 0
	t.Handoff = ""
	d.lastArrival = max(d.lastArrival, t.Arrived)
	if visitor != nil {
		if t.Home.Away != "" && !t.Home.Again {
			d.adoptVisitor(tx, now, t, blob.Value(tx, b.Log))
			return
		}
		if a := d.agents[t.Id]; a != nil { // its home has ended it, and the word never came
			d.stop(a)
		}
		removeLeg(tx, now, t.Id)
	}
	appendLog(tx, t.Id, blob.Value(tx, b.Log))
	var (
		active map[string]bool
		err    error
	)
	if t.Outcome == nil || t.isBatch() {
		t.plan, _, err = agent.OpenLeg(t.body, t.AgentLeg, d.pin)
	}
	if t.isBatch() && err == nil { // its members have come before it
		active = inheritBatch(tx, now, t)
	}
	if t.Outcome != nil {
		saveLeg(tx, now, t.AgentLeg)
		if batch, _ := agent.Member(t.Id); batch == "" && agent.Root(t.Id) == t.Id {
			shelve(tx, t.AgentLeg, t.body)
		}
		return
	}
	if err != nil {
		t.fail(proto.AgentState_AGENT_STATE_FAILED, fault.CodeOf(err).Errorf("%s refused the agent: %w", d.site, err))
		d.proceed(tx, now, t)
		return
	}
	kv.Save(tx, bodies.Text(t.Id), t.body)
	if t.Home.Away == "" && !t.isBatch() {
		d.proceed(tx, now, t)
		return
	}
	saveLeg(tx, now, t.AgentLeg)
	d.await(tx, t, active)
	if t.Home.Again { // the answer to its old home's question may never come here
		d.askWhereabouts(tx, t)
	}
}

// adoptVisitor joins a home's record of a leg, and its log, to the leg itself, which is here. Its step goes on undisturbed.
func (d *Dock) adoptVisitor(tx kv.Txn, now int64, home *trip, homeLog []byte) {
	t := loadTrip(tx, home.Id)
	if t == nil {
		return
	}
	sinceLeaving := readLog(tx, t.Id, 0, agent.MaxLog)
	for key := range tx.Scan(logs.Text(t.Id), logs.Text(t.Id).End()) {
		tx.Delete(key)
	}
	tx.Delete(logSizes.Text(t.Id))
	appendLog(tx, t.Id, homeLog)

	t.Home = home.Home
	if a := d.agents[t.Id]; a != nil {
		a.atHome = true
	}
	t.Home.Away = ""
	t.Home.Obstacle = ""
	t.Home.Left = nil
	if len(home.Code) > 0 { // a visitor has only the code of its next steps
		t.Code = home.Code
	}
	d.hear(tx, t, 0, sinceLeaving)
	saveLeg(tx, now, t.AgentLeg)
	d.changed(t.Id)
}

// rehome points an inherited leg that is bound for its first home at this dock, unless that site has other stations.
// A step that names that site was for its data or its devices, so it does not run here in its place.
func (d *Dock) rehome(r kv.Reader, t *trip) {
	first := agent.HomeOf(t.Id)
	inherited := first != d.site && t.Home != nil
	readyToRun := t.Outcome == nil && !t.awaitsOthers() && t.Home.GetSchedule() == nil
	if !inherited || !readyToRun || d.siteOf(t.Site) != d.siteOf(first) || len(d.stationsFor(r, t)) > 0 {
		return
	}
	t.Site = cmp.Or(t.step().Site, t.Base, d.site)
	if d.siteOf(t.Site) == d.siteOf(first) {
		t.fail(proto.AgentState_AGENT_STATE_LOST, siteRemoved(first, t))
	}
}
