package stationside

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

// pageLines is how many lines are stored under one key.
const pageLines = 64

// A member that has ended without success is in just one of failures and retries. Only in the first is it counted as ended.
var (
	batchStates = kv.Table("agent/t") // batch → AgentBatchState
	linePages   = kv.Table("agent/g") // batch, page → lines
	failures    = kv.Table("agent/f") // batch, member → the state in which it ended
	retries     = kv.Table("agent/a") // the same, for those that are to run again
)

func loadBatchState(r kv.Reader, id string) *proto.AgentBatchState {
	if state := kv.Load[proto.AgentBatchState](r, batchStates.Text(id)); state != nil {
		return state
	}
	return &proto.AgentBatchState{Ended: new(proto.AgentTally)}
}

func saveBatchState(tx kv.Txn, id string, state *proto.AgentBatchState) {
	kv.Save(tx, batchStates.Text(id), state)
}

// countMember records that a member has ended. The caller saves the state.
func countMember(tx kv.Txn, state *proto.AgentBatchState, batch string, number uint32, ended proto.AgentState) {
	*state.Ended.Count(ended)++
	if ended != proto.AgentState_AGENT_STATE_DONE {
		tx.Set(failures.Text(batch).Number(uint64(number)), []byte{byte(ended)})
	}
}

// markRetry reverses countMember for a member that is to run again. The caller saves the state.
func markRetry(tx kv.Txn, state *proto.AgentBatchState, batch string, number uint32, ended proto.AgentState) {
	*state.Ended.Count(ended)--
	state.Retries++
	tx.Delete(failures.Text(batch).Number(uint64(number)))
	tx.Set(retries.Text(batch).Number(uint64(number)), []byte{byte(ended)})
}

// marked yields the members of a batch that are in failures or in retries, from a number on, with how each ended.
func marked(r kv.Reader, table kv.Key, batch string, from uint32) iter.Seq2[uint32, proto.AgentState] {
	return func(yield func(uint32, proto.AgentState) bool) {
		for key, state := range r.Scan(table.Text(batch).Number(uint64(from)), table.Text(batch).End()) {
			number := binary.BigEndian.Uint64(key[len(key)-8:])
			if !yield(uint32(number), proto.AgentState(state[0])) {
				return
			}
		}
	}
}

// awaitsRetry reports whether a leg is a member that has ended, and is to run again.
func awaitsRetry(r kv.Reader, id string) bool {
	batch, number := agent.Member(id)
	return batch != "" && agent.Root(id) == id && r.Get(retries.Text(batch).Number(uint64(number))) != nil
}

func saveLines(tx kv.Txn, batch string, lines [][]byte) {
	var page uint64
	for some := range slices.Chunk(lines, pageLines) {
		tx.Set(linePages.Text(batch).Number(page), agent.PackLines(some))
		page++
	}
}

// lineOf returns a member's line, or its site. It is nil unless this is the member's home.
func lineOf(r kv.Reader, batch string, number uint32) []byte {
	page := agent.SplitLines(r.Get(linePages.Text(batch).Number(uint64(number-1) / pageLines)))
	if i := int(number-1) % pageLines; i < len(page) {
		return bytes.Clone(page[i])
	}
	return nil
}

// baseOf returns the site of a member of a batch at every site, or else "".
func baseOf(batch *proto.AgentLeg, number uint32) string {
	if len(batch.Home.Sites) == 0 {
		return ""
	}
	return batch.Home.Sites[number-1]
}

// memberLeg returns a member as its owner is to see it, even if it is dormant. It is nil if the batch is, or has no such member.
func memberLeg(r kv.Reader, batch *proto.AgentLeg, number uint32) *proto.AgentLeg {
	if number < 1 || number > batch.GetHome().GetMembers() {
		return nil
	}
	id := agent.MemberID(batch.Id, number)
	leg := LoadLeg(r, id)
	if leg != nil {
		if leg.Outcome != nil && leg.State != proto.AgentState_AGENT_STATE_DONE && awaitsRetry(r, id) {
			leg.State = proto.AgentState_AGENT_STATE_QUEUED
			leg.Outcome = nil
			leg.Home.Ended = 0
		}
		return leg
	}
	leg = &proto.AgentLeg{
		Id:       id,
		Owner:    batch.Owner,
		Name:     batch.Name,
		Arrived:  batch.Arrived,
		Urgency:  batch.Urgency,
		StepName: batch.StepName,
		Site:     batch.Site,
		Base:     baseOf(batch, number),
		Home:     &proto.AgentLeg_Home{Ended: batch.Home.Ended},
	}
	if leg.Base != "" {
		leg.Site = leg.Base
	}
	if batch.Outcome != nil { // the batch ended before this member's turn came
		leg.State = proto.AgentState_AGENT_STATE_CANCELLED
		leg.Outcome = &proto.AgentOutcome{State: leg.State, Error: batch.Outcome.Error}
	}
	return leg
}

func removeBatchRecords(tx kv.Txn, id string) {
	tx.Delete(batchStates.Text(id))
	for _, table := range []kv.Key{linePages, failures, retries} {
		for key := range tx.Scan(table.Text(id), table.Text(id).End()) {
			tx.Delete(key)
		}
	}
}

// inheritBatch makes the records of a batch afresh from its members, and returns those that have not ended.
func inheritBatch(tx kv.Txn, now int64, t *trip) (active map[string]bool) {
	saveLines(tx, t.Id, t.lines(tx))
	state := &proto.AgentBatchState{Ended: new(proto.AgentTally)}
	active = map[string]bool{}
	for number := uint32(1); number <= t.Home.Members; number++ {
		leg := LoadLeg(tx, agent.MemberID(t.Id, number))
		if leg == nil {
			continue
		}
		if state.Made == number-1 {
			state.Made = number
		}
		if leg.Outcome == nil || leg.Home == nil {
			active[leg.Id] = true
			continue
		}
		state.Bytes += weigh(tx, leg)
		countMember(tx, state, t.Id, number, leg.State)
		if leg.Home.Again { // it was waiting to run again when it was handed over
			markRetry(tx, state, t.Id, number, leg.State)
			leg.Home.Again = false
			saveLeg(tx, now, leg)
		}
	}
	saveBatchState(tx, t.Id, state)
	return active
}
