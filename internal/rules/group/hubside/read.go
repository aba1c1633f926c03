package hubside

import (
	"math"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// A station hands the same blocks to all of a group's readers, and stops each at its own departure. That is safe because
// a read begins inside one of the reader's stays, passes every entry from there, and is never told of a gap that
// hides its departure.

// view is a group as one reader may see it.
type view struct {
	storedGroup
	start *proto.GroupStart
	stay  *proto.GroupMember_Span // the one that holds the start
}

func open(r kv.Reader, c *proto.GroupCursor) (view, error) {
	g, err := findFor(r, c.Reader, group.RefOf(c), c.Incarnation)
	if err != nil {
		return view{}, err
	}
	start := &proto.GroupStart{Incarnation: g.Incarnation, Next: c.Next, First: g.First, Last: g.Last, Visible: g.Last}
	if c.Next == 0 {
		start.Next = g.Last + 1
	}
	m := g.member(r, c.Reader)
	stays := m.Spans
	if g.ref.BuiltIn() { // every reader has one stay, with no start and no end
		stays = []*proto.GroupMember_Span{{}}
	}
	if g.History && len(stays) > 0 { // its latest stay reaches back to the start
		stays = stays[len(stays)-1:]
	}
	// The read begins in the first stay that had not ended by the cursor.
	i := slices.IndexFunc(stays, func(s *proto.GroupMember_Span) bool { return s.Left == 0 || s.Left >= start.Next })
	if i < 0 {
		return view{}, g.outsider(c.Reader, m)
	}
	if !g.History {
		start.Next = max(start.Next, stays[i].Joined)
	}
	if left := stays[len(stays)-1].Left; left != 0 {
		start.Visible = left
	}
	return view{g, start, stays[i]}, nil
}

// Open says where a read begins: at the first entry from the cursor onwards that the reader may see.
func Open(r kv.Reader, c *proto.GroupCursor) (*proto.GroupStart, error) {
	v, err := open(r, c)
	return v.start, err
}

// Unprovided reports whether Open failed only because nobody has used that inbox, or "all", before.
func Unprovided(c *proto.GroupCursor, err error) bool {
	return group.RefOf(c).BuiltIn() && fault.CodeOf(err) == fault.NotFound
}

// Provide makes the group for which Unprovided is true.
func (w *Writer) Provide(c *proto.GroupCursor) {
	if _, err := Open(w.tx, c); Unprovided(c, err) {
		w.provide(group.RefOf(c))
	}
}

// Fetch returns a reader's next blocks, as far as the end of its stay.
func Fetch(r kv.Reader, c *proto.GroupCursor) ([]*proto.GroupBlock, error) {
	v, err := open(r, c)
	switch {
	case err != nil:
		return nil, err
	case v.start.Next != c.Next:
		return nil, fault.Denied.Errorf("%s may not read entry %d of %v; read again from there", c.Reader, c.Next, v.ref)
	case v.stay.Left == 0:
		page, _ := v.page(r, c.Next, math.MaxUint64)
		return page, nil
	}
	page, full := v.page(r, c.Next, v.stay.Left-1)
	if !full { // the reader's departure is made afresh, since that entry may have been trimmed
		left := departure(c.Reader)
		left.First = v.stay.Left
		left.Last = v.stay.Left
		left.Time = v.stay.LeftTime
		page = append(page, left)
	}
	return page, nil
}

// Page returns a station's next blocks, and whether it stopped because the page was full. It checks no rights.
// The error means that the incarnation has ended; one that this state has not reached yet merely has no blocks.
func Page(r kv.Reader, incarnation, next uint64) (page []*proto.GroupBlock, full bool, err error) {
	name := kv.Load[proto.GroupCursor](r, refs.Number(incarnation))
	if name == nil {
		if incarnation <= kv.Number(r, lastIncarnation) {
			err = fault.Conflict.Errorf("the group has ended")
		}
		return nil, false, err
	}
	g, err := find(r, group.RefOf(name), incarnation)
	if err == nil && isCopy(r, g.ref) {
		err = Readable(r, g.ref) // its entries may stay at its site from now on
	}
	if err == nil {
		page, full = g.page(r, next, math.MaxUint64)
	}
	return page, full, err
}

// page returns blocks from the one that holds entry next to the one that holds last, with a gap for those that were trimmed.
func (g storedGroup) page(r kv.Reader, next, last uint64) (page []*proto.GroupBlock, full bool) {
	if next < g.First && next <= last {
		page = append(page, &proto.GroupBlock{Kind: proto.GroupBlock_GAP, First: next, Last: min(g.First-1, last)})
		next = g.First
	}
	table := blocks.Number(g.Id)
	cost := 0
	for b := range kv.Records[proto.GroupBlock](r, table.Number(next), table.Number(min(last, g.Last)+1)) {
		if b.First < g.First { // part of the block has been trimmed
			b = group.Part(b, g.First, b.Last, group.InBlock(b).Skip(g.First-b.First))
		}
		page = append(page, b)
		cost += group.Cost(b)
		if cost >= group.PageBytes {
			return page, true
		}
	}
	return page, false
}
