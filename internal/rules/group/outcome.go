package group

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// Diverged returns the answer to a batch that has a different message under a used counter, as when a sender has
// been copied. A sender that can move its messages to a new stream is told the counter; any other gets an error.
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
	alike, differ := Compare(InSend(a).Skip(counter-a.First), InSend(b).Skip(counter-b.First))
	if differ {
		return counter + alike
	}
	return 0
}

// SeqOf returns the number of the entry that a counter became. The outcome must cover that counter, and be no refusal.
func SeqOf(o *proto.GroupOutcome, counter uint64) uint64 { return o.Seq + (counter - o.First) }
