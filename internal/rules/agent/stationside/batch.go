package stationside

// This file runs batches. A member is dormant until shortly before there is a slot for it, and only then becomes a leg.
// So a batch of any size is accepted at once, and takes little memory here and at the workers.

import (
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
)

const (
	// maxAhead bounds the members of a batch that are under way, beyond those that this site has slots for.
	maxAhead = 1024
	// Besides a spare for each slot, a batch keeps as many members queued as have lately ended in about this time.
	// That covers the time for which their orders wait for the disk.
	paceInterval = 50 * time.Millisecond
)

// batch is one that has got past any agents that it comes after, and has not ended.
type batch struct {
	*trip
	state *proto.AgentBatchState
	// active are the members that are legs, and have not ended.
	active map[string]bool
	// travels is set if members may run at other sites, whose slots this dock does not know.
	travels bool
	// retryFrom is a number below which no member waits to be run again.
	retryFrom uint32

	// How many members have ended in the present interval and in the one before it, and when the present one began.
	recent, earlier int
	since           int64
}

// batch returns the open batch that has this id, or nil.
func (d *Dock) batch(id string) *batch {
	for _, b := range d.batches {
		if b.Id == id {
			return b
		}
	}
	return nil
}

// planBatch works out the members of a new batch, and stores their lines. It changes nothing if it fails.
func (d *Dock) planBatch(tx kv.Txn, now int64, t *trip) error {
	if len(d.batches) >= agent.MaxBatches {
		return d.tooManyBatches()
	}
	if t.plan.Batch.EverySite {
		if err := d.chooseSites(tx, now, t); err != nil {
			return err
		}
	}
	lines := t.lines(tx)
	if !t.plan.Batch.EverySite && len(lines) != int(t.plan.Batch.Count) {
		return fault.Invalid.Errorf("the batch says that it has %d lines, and has %d", t.plan.Batch.Count, len(lines))
	}
	sweepMembers(tx, now, t.Id, agent.MaxMembers) // a client's key may have given the same id to a batch that has just expired
	t.Home.Members = uint32(len(lines))
	saveLines(tx, t.Id, lines)
	return nil
}

func (d *Dock) tooManyBatches() error {
	return fault.Full.Errorf("%d batches are unfinished at %s, which is the limit; try again later", agent.MaxBatches, d.site)
}

// lines returns the line of each member of a batch, or its site.
func (t *trip) lines(r kv.Reader) (lines [][]byte) {
	for _, site := range t.Home.Sites {
		lines = append(lines, []byte(site))
	}
	return append(lines, agent.SplitLines(blob.Value(r, t.plan.Batch.GetLines()))...)
}

func (d *Dock) openBatch(r kv.Reader, t *trip, active map[string]bool) {
	elsewhere := func(step *proto.AgentStep) bool { return step.Site != "" && !d.isHere(step.Site) }
	if active == nil {
		active = map[string]bool{}
	}
	d.batches = append(d.batches, &batch{
		trip:    t,
		state:   loadBatchState(r, t.Id),
		active:  active,
		travels: len(t.Home.Sites) > 0 || len(d.siblings) > 0 || slices.ContainsFunc(t.plan.Steps, elsewhere),
	})
}

// closeBatch is for a batch that has ended. Members that were waiting to run again stay as they ended before.
func (d *Dock) closeBatch(tx kv.Txn, id string) {
	d.batches = slices.DeleteFunc(d.batches, func(b *batch) bool { return b.Id == id })
	state := loadBatchState(tx, id)
	for number, ended := range marked(tx, retries, id, 0) {
		tx.Delete(retries.Text(id).Number(uint64(number)))
		countMember(tx, state, id, number, ended)
	}
	state.Retries = 0
	saveBatchState(tx, id, state)
}

// unstarted returns how many members are dormant.
func (b *batch) unstarted() uint32 {
	ended := b.state.Ended
	return b.Home.Members - ended.Done - ended.Failures() - uint32(len(b.active))
}

