package hubside

// This file tells a repeat from a different message under a used counter. That comes from a copy of a sender: a cloned
// machine, or an older client that goes on with the instance in a copied outbox.

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// firstDifferent returns the first counter of a batch whose entry holds another message, or 0.
// It compares with the group itself, so a batch that is no repeat costs nothing.
func (w *Writer) firstDifferent(s senderState, send *proto.GroupSend, last uint64) uint64 {
	g, err := find(w.tx, group.RefOf(send.Origin), 0)
	// There is nothing to compare if the group has been deleted or made again, or if the batch has been emptied.
	if err != nil || g.Id > s.Incarnation || send.Refusal != nil {
		return 0
	}
	for _, o := range s.outcomes(send.First, min(last, s.Last)) {
		if o.Refusal != nil {
			continue
		}
		messages := group.InSend(send).Skip(o.First - send.First)
		if seq := g.firstUnlike(w.tx, o.Seq, group.SeqOf(o, o.Last), messages); seq != 0 {
			return o.First + (seq - o.Seq)
		}
	}
	return 0
}

// firstUnlike compares the entries first to last with messages, and returns the first that differs, or 0.
// It passes over those that have been trimmed.
func (g storedGroup) firstUnlike(r kv.Reader, first, last uint64, messages group.Messages) uint64 {
	table := blocks.Number(g.Id)
	seq := first
	for b := range kv.Records[proto.GroupBlock](r, table.Number(first), table.End()) {
		if b.First > last {
			break
		}
		if b.First > seq {
			messages = messages.Skip(b.First - seq)
			seq = b.First
		}
		count := min(last, b.Last) + 1 - seq
		entries, _ := group.InBlock(b).Skip(seq - b.First).Split(count)
		if alike, differ := group.Compare(entries, messages); differ {
			return seq + alike
		}
		messages = messages.Skip(count)
		seq += count
	}
	return 0
}

// diverge answers a batch whose messages from a counter onwards are not those that the stream has. It takes none of them.
func (w *Writer) diverge(s senderState, send *proto.GroupSend, counter, last uint64) *proto.GroupSent {
	s.Diverged = true
	s.save(w.tx, w.stamp)
	sent := group.Diverged(send, counter)
	sent.Outcomes = s.outcomes(send.First, counter-1)
	if sent.Error != nil {
		w.report(send, group.InSend(send).Skip(counter-send.First), last+1-counter, fault.Decode(sent.Error))
	}
	return sent
}
