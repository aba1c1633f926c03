package stationside

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
)

const (
	// maxKept bounds the bytes of results and logs. Past it, the oldest go early.
	maxKept = 4 << 30

	logPiece   = 64 << 10
	sweepBatch = 256
)

var (
	bodies   = kv.Table("agent/b") // id → AgentBody
	legs     = kv.Table("agent/r") // id → AgentLeg
	logs     = kv.Table("agent/l") // id, offset of the piece's end → piece
	logSizes = kv.Table("agent/z") // id → number
	ended    = kv.Table("agent/e") // time, id → weight
	latest   = kv.Table("agent/n") // the same agents, newest first → owner
	kept     = kv.Table("agent/k") // the weight of the agents in ended
)

// LoadBody returns the body of a leg that has not ended, or nil.
func LoadBody(r kv.Reader, id string) *proto.AgentBody {
	return kv.Load[proto.AgentBody](r, bodies.Text(id))
}

// LoadLeg returns a dock's record of a leg, or nil.
func LoadLeg(r kv.Reader, id string) *proto.AgentLeg {
	return kv.Load[proto.AgentLeg](r, legs.Text(id))
}

// loadTrip returns a leg that has a body, which was checked when it came. If it returns nil, r has failed.
func loadTrip(r kv.Reader, id string) *trip {
	t := &trip{AgentLeg: LoadLeg(r, id), body: LoadBody(r, id), plan: new(proto.AgentPlan)}
	err := proto.Unmarshal(t.body.GetPlan().GetPayload(), t.plan)
	if err != nil || t.AgentLeg == nil || int(t.Step) >= len(t.plan.Steps) {
		r.Fail(fault.Damaged.Errorf("the dock's record of the agent %s is damaged", id))
		return nil
	}
	return t
}

func cloneIDs(leg *proto.AgentLeg) (ids []string) {
	for step := range leg.GetHome().GetClones() {
		ids = append(ids, agent.CloneID(leg.Id, step))
	}
	return ids
}

// stored reports whether blobs are all well formed and at hand.
func stored(r kv.Reader, blobs ...*proto.Blob) bool {
	if agent.CheckBlobs(blobs...) != nil {
		return false
	}
	missing := func(b *proto.Blob) bool { return !blob.Has(r, b) }
	return !slices.ContainsFunc(blobs, missing)
}

// saveLeg writes a leg. The blobs that a stored leg names are pinned.
func saveLeg(tx kv.Txn, now int64, leg *proto.AgentLeg) {
	agent.PinLeg(tx, leg)
	agent.UnpinLeg(tx, now, LoadLeg(tx, leg.Id))
	kv.Save(tx, legs.Text(leg.Id), leg)
}

func removeLeg(tx kv.Txn, now int64, id string) {
	agent.UnpinLeg(tx, now, LoadLeg(tx, id))
	tx.Delete(legs.Text(id))
	tx.Delete(bodies.Text(id))
	if kv.Number(tx, logSizes.Text(id)) > 0 {
		tx.Delete(logSizes.Text(id))
		for key := range tx.Scan(logs.Text(id), logs.Text(id).End()) {
			tx.Delete(key)
		}
	}
}

// shelve lists an agent that has ended, with about how many bytes it takes.
func shelve(tx kv.Txn, leg *proto.AgentLeg) {
	weight := kv.Number(tx, logSizes.Text(leg.Id))
	parts := []*proto.AgentLeg{leg}
	for _, id := range cloneIDs(leg) {
		parts = append(parts, LoadLeg(tx, id))
	}
	for _, part := range parts {
		weight += uint64(proto.Size(part)) + part.GetOutcome().GetOutput().GetSize() + part.GetOutcome().GetFiles().GetSize()
	}
	kv.SetNumber(tx, ended.Number(uint64(leg.Home.Ended)).Prefix(leg.Id), weight)
	// The time's bits are inverted, so that the newest comes first.
	tx.Set(latest.Number(^uint64(leg.Home.Ended)).Prefix(leg.Id), []byte(leg.Owner))
	kv.SetNumber(tx, kept, kv.Number(tx, kept)+weight)
}

// Sweep removes some old results and blobs, and reports whether there may be more.
func Sweep(tx kv.Txn, now int64) (more bool) {
	total := kv.Number(tx, kept)
	removed := 0
	for key := range tx.Scan(ended, ended.End()) {
		at := binary.BigEndian.Uint64(key[len(ended):])
		id := string(key[len(ended)+8:])
		tooOld := now-int64(at) > int64(agent.Retention)
		mustGo := tooOld || total > maxKept
		if removed == sweepBatch || !mustGo {
			break
		}
		for _, id := range append(cloneIDs(LoadLeg(tx, id)), id) {
			removeLeg(tx, now, id)
		}
		total -= kv.Number(tx, key)
		tx.Delete(key)
		tx.Delete(latest.Number(^at).Prefix(id))
		removed++
	}
	if removed > 0 {
		kv.SetNumber(tx, kept, total)
	}
	blob.Sweep(tx, now)
	moreArrivals := sweepArrivals(tx, now)
	return removed == sweepBatch || moreArrivals || blob.Due(tx, now)
}

// appendLog keeps the first MaxLog bytes of a log.
func appendLog(tx kv.Txn, id string, data []byte) {
	size := kv.Number(tx, logSizes.Text(id))
	fits := min(uint64(len(data)), agent.MaxLog-size)
	for piece := range slices.Chunk(data[:fits], logPiece) {
		size += uint64(len(piece))
		tx.Set(logs.Text(id).Number(size), piece)
		kv.SetNumber(tx, logSizes.Text(id), size)
	}
}

// readLog returns a log from an offset, up to the end of the piece that makes it enough.
func readLog(r kv.Reader, id string, offset uint64, enough int) (log []byte) {
	if offset >= kv.Number(r, logSizes.Text(id)) {
		return nil
	}
	for key, piece := range r.Scan(logs.Text(id).Number(offset+1), logs.Text(id).End()) {
		end := binary.BigEndian.Uint64(key[len(key)-8:])
		unread := int(min(end-offset, uint64(len(piece)))) // the first piece may start before the offset
		log = append(log, piece[len(piece)-unread:]...)
		if len(log) >= enough {
			break
		}
	}
	return log
}

// packLog returns a leg's whole log as a blob that can travel. If that cannot be stored, a line that says so goes instead.
func (d *Dock) packLog(tx kv.Txn, now int64, id string) *proto.Blob {
	log, err := blob.Keep(tx, now, readLog(tx, id, 0, agent.MaxLog))
	if err != nil {
		return blob.Pack(fmt.Appendf(nil, "baton: %s could not keep the log: %v\n", d.site, err))
	}
	return log
}
