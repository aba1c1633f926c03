// Package stationside holds a station's rules for groups: its spool, and its memory of recent entries, from which it
// serves readers without asking a hub. It writes only the keys under "spool/", through the transaction that it is
// given, and does no I/O.
package stationside

import (
	"cmp"
	"slices"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// Recent is a station's memory of the newest blocks of the groups that it watches.
// All of them share one bound, and the block that came first goes first.
type Recent struct {
	// Limit bounds the cost of the blocks.
	Limit int

	cost     int
	arrivals []arrival
}

// arrival says where a block went, so that blocks can be dropped in the order in which they came.
type arrival struct {
	tail  *Tail
	first uint64
	cost  int
}

// Tail is one group's part of a Recent: blocks with no hole, that end just before Next.
type Tail struct {
	Next   uint64
	blocks []*proto.GroupBlock
}

// Add appends a block to a tail, unless it is not the next one. A gap empties the tail: only the hubs can tell
// a reader of one, since it may hide that reader's departure.
func (r *Recent) Add(t *Tail, b *proto.GroupBlock) {
	if b.Kind == proto.GroupBlock_GAP && b.Last >= t.Next {
		t.blocks = nil
		t.Next = b.Last + 1
	}
	if b.First != t.Next {
		return
	}
	t.blocks = append(t.blocks, b)
	t.Next = b.Last + 1
	r.arrivals = append(r.arrivals, arrival{t, b.First, group.Cost(b)})
	r.cost += group.Cost(b)
	for r.cost > r.Limit {
		r.dropOldest()
	}
}

// dropOldest forgets the block that came first. Its tail may have been emptied since, and no longer have it.
func (r *Recent) dropOldest() {
	oldest := r.arrivals[0]
	r.arrivals[0] = arrival{}
	r.arrivals = r.arrivals[1:]
	r.cost -= oldest.cost

	t := oldest.tail
	if len(t.blocks) == 0 || t.blocks[0].First != oldest.first {
		return
	}
	t.blocks[0] = nil
	t.blocks = t.blocks[1:]
	if len(t.blocks) == 0 {
		t.blocks = nil // which frees the array
	}
}

// Release frees a tail that will not be used again.
func (t *Tail) Release() { t.blocks = nil }

// Page returns blocks from the one that holds entry next, or none if that one is not here.
func (t *Tail) Page(next uint64) []*proto.GroupBlock {
	if len(t.blocks) == 0 || next < t.blocks[0].First {
		return nil
	}
	from, _ := slices.BinarySearchFunc(t.blocks, next, func(b *proto.GroupBlock, seq uint64) int { return cmp.Compare(b.Last, seq) })
	to := from
	cost := 0
	for to < len(t.blocks) && cost < group.PageBytes {
		cost += group.Cost(t.blocks[to])
		to++
	}
	return slices.Clone(t.blocks[from:to])
}
