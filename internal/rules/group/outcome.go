package group

import (
	"bytes"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// Diverged returns the answer to a batch that has a different message under a used counter.
func Diverged(send *proto.GroupSend, counter uint64) *proto.GroupSent {
	if send.Movable {
		return &proto.GroupSent{Ticket: send.Ticket, Diverged: counter}
	}
	err := fault.Conflict.Errorf("a copy of this sender, or of its state directory, has sent another message in this one's place; send it again")
	return &proto.GroupSent{Ticket: send.Ticket, Error: fault.Encode(err)}
}

// FirstDifference returns the first counter under which two batches of one stream have different messages, or 0.
func FirstDifference(a, b *proto.GroupSend) uint64 {
	counter := max(a.First, b.First)
	restA, restB := Skip(a.Packed, counter-a.First), Skip(b.Packed, counter-b.First)
	for ; len(restA) > 0 && len(restB) > 0; counter++ {
		var fromA, fromB []byte
		fromA, restA, _ = Unpack(restA)
		fromB, restB, _ = Unpack(restB)
		if !bytes.Equal(fromA, fromB) {
			return counter
		}
	}
	return 0
}

// SeqOf returns the number of a counter in an outcome that is no refusal.
func SeqOf(o *proto.GroupOutcome, counter uint64) uint64 { return o.Seq + (counter - o.First) }
