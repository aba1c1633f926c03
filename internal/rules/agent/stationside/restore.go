package stationside

import (
	"maps"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

// Hubs that have come from a backup know nothing of later moves, and would drop the next move of such a leg.
// So the docks and the hubs compare what they know. Each question and answer is a parcel, and so takes its
// turn behind any move that is still on its way.

// A dock that never heard that its move was committed sends it again, and restored hubs take it as new.
// So each dock remembers its visitors, for as long as it does results.
var (
	movesSeen   = kv.Table("agent/v") // id, hop → 1
	movesByTime = kv.Table("agent/w") // time, key in movesSeen → that key
)

// noteArrival records a visitor's move, and reports whether it is new.
func noteArrival(tx kv.Txn, now int64, leg *proto.AgentLeg) bool {
	key := movesSeen.Text(leg.Id).Number(uint64(leg.Hop))
	if tx.Get(key) != nil {
		return false
	}
	kv.SetNumber(tx, key, 1)
	tx.Set(movesByTime.Number(uint64(now)).Bytes(key), key)
	return true
}

// sweepArrivals forgets some old moves, and reports whether there may be more.
func sweepArrivals(tx kv.Txn, now int64) (more bool) {
	removed := 0
	horizon := uint64(max(0, now-int64(agent.Retention)))
	for byTime, key := range tx.Scan(movesByTime, movesByTime.Number(horizon)) {
		tx.Delete(key)
		tx.Delete(byTime)
		removed++
		if removed == sweepBatch {
			return true
		}
	}
	return false
}

func lostInRestore() *proto.AgentOutcome {
	return agent.Failure(proto.AgentState_AGENT_STATE_LOST,
		fault.Lost.Errorf("the agent changed sites after the backup that the hubs were restored from; check what it did, and run it again"))
}

// queryAll asks the hubs about each unfinished leg that is away from here, or has come from elsewhere.
func (d *Dock) queryAll(tx kv.Txn) {
	ids := slices.AppendSeq(slices.Collect(maps.Keys(d.absent)), maps.Keys(d.agents))
	slices.Sort(ids)
	for _, id := range ids {
		home := LoadLeg(tx, id).GetHome()
		query := &proto.AgentParcel_Query{Id: id, Away: home.GetAway() != "", Parcel: home.GetParcel()}
		if query.Away || agent.HomeOf(id) != d.site {
			d.post(tx, &proto.AgentParcel{Body: &proto.AgentParcel_Query_{Query: query}})
		}
	}
}

// giveUp ends a leg whose last move the hubs know nothing of, unless it has come home since this dock asked.
func (d *Dock) giveUp(tx kv.Txn, now int64, query *proto.AgentParcel_Query) {
	if LoadBody(tx, query.Id) == nil {
		return
	}
	t := loadTrip(tx, query.Id)
	if t == nil {
		return
	}
	// If it has come home, or has left again in another parcel, the answer is about a move that is over.
	if query.Away && (t.Home.GetAway() == "" || t.Home.Parcel != query.Parcel) {
		return
	}
	if t.Home.GetAgain() { // no other dock has it, which is all that a retry was waiting to hear
		d.resume(tx, now, t)
		return
	}
	if a := d.agents[t.Id]; a != nil {
		d.stop(a)
	}
	t.endVisit(proto.AgentState_AGENT_STATE_LOST, 0)
	t.Outcome = lostInRestore()
	d.proceed(tx, now, t)
}

// disown sends word home of a leg that the hubs expect here, if it has left. If its own move is still to
// be committed, that comes first, and the hubs drop this one.
func (d *Dock) disown(tx kv.Txn, expected *proto.AgentParcel_Query) {
	if LoadLeg(tx, expected.Id) != nil {
		return
	}
	lost := &proto.AgentLeg{Id: expected.Id, Hop: expected.Hop + 1, Outcome: lostInRestore()}
	d.post(tx, &proto.AgentParcel{Body: &proto.AgentParcel_Move_{Move: &proto.AgentParcel_Move{To: agent.HomeOf(expected.Id), Leg: lost}}})
}
