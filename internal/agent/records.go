package agent

import (
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	"github.com/baton/baton/internal/blob"
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/kv"
	"github.com/baton/baton/internal/proto"
)

const (
	// Retention is how long a result and its log are kept, and a module after its last use.
	Retention = 24 * time.Hour
	// maxKept bounds the bytes of results and logs. Past it, the oldest go early.
	maxKept = 4 << 30

	logPiece   = 64 << 10
	sweepBatch = 256
)

var (
	bodies  = kv.Table("agent/b") // id → AgentBody
	records = kv.Table("agent/r") // id → AgentRecord
	logs    = kv.Table("agent/l") // id, offset of the piece's end → piece
	ended   = kv.Table("agent/e") // time, id → nothing
	kept    = kv.Table("agent/k") // the weight of the agents in ended
)

// LoadBody returns the body of an agent that has not ended, or nil.
func LoadBody(r kv.Reader, id string) *proto.AgentBody {
	return kv.Load[proto.AgentBody](r, bodies.Text(id))
}

// storedPlan returns the plan in a body that was checked when it was accepted. If it returns nil, r has failed.
func storedPlan(r kv.Reader, body *proto.AgentBody) *proto.AgentPlan {
	plan := new(proto.AgentPlan)
	if err := proto.Unmarshal(body.GetPlan().GetPayload(), plan); err != nil || len(plan.Steps) == 0 {
		r.Fail(fault.Damaged.Errorf("the plan of the dock's agent number %d is damaged", body.GetNumber()))
		return nil
	}
	return plan
}

func loadRecord(r kv.Reader, id string) *proto.AgentRecord {
	return kv.Load[proto.AgentRecord](r, records.Text(id))
}

func changeRecord(tx kv.Txn, id string, change func(*proto.AgentRecord)) *proto.AgentRecord {
	record := loadRecord(tx, id)
	if record == nil {
		tx.Fail(fault.Damaged.Errorf("the record of the agent %s is missing", id))
		return new(proto.AgentRecord)
	}
	change(record)
	kv.Save(tx, records.Text(id), record)
	return record
}

// conclude records an agent's final state.
func conclude(tx kv.Txn, now int64, id string, outcome *proto.AgentOutcome) {
	plan := storedPlan(tx, LoadBody(tx, id))
	if plan == nil {
		return
	}
	blob.Pin(tx, outcome.Output)
	blob.Unpin(tx, plan.Steps[0].Module, now+int64(Retention))
	blob.Unpin(tx, plan.Input, now)
	tx.Delete(bodies.Text(id))
	record := changeRecord(tx, id, func(r *proto.AgentRecord) { r.State, r.Outcome = outcome.State, outcome })
	tx.Set(ended.Number(uint64(now)).Prefix(id), nil)
	kv.SetNumber(tx, kept, kv.Number(tx, kept)+weight(record))
}

// weight is about how many bytes an ended agent takes.
func weight(r *proto.AgentRecord) uint64 { return 256 + r.LogSize + r.Outcome.GetOutput().GetSize() }

// Sweep removes some old results and blobs, and reports whether there may be more.
func Sweep(tx kv.Txn, now int64) (more bool) {
	total, removed := kv.Number(tx, kept), 0
	for key := range tx.Scan(ended, ended.End()) {
		at, id := int64(binary.BigEndian.Uint64(key[len(ended):])), string(key[len(ended)+8:])
		if removed == sweepBatch || (now-at <= int64(Retention) && total <= maxKept) {
			break
		}
		if record := loadRecord(tx, id); record != nil {
			total -= weight(record)
			clearLog(tx, id, record)
			blob.Unpin(tx, record.Outcome.GetOutput(), now)
		}
		tx.Delete(records.Text(id))
		tx.Delete(key)
		removed++
	}
	if removed > 0 {
		kv.SetNumber(tx, kept, total)
	}
	blob.Sweep(tx, now)
	return removed == sweepBatch || blob.Due(tx, now)
}

func appendLog(tx kv.Txn, id string, r *proto.AgentRecord, data []byte) {
	for data = data[:min(uint64(len(data)), MaxLog-r.LogSize)]; len(data) > 0; {
		n := min(len(data), logPiece)
		r.LogSize += uint64(n)
		tx.Set(logs.Text(id).Number(r.LogSize), data[:n])
		data = data[n:]
	}
}

func clearLog(tx kv.Txn, id string, r *proto.AgentRecord) {
	if r.LogSize == 0 {
		return
	}
	for key := range tx.Scan(logs.Text(id), logs.Text(id).End()) {
		tx.Delete(key)
	}
	r.LogSize = 0
}

// readLog returns a piece or so of the log, from offset.
func readLog(r kv.Reader, id string, offset uint64) (log []byte) {
	for key, piece := range r.Scan(logs.Text(id).Number(offset+1), logs.Text(id).End()) {
		unread := binary.BigEndian.Uint64(key[len(key)-8:]) - offset
		if log = append(log, piece[len(piece)-int(min(unread, uint64(len(piece)))):]...); len(log) >= logPiece {
			break
		}
	}
	return log
}

// News returns what a follower has yet to hear of an agent.
func (d *Dock) News(r kv.Reader, caller *proto.Identity, f *proto.AgentFrame_Follow) (*proto.AgentFrame_News, error) {
	id := f.Attempt.GetId()
	record, err := d.find(r, caller, id)
	if err != nil {
		return nil, err
	}
	news := &proto.AgentFrame_News{Attempt: max(record.Attempts, 1), Obstacle: d.obstacle(id)}
	offset := f.LogOffset
	if news.Attempt != f.Attempt.GetNumber() {
		offset = 0
	}
	if offset < record.LogSize {
		news.Log = readLog(r, id, offset)
	}
	if offset+uint64(len(news.Log)) >= record.LogSize {
		news.Outcome = record.Outcome
	}
	return news, nil
}

// obstacle says why no worker can take an agent, or is empty.
func (d *Dock) obstacle(id string) string {
	switch a := d.unplaced[id]; {
	case a == nil:
		return ""
	case len(d.workers) == 0:
		return fmt.Sprintf("no worker is connected to %s; start one with `baton worker`", d.site)
	default:
		return fmt.Sprintf("no worker at %s suits it; start one with --label %s", d.site, strings.Join(a.labels, " --label "))
	}
}
