package group

import (
	"github.com/baton/baton/internal/kv"
	"github.com/baton/baton/internal/names"
	"github.com/baton/baton/internal/proto"
)

const (
	// PageBytes is the cost at which a page takes no more blocks.
	PageBytes = 256 << 10
	// ReadWindow is how many pages of blocks a subscription may be sent before it gives credit.
	ReadWindow = 16
)

// Cost is about what a block takes in memory, and more than it takes in a frame.
func Cost(b *proto.GroupBlock) int { return len(b.Packed) + len(b.Sender) + 160 }

// Open checks that a reader is a member, and says where its read begins: never before what it may see.
func Open(r kv.Reader, c *proto.GroupCursor) (*proto.GroupStart, error) {
	if err := names.Check("group", c.Group); err != nil {
		return nil, err
	}
	g, err := find(r, c.Reader, c.Group, c.Incarnation)
	if err != nil {
		return nil, err
	}
	joined, err := g.joined(r, c.Reader)
	if err != nil {
		return nil, err
	}
	start := &proto.GroupStart{Incarnation: g.Incarnation, Next: c.Next, Last: g.Last}
	if c.Next == 0 {
		start.Next = g.Last + 1
	} else if !g.History {
		start.Next = max(c.Next, joined)
	}
	return start, nil
}

// Page returns blocks from the one that holds entry next, and whether it stopped because the page was full.
// It checks no rights.
func Page(r kv.Reader, incarnation, next uint64) (page []*proto.GroupBlock, full bool) {
	table, cost := blocks.Number(incarnation), 0
	for b := range kv.Records[proto.GroupBlock](r, table.Number(next), table.End()) {
		page = append(page, b)
		if cost += Cost(b); cost >= PageBytes {
			return page, true
		}
	}
	return page, false
}
