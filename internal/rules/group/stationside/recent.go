// Package stationside holds a station's rules for groups: its memory of recent entries. It does no I/O.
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
		t.blocks, t.Next = nil, b.Last+1
	}
	if b.First != t.Next {
		return
	}
	t.blocks, t.Next = append(t.blocks, b), b.Last+1
	r.arrivals = append(r.arrivals, arrival{t, b.First, group.Cost(b)})
	for r.cost += group.Cost(b); r.cost > r.Limit; r.arrivals = r.arrivals[1:] {
		oldest := r.arrivals[0]
		r.arrivals[0] = arrival{}
		r.cost -= oldest.cost
		if t := oldest.tail; len(t.blocks) > 0 && t.blocks[0].First == oldest.first {
			t.blocks[0] = nil
			if t.blocks = t.blocks[1:]; len(t.blocks) == 0 {
				t.blocks = nil
			}
		}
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
	for cost := 0; to < len(t.blocks) && cost < group.PageBytes; to++ {
		cost += group.Cost(t.blocks[to])
	}
	return slices.Clone(t.blocks[from:to])
}
