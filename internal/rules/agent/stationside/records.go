package stationside

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
)

const logPiece = 64 << 10

var (
	bodies     = kv.Table("agent/b") // id → AgentBody
	pastBodies = kv.Table("agent/x") // the same, for the agents and batches in ended
	legs       = kv.Table("agent/r") // id → AgentLeg
	logs       = kv.Table("agent/l") // id, offset of the piece's end → piece
	logSizes   = kv.Table("agent/z") // id → number
)

// LoadBody returns the body of a leg that has not ended, or nil.
func LoadBody(r kv.Reader, id string) *proto.AgentBody {
	body := kv.Load[proto.AgentBody](r, bodies.Text(id))
	if body != nil && body.Plan == nil {
		batch, _ := agent.Member(id)
		return ownBody(r, batch)
	}
	return body
}

// ownBody returns the body of an agent or a batch, even if it has ended, or nil.
func ownBody(r kv.Reader, id string) *proto.AgentBody {
	if body := kv.Load[proto.AgentBody](r, bodies.Text(id)); body.GetPlan() != nil {
		return body
	}
	return kv.Load[proto.AgentBody](r, pastBodies.Text(id))
}

// signedBody returns the body that any leg has or had, or nil.
func signedBody(r kv.Reader, id string) *proto.AgentBody {
	if body := LoadBody(r, id); body != nil {
		return body
	}
	batch, _ := agent.Member(id)
	return ownBody(r, cmp.Or(batch, agent.Root(id)))
}

// saveBody writes the body of a leg at its home. A member's is left empty, since it is its batch's.
func saveBody(tx kv.Txn, t *trip) {
	if batch, _ := agent.Member(t.Id); batch != "" {
		tx.Set(bodies.Text(t.Id), nil)
		return
	}
	kv.Save(tx, bodies.Text(t.Id), t.body)
}

// LoadLeg returns a dock's record of a leg, or nil.
func LoadLeg(r kv.Reader, id string) *proto.AgentLeg {
	return kv.Load[proto.AgentLeg](r, legs.Text(id))
}

// loadTrip returns a leg that has a body, which was checked when it came. If it returns nil, r has failed.
func loadTrip(r kv.Reader, id string) *trip {
	t := &trip{AgentLeg: LoadLeg(r, id), body: LoadBody(r, id)}
	var err error
	t.plan, err = agent.PlanOf(t.body)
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
	leg := LoadLeg(tx, id)
	agent.UnpinLeg(tx, cmp.Or(leg.GetHome().GetEnded(), now), leg) // its code was last used when it ended
	tx.Delete(legs.Text(id))
	tx.Delete(bodies.Text(id))
	tx.Delete(pastBodies.Text(id))
	if leg.GetHome().GetMembers() > 0 {
		removeBatchRecords(tx, id)
	}
	if kv.Number(tx, logSizes.Text(id)) > 0 {
		tx.Delete(logSizes.Text(id))
		for key := range tx.Scan(logs.Text(id), logs.Text(id).End()) {
			tx.Delete(key)
		}
	}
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

// appendHomeLog adds to the log of a leg at its home, where clones share their agent's.
// A member's lines go to its batch's log too, each after the member's base or else its number.
func appendHomeLog(tx kv.Txn, id, base string, data []byte) {
	appendLog(tx, agent.Root(id), data)
	batch, number := agent.Member(id)
	if batch == "" {
		return
	}
	label := cmp.Or(base, strconv.Itoa(int(number)))
	var labelled []byte
	for line := range bytes.Lines(data) {
		if line = bytes.TrimSuffix(line, []byte("\n")); len(line) > 0 {
			labelled = fmt.Appendf(labelled, "[%s] %s\n", label, line)
		}
	}
	appendLog(tx, batch, labelled)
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
