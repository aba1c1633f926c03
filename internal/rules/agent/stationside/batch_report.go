package stationside

import (
	"iter"
	"slices"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

const (
	// resultBytes is about how much of a batch's results a follower gets at once.
	resultBytes = 256 << 10
	// notableMembers is how many of a batch's failures, and how many of its active members, Show describes.
	notableMembers = 100
)

// tally counts a batch's members. It also says why no worker can take one of them, if that is so.
func (d *Dock) tally(r kv.Reader, leg *proto.AgentLeg) (tally *proto.AgentTally, obstacle string) {
	tally = loadBatchState(r, leg.Id).Ended
	tally.Total = leg.Home.Members
	rest := tally.Total - tally.Done - tally.Failures()
	if leg.Outcome != nil {
		tally.Cancelled += rest
		return tally, ""
	}
	if b := d.batch(leg.Id); b != nil {
		for id := range b.active {
			running, why := d.standing(r, id)
			if running {
				tally.Running++
			}
			obstacle = max(obstacle, why) // any will do, so long as it is the same each time
		}
	}
	tally.Queued = rest - tally.Running
	return tally, obstacle
}

// standing reports whether an active member is running, and says why no worker can take it.
func (d *Dock) standing(r kv.Reader, id string) (running bool, obstacle string) {
	if a := d.agents[id]; a != nil {
		return a.started, d.obstacle(id)
	}
	leg := LoadLeg(r, id)
	if leg == nil {
		return false, ""
	}
	for _, clone := range cloneIDs(leg) {
		running = running || LoadLeg(r, clone).GetState() == proto.AgentState_AGENT_STATE_RUNNING
	}
	return running || leg.State == proto.AgentState_AGENT_STATE_RUNNING, d.anyObstacle(r, leg)
}

// results returns those of a batch's members from a number on, up to the first that has not ended.
func results(r kv.Reader, batch *proto.AgentLeg, from uint32) (list []*proto.AgentAnswer_Result) {
	size := 0
	for number := from; size < resultBytes; number++ {
		leg := memberLeg(r, batch, number)
		if leg.GetOutcome() == nil {
			break
		}
		result := &proto.AgentAnswer_Result{Site: leg.Base, Outcome: leg.Outcome, Attempts: leg.Attempts}
		if leg.Base == "" {
			result.Line = lineOf(r, batch.Id, number)
		}
		list = append(list, result)
		size += proto.Size(result)
	}
	return list
}

// activeNumbers returns those of a batch's active members, in order.
func (d *Dock) activeNumbers(batch string) (numbers []uint32) {
	if b := d.batch(batch); b != nil {
		for id := range b.active {
			_, number := agent.Member(id)
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}

// notable yields the members that tell most about a batch: the first to fail, and then the first that are under way.
// Of a batch at every site it yields all.
func (d *Dock) notable(r kv.Reader, batch *proto.AgentLeg) iter.Seq[*proto.AgentLeg] {
	var numbers []uint32
	switch {
	case len(batch.Home.GetSites()) > 0:
		numbers = slices.Collect(span(1, batch.Home.Members))
	case batch.Home.GetMembers() > 0:
		for number := range marked(r, failures, batch.Id, 0) {
			numbers = append(numbers, number)
			if len(numbers) == notableMembers {
				break
			}
		}
		active := d.activeNumbers(batch.Id)
		numbers = append(numbers, active[:min(len(active), notableMembers)]...)
	}
	return func(yield func(*proto.AgentLeg) bool) {
		for _, number := range numbers {
			if !yield(memberLeg(r, batch, number)) {
				return
			}
		}
	}
}

// span yields the numbers from first to last.
func span(first, last uint32) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for number := first; number <= last; number++ {
			if !yield(number) {
				return
			}
		}
	}
}
