package stationside

import (
	"cmp"
	"math"
	"slices"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

// outlook is when a live leg started, or is expected to. Position and start are 0 where they mean nothing.
type outlook struct {
	*live
	position uint32
	start    int64
}

// forecast returns the live legs: those that run, then those that wait for a slot in the order in which they are
// expected to start, and then the rest. It assumes that costs are as declared, and that nothing else arrives.
func (d *Dock) forecast(now int64) []outlook {
	var running, waiting, stuck []outlook
	for _, w := range d.workers {
		ranked := w.inTurn()
		frees := w.slotsFreeAt(now, ranked)
		for _, a := range ranked {
			if a.started {
				running = append(running, outlook{live: a})
			}
			if a.blocked {
				stuck = append(stuck, outlook{live: a})
			} else if !a.started {
				// It takes the slot that is free first. That slot's next free time is then put back in order.
				waiting = append(waiting, outlook{live: a, start: frees[0]})
				free := w.expectedEnd(a, frees[0])
				i, _ := slices.BinarySearch(frees[1:], free)
				copy(frees, frees[1:i+1])
				frees[i] = free
			}
		}
	}
	slices.SortStableFunc(waiting, func(a, b outlook) int { return cmp.Compare(a.start, b.start) })
	for i := range waiting {
		waiting[i].position = uint32(i + 1)
	}
	anyWorker := &worker{offer: new(proto.WorkerOffer)} // for the default order
	for _, a := range anyWorker.ranked(d.unplaced) {
		stuck = append(stuck, outlook{live: a})
	}
	for _, id := range d.pauses.ends.IDs() {
		stuck = append(stuck, outlook{live: d.agents[id]})
	}
	return slices.Concat(running, waiting, stuck)
}

// inTurn returns a worker's agents in the order in which it should start them, if owners go on taking turns.
func (w *worker) inTurn() []*live {
	ranked := w.ranked(w.agents)
	another := func(a *live) bool { return a.Owner != ranked[0].Owner }
	if !slices.ContainsFunc(ranked, another) {
		return ranked
	}
	var (
		order []*live
		queue agent.FairQueue
	)
	slots := map[string]int{}
	for _, a := range ranked {
		rank := a.Rank(w.offer)
		if a.started {
			slots[rank.Owner]++
		}
		if a.started || a.blocked {
			order = append(order, a)
		} else {
			queue.Put(a.id, rank)
		}
	}
	for queue.Len() > 0 {
		id, rank := queue.Take(slots)
		slots[rank.Owner]++
		order = append(order, w.agents[id])
	}
	return order
}

// slotsFreeAt returns when each of a worker's slots will be free of the agents that have started, soonest first.
func (w *worker) slotsFreeAt(now int64, agents []*live) []int64 {
	var frees []int64
	for _, a := range agents {
		if a.started {
			frees = append(frees, max(now, w.expectedEnd(a, a.since)))
		}
	}
	slots := int(w.offer.Slots)
	for len(frees) < slots {
		frees = append(frees, now)
	}
	slices.Sort(frees)
	// If the slots have been lowered, more may be running than there are slots. The first to end then free none.
	return frees[len(frees)-slots:]
}

// expectedEnd returns when an agent that starts at some time should end, at the worker's pace. It never overflows.
func (w *worker) expectedEnd(a *live, start int64) int64 {
	takes := float64(a.Cost) * w.pace()
	return start + int64(min(takes, float64(math.MaxInt64/2-start)))
}
