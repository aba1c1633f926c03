package agent

import (
	"cmp"
	"container/heap"
	"maps"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
)

const (
	// MaxSlots is the most slots that a worker may have.
	MaxSlots = 1000
	// maxAgeing keeps a rank within 64 bits.
	maxAgeing = 10_000 * time.Hour
	// assumedCost stands for a cost that was not declared.
	assumedCost = time.Second
	// maxCost keeps the sum of a worker's costs within 64 bits, once they are in milliseconds.
	maxCost = 10_000 * time.Hour
)

// ParseRule returns the rule that users call name.
func ParseRule(name string) (proto.QueueRule, error) {
	if rule, ok := proto.QueueRule_value["QUEUE_RULE_"+strings.ToUpper(name)]; ok {
		return proto.QueueRule(rule), nil
	}
	return 0, fault.Usage.Errorf("%q is not a rule; use fifo, shortest or priority", name)
}

// CheckOffer returns an error unless a worker could be as o says.
func CheckOffer(o *proto.WorkerOffer) error {
	switch {
	case o.Slots < o.MinSlots || o.Slots > o.MaxSlots || o.MinSlots < 1 || o.MaxSlots > MaxSlots:
		return fault.Usage.Errorf("a worker needs from 1 to %d slots; give a number, or a range such as 2-8", MaxSlots)
	case o.Ageing < 0 || o.Ageing > int64(maxAgeing):
		return fault.Usage.Errorf("the ageing interval must be from 0, for none, to %v", maxAgeing)
	case len(o.Address) > 2*names.MaxBytes:
		return fault.Usage.Errorf("the worker's address is too long; check --advertise")
	}
	return cmp.Or(checkNames("label", o.Labels), checkNames("service", o.Services), checkNames("directory", o.Dirs))
}

// Ticket is all that decides an agent's place in a queue.
type Ticket struct {
	Owner   string
	Urgency uint32
	Cost    time.Duration
	Arrived int64
}

// NewTicket returns the ticket of a leg at its present step.
func NewTicket(leg *proto.AgentLeg, step *proto.AgentStep) Ticket {
	cost := min(cmp.Or(time.Duration(step.Cost), assumedCost), maxCost)
	return Ticket{Owner: leg.Owner, Urgency: leg.Urgency, Cost: cost, Arrived: leg.Arrived}
}

// Rank is a place in a queue. The lowest runs first.
type Rank struct {
	Key, Arrived int64
	// Owner and Urgency are for a FairQueue. They are set under the priority rule alone.
	Owner   string
	Urgency uint32
}

// Rank returns the ticket's place at a worker.
//
// Under the priority rule, priority = urgency + waited/ageing - size penalty, and the penalty is a point for each
// doubling of the cost from one second. All agents age at one rate, so their order is that of their arrivals,
// each moved earlier by an ageing interval per point. That never changes, and nothing is rescanned.
func (t Ticket) Rank(at *proto.WorkerOffer) Rank {
	sizePenalty := bits.Len64(uint64(t.Cost / (2 * time.Second)))
	points := int64(t.Urgency) - int64(sizePenalty)
	switch {
	case at.GetRule() == proto.QueueRule_QUEUE_RULE_FIFO:
		return Rank{Arrived: t.Arrived}
	case at.GetRule() == proto.QueueRule_QUEUE_RULE_SHORTEST:
		return Rank{Key: int64(t.Cost), Arrived: t.Arrived}
	case at.GetAgeing() == 0:
		return Rank{Key: -points, Arrived: t.Arrived, Owner: t.Owner, Urgency: t.Urgency}
	default:
		return Rank{Key: t.Arrived - points*at.Ageing, Arrived: t.Arrived, Owner: t.Owner, Urgency: t.Urgency}
	}
}

// Compare returns a negative number if r runs before other, and a positive one if it runs after.
func (r Rank) Compare(other Rank) int {
	return cmp.Or(cmp.Compare(r.Key, other.Key), cmp.Compare(r.Arrived, other.Arrived))
}

// Queue is a heap of ids by rank. Each change takes O(log n). The zero value is empty.
type Queue struct{ heap ranked }

// Len returns how many ids wait.
func (q *Queue) Len() int { return len(q.heap.items) }

// Put adds an id, or changes its rank.
func (q *Queue) Put(id string, rank Rank) {
	if q.heap.byID == nil {
		q.heap.byID = map[string]*item{}
	}
	if it := q.heap.byID[id]; it != nil {
		it.rank = rank
		heap.Fix(&q.heap, it.index)
		return
	}
	heap.Push(&q.heap, &item{id: id, rank: rank})
}

// Has reports whether the id waits.
func (q *Queue) Has(id string) bool { return q.heap.byID[id] != nil }

// IDs returns the ids that wait, sorted as text.
func (q *Queue) IDs() []string { return slices.Sorted(maps.Keys(q.heap.byID)) }

// First returns the id that is next, and its rank. The queue must not be empty.
func (q *Queue) First() (string, Rank) { return q.heap.items[0].id, q.heap.items[0].rank }

// Take removes and returns the id that is next. The queue must not be empty.
func (q *Queue) Take() string { return heap.Pop(&q.heap).(*item).id }

// Remove reports whether the id was waiting.
func (q *Queue) Remove(id string) bool {
	it := q.heap.byID[id]
	if it != nil {
		heap.Remove(&q.heap, it.index)
	}
	return it != nil
}

type item struct {
	id    string
	rank  Rank
	index int
}

func (it *item) before(other *item) bool {
	if order := it.rank.Compare(other.rank); order != 0 {
		return order < 0
	}
	return it.id < other.id // they have different homes
}

// ranked implements heap.Interface.
type ranked struct {
	items []*item
	byID  map[string]*item
}

func (h *ranked) Len() int { return len(h.items) }

func (h *ranked) Less(i, j int) bool { return h.items[i].before(h.items[j]) }

func (h *ranked) Swap(i, j int) {
	h.items[i], h.items[j] = h.items[j], h.items[i]
	h.items[i].index = i
	h.items[j].index = j
}

func (h *ranked) Push(x any) {
	it := x.(*item)
	it.index = len(h.items)
	h.items = append(h.items, it)
	h.byID[it.id] = it
}

func (h *ranked) Pop() any {
	last := len(h.items) - 1
	it := h.items[last]
	h.items[last] = nil
	h.items = h.items[:last]
	delete(h.byID, it.id)
	return it
}