// feed wakes as many members as a batch should have under way, and ends the batch once all have ended.
// One that is barred wakes no more, and ends once those under way have.
func (d *Dock) feed(tx kv.Txn, now int64, b *batch) {
	most := d.window(now, b)
	hasRoom := func() bool { return len(b.active) < most && b.unstarted() > 0 }
	var barred error
	if hasRoom() {
		barred = b.barred(tx, now)
	}
	woken := false
	for barred == nil && hasRoom() {
		// At a dock that is full, a batch still goes on one member at a time, since nothing else would wake it.
		if len(b.active) > 0 && d.room(len(b.plan.Steps)) != nil {
			break
		}
		number := b.next(tx)
		if number == 0 {
			tx.Fail(fault.Damaged.Errorf("the dock's record of the batch %s is damaged", b.Id))
			return
		}
		d.wake(tx, now, b, number)
		woken = true
	}
	if woken {
		saveBatchState(tx, b.Id, b.state)
	}
	if len(b.active) > 0 {
		return
	}
	if t := loadTrip(tx, b.Id); t != nil {
		t.Outcome = b.outcome()
		if barred != nil {
			t.fail(proto.AgentState_AGENT_STATE_FAILED, barred)
		}
		d.proceed(tx, now, t)
	}
}

// window returns how many members of a batch should be under way. It is at least 1.
func (d *Dock) window(now int64, b *batch) int {
	slots := 0
	for _, w := range d.workers {
		slots += int(w.offer.Slots)
	}
	ahead := maxAhead
	if !b.travels {
		ahead = min(ahead, 1+slots+b.earlier+b.recent)
	}
	if passed := time.Duration(now - b.since); passed < 0 || passed >= paceInterval {
		b.since = now
		b.earlier = b.recent
		b.recent = 0
	}
	window := slots + ahead + min(d.pauses.byBatch[b.Id], maxAhead) // those that pause leave their slots to others
	if limit := int64(b.plan.Batch.AtOnce); limit > 0 {
		return int(min(int64(window), limit))
	}
	return window
}

// next returns the number of the first dormant member, or 0 if there is none. Those that are to run again go first.
func (b *batch) next(r kv.Reader) uint32 {
	if b.state.Retries > 0 {
		for number := range marked(r, retries, b.Id, b.retryFrom) {
			b.retryFrom = number
			return number
		}
	}
	for b.state.Made < b.Home.Members {
		b.state.Made++
		if LoadLeg(r, agent.MemberID(b.Id, b.state.Made)) == nil { // or else it was cancelled ahead of its turn
			return b.state.Made
		}
	}
	return 0
}

// wake starts a dormant member. The caller saves the batch's state.
func (d *Dock) wake(tx kv.Txn, now int64, b *batch, number uint32) {
	id := agent.MemberID(b.Id, number)
	b.active[id] = true
	if leg := LoadLeg(tx, id); leg != nil {
		tx.Delete(retries.Text(b.Id).Number(uint64(number)))
		b.state.Retries--
		leg.Urgency = b.Urgency
		d.revive(tx, now, &trip{AgentLeg: leg, body: b.body, plan: b.plan})
		return
	}
	member := d.part(tx, now, b.trip, id)
	member.Base = baseOf(b.AgentLeg, number)
	d.launch(tx, now, member)
}

// isDormant reports whether a leg that has not ended is a member that waits for its turn.
func (d *Dock) isDormant(id string) bool {
	_, absent := d.absent[id]
	batch, _ := agent.Member(id)
	return batch != "" && !absent && d.agents[id] == nil
}

// summon makes a leg of a member that has not ended, if it is dormant, so that it can be cancelled.
func (d *Dock) summon(tx kv.Txn, now int64, id string) error {
	if !d.isDormant(id) {
		return nil
	}
	batch, number := agent.Member(id)
	b := d.batch(batch)
	if b == nil {
		return fault.Conflict.Errorf("the batch of %s has yet to start; cancel the whole of it, %s, or try again later", id, batch)
	}
	d.wake(tx, now, b, number)
	saveBatchState(tx, b.Id, b.state)
	return nil
}

// memberEnded counts a member. If its batch is still on its way from a dock that is leaving, inheritBatch does.
func (d *Dock) memberEnded(tx kv.Txn, leg *proto.AgentLeg) {
	batch, number := agent.Member(leg.Id)
	b := d.batch(batch)
	if b == nil {
		return
	}
	delete(b.active, leg.Id)
	b.recent++
	b.state.Bytes += weigh(tx, leg)
	countMember(tx, b.state, batch, number, leg.State)
	saveBatchState(tx, batch, b.state)
}

// outcome is that of a batch whose members have all ended.
func (b *batch) outcome() *proto.AgentOutcome {
	failures := b.state.Ended.Failures()
	if failures == 0 {
		return &proto.AgentOutcome{State: proto.AgentState_AGENT_STATE_DONE}
	}
	outcome := agent.Failure(proto.AgentState_AGENT_STATE_FAILED, fault.Failed.Errorf("%d of %d agents did not succeed", failures, b.Home.Members))
	outcome.ExitCode = 1
	return outcome
}
