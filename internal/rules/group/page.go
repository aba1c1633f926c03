package group

import (
	"github.com/baton/baton/internal/base/proto"
)

const (
	// PageBytes is the cost at which a page takes no more blocks.
	PageBytes = 256 << 10
	// ReadWindow is how many pages a subscription may be sent before it gives credit.
	ReadWindow = 16
)

// A reader's progress through an inbox is noted in the log each time that it has passed NoteCount entries or NoteBytes.
// Noting each message would double the work, and a sender's share of an inbox is far larger than what goes unnoted.
const (
	NoteCount = 1000
	NoteBytes = PageBytes
)

// Cost is about what a block takes in memory, and more than it takes in a frame.
func Cost(b *proto.GroupBlock) int {
	return InBlock(b).Cost() + len(b.Sender) + len(b.Realm) + len(b.Group) + len(b.Reason) + 224
}

// ChangesMembers reports whether a block says that its sender has joined or left.
func ChangesMembers(b *proto.GroupBlock) bool {
	return b.Kind == proto.GroupBlock_JOINED || b.Kind == proto.GroupBlock_LEFT
}

// UntilDeparture cuts blocks off after the one by which reader left, and reports whether there is one.
func UntilDeparture(blocks []*proto.GroupBlock, reader string) ([]*proto.GroupBlock, bool) {
	for i, b := range blocks {
		if b.Kind == proto.GroupBlock_LEFT && b.Sender == reader {
			return blocks[:i+1], true
		}
	}
	return blocks, false
}
