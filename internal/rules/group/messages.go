package group

import (
	"bytes"

	"github.com/baton/baton/internal/base/proto"
)

// Messages is a run of neighbouring messages, in a batch or in a block. It shares its memory with that.
type Messages struct {
	Packed []byte
	// Each of these is empty, or has an item for each message. Times are a batch's Later, or a block's Waited.
	Labels []*proto.GroupLabel
	Times  []uint64
}

// InSend returns the messages of a batch.
func InSend(s *proto.GroupSend) Messages { return Messages{s.Packed, s.Labels, s.Later} }

// InBlock returns the messages of a block.
func InBlock(b *proto.GroupBlock) Messages { return Messages{b.Packed, b.Labels, b.Waited} }

// Part returns a block like b that has only the entries first to last, which are m.
func Part(b *proto.GroupBlock, first, last uint64, m Messages) *proto.GroupBlock {
	return &proto.GroupBlock{
		First: first, Last: last, Packed: m.Packed, Labels: m.Labels, Waited: m.Times,
		Kind: b.Kind, Sender: b.Sender, Time: b.Time, Realm: b.Realm, Group: b.Group, Reason: b.Reason,
	}
}

// Split returns the first n messages, and the rest.
func (m Messages) Split(n uint64) (head, rest Messages) {
	rest.Packed = Skip(m.Packed, n)
	end := len(m.Packed) - len(rest.Packed)
	head.Packed = m.Packed[:end:end]
	head.Labels, rest.Labels = cut(m.Labels, n)
	head.Times, rest.Times = cut(m.Times, n)
	return head, rest
}

func cut[T any](list []T, n uint64) (head, rest []T) {
	n = min(n, uint64(len(list)))
	return list[:n:n], list[n:]
}

// Skip returns the messages without the first n.
func (m Messages) Skip(n uint64) Messages {
	_, rest := m.Split(n)
	return rest
}

// Label returns that of the message which has i before it, or nil.
func (m Messages) Label(i uint64) *proto.GroupLabel {
	if i < uint64(len(m.Labels)) {
		return m.Labels[i]
	}
	return nil
}

// Size is what the messages count as, in every bound on bytes: their data with its lengths, their topics and their properties.
func (m Messages) Size() int {
	size := len(m.Packed)
	for _, l := range m.Labels {
		size += LabelSize(l)
	}
	return size
}

// Cost is about what the messages take in memory.
func (m Messages) Cost() int {
	cost := m.Size() + 8*len(m.Times)
	for _, l := range m.Labels {
		cost += 176 + 8*len(l.GetPicks())
	}
	return cost
}

// Compare returns how many messages a and b have in common from their start, and whether both go on with different ones.
// It leaves out their times, which change on the way.
func Compare(a, b Messages) (alike uint64, differ bool) {
	for ; len(a.Packed) > 0 && len(b.Packed) > 0; alike++ {
		var dataA, dataB []byte
		dataA, a.Packed, _ = Unpack(a.Packed)
		dataB, b.Packed, _ = Unpack(b.Packed)
		if !bytes.Equal(dataA, dataB) || !sameLabel(a.Label(alike), b.Label(alike)) {
			return alike, true
		}
	}
	return alike, false
}

func sameLabel(a, b *proto.GroupLabel) bool {
	return a.GetTopic() == b.GetTopic() && a.GetRetain() == b.GetRetain() && bytes.Equal(a.GetProperties(), b.GetProperties())
}
