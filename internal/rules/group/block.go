package group

import "github.com/baton/baton/internal/base/proto"

// MaxEntry bounds the numbers of entries that come from another log, so that counting on from them cannot overflow.
const MaxEntry = 1 << 62

// DecodeBlock returns a block that has come from another log, or nil unless it has one message for each of its entries.
func DecodeBlock(encoded []byte) *proto.GroupBlock {
	b := new(proto.GroupBlock)
	if proto.Unmarshal(encoded, b) != nil || b.First == 0 || b.First > b.Last || b.Last > MaxEntry {
		return nil
	}
	count, err := countMessages(b.Packed)
	if err != nil || count != b.Last-b.First+1 || uint64(len(b.Labels)) > count {
		return nil
	}
	return b
}
