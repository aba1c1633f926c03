package stationside

// This file keeps the agents and batches that have ended, until they are too old or take too much room.

import (
	"encoding/binary"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
)

const (
	// maxKept bounds the bytes of results and logs. Past it, the oldest go early.
	maxKept = 4 << 30

	sweepBatch = 256
)

var (
	ended  = kv.Table("agent/e") // time, id → weight
	latest = kv.Table("agent/n") // the same agents, newest first → owner, and then perhaps a zero byte and the state
	kept   = kv.Table("agent/k") // the weight of the agents in ended
	doomed = kv.Table("agent/d") // a batch that has been removed → how many of its members are yet to be
)

func endedKey(at int64, id string) kv.Key { return ended.Number(uint64(at)).Prefix(id) }

// latestKey inverts the time's bits, so that the newest comes first.
func latestKey(at int64, id string) kv.Key { return latest.Number(^uint64(at)).Prefix(id) }

// weigh returns about how many bytes an agent that has ended takes, with its clones.
func weigh(r kv.Reader, leg *proto.AgentLeg) uint64 {
	weight := kv.Number(r, logSizes.Text(leg.Id))
	parts := []*proto.AgentLeg{leg}
	for _, id := range cloneIDs(leg) {
		parts = append(parts, LoadLeg(r, id))
	}
	for _, part := range parts {
		weight += uint64(proto.Size(part)) + part.GetOutcome().GetOutput().GetSize() + part.GetOutcome().GetFiles().GetSize()
	}
	return weight
}

// shelve lists an agent or a batch that has ended. Its body, which may be nil, is kept for Show and Retry.
func shelve(tx kv.Txn, leg *proto.AgentLeg, body *proto.AgentBody) {
	weight := weigh(tx, leg) + leg.Input.GetSize() + uint64(proto.Size(body))
	if leg.Home.Members > 0 {
		weight += loadBatchState(tx, leg.Id).Bytes
	}
	if body != nil {
		kv.Save(tx, pastBodies.Text(leg.Id), body)
	}
	kv.SetNumber(tx, endedKey(leg.Home.Ended, leg.Id), weight)
	tx.Set(latestKey(leg.Home.Ended, leg.Id), append([]byte(leg.Owner), 0, byte(leg.State)))
	kv.SetNumber(tx, kept, kv.Number(tx, kept)+weight)
}

// unshelve reverses shelve, for the agent that ended at some time.
func unshelve(tx kv.Txn, at int64, id string) {
	kv.SetNumber(tx, kept, kv.Number(tx, kept)-kv.Number(tx, endedKey(at, id)))
	tx.Delete(endedKey(at, id))
	tx.Delete(latestKey(at, id))
	tx.Delete(pastBodies.Text(id))
}

// Sweep removes some old results and blobs, and reports whether there may be more.
func Sweep(tx kv.Txn, now int64) (more bool) {
	removed := 0
	for key := range tx.Scan(ended, ended.End()) {
		at := int64(binary.BigEndian.Uint64(key[len(ended):]))
		id := string(key[len(ended)+8:])
		tooOld := now-at > int64(agent.Retention)
		mustGo := tooOld || kv.Number(tx, kept) > maxKept
		if removed == sweepBatch || !mustGo {
			break
		}
		if members := LoadLeg(tx, id).GetHome().GetMembers(); members > 0 { // they are too many for one transaction
			kv.SetNumber(tx, doomed.Prefix(id), uint64(members))
		}
		removeAgent(tx, now, id)
		unshelve(tx, at, id)
		removed++
	}
	for key := range tx.Scan(doomed, doomed.End()) {
		sweepMembers(tx, now, string(key[len(doomed):]), sweepBatch)
		more = true
		break
	}
	blob.Sweep(tx, now)
	moreArrivals := sweepArrivals(tx, now)
	return more || removed == sweepBatch || moreArrivals || blob.Due(tx, now)
}

// removeAgent removes an agent with its clones.
func removeAgent(tx kv.Txn, now int64, id string) {
	for _, id := range append(cloneIDs(LoadLeg(tx, id)), id) {
		removeLeg(tx, now, id)
	}
}

// sweepMembers removes up to so many of the members that are left of a batch that has been removed.
func sweepMembers(tx kv.Txn, now int64, batch string, most int) {
	left := uint32(kv.Number(tx, doomed.Prefix(batch)))
	for ; left > 0 && most > 0; most-- {
		removeAgent(tx, now, agent.MemberID(batch, left))
		left--
	}
	if left == 0 {
		tx.Delete(doomed.Prefix(batch))
		return
	}
	kv.SetNumber(tx, doomed.Prefix(batch), uint64(left))
}
