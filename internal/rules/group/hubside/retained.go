package hubside

// A group keeps a copy of the newest retained message of each topic, apart from its entries, so trimming leaves it be.
// Both the copy and a short description of it are under the topic, and each new one overwrites the last. So what
// a reader must look through does not grow with the history.

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

var (
	retainedIndex    = kv.Table("group/ri") // id, topic → GroupRetained
	retainedBlocks   = kv.Table("group/rb") // id, topic → GroupBlock, with one entry
	retainedByExpiry = kv.Table("group/rx") // id, time, entry → topic
)

// retainedOf describes a topic's retained message, even if it has expired. It returns nil if there is none.
func (g storedGroup) retainedOf(r kv.Reader, topic string) *proto.GroupRetained {
	return kv.Load[proto.GroupRetained](r, retainedIndex.Number(g.Id).Text(topic))
}

// retainedSeq returns the entry that a reader would be given for a topic, or 0.
func (g storedGroup) retainedSeq(r kv.Reader, topic string, now int64) uint64 {
	kept := g.retainedOf(r, topic)
	if group.Expired(kept.GetExpires(), now) {
		return 0
	}
	return kept.GetSeq()
}

func (g storedGroup) expiryKey(kept *proto.GroupRetained) kv.Key {
	return retainedByExpiry.Number(g.Id).Number(uint64(kept.Expires)).Number(kept.Seq)
}

// clears reports whether one message that is to be retained has no data.
func clears(message group.Messages) bool {
	data, _, _ := group.Unpack(message.Packed)
	return len(data) == 0
}

// retainedRoom is how many more topics, and bytes, a group may retain.
type retainedRoom struct {
	topics, bytes int64
	// estimated says that messages have been counted against it, each as if its topic were new.
	estimated bool
}

func (g storedGroup) retainedRoom() retainedRoom {
	return retainedRoom{topics: group.MaxRetained - int64(g.Retained), bytes: group.MaxRetainedBytes - int64(g.RetainedBytes)}
}

// take counts one message against the room, if it is to be retained, or refuses it. After the first, it errs towards refusing.
func (room *retainedRoom) take(r kv.Reader, g storedGroup, message group.Messages) error {
	label := message.Label(0)
	if !label.GetRetain() || clears(message) {
		return nil
	}
	left := retainedRoom{topics: room.topics - 1, bytes: room.bytes - int64(message.Size()), estimated: true}
	if !room.estimated {
		if old := g.retainedOf(r, label.Topic); old != nil {
			left.topics++
			left.bytes += int64(old.Bytes)
		}
	}
	switch {
	case left.topics < 0:
		return fault.Full.Errorf("%v retains %d topics, which is the limit; clear some, each with an empty retained message", g.ref, group.MaxRetained)
	case left.bytes < 0:
		return fault.Full.Errorf("the retained messages of %v would pass %d MiB, which is the limit; clear some, each with an empty retained message",
			g.ref, group.MaxRetainedBytes>>20)
	}
	*room = left
	return nil
}

// keepRetained follows an append. Each message of the block that is to be retained replaces its topic's last.
func (w *Writer) keepRetained(g storedGroup, b *proto.GroupBlock) {
	changed := false
	rest := group.InBlock(b)
	for i, label := range b.Labels {
		var message group.Messages
		message, rest = rest.Split(1)
		if !label.GetRetain() {
			continue
		}
		changed = true
		if clears(message) {
			w.dropRetained(g, label.Topic)
			continue
		}
		seq := b.First + uint64(i)
		w.replaceRetained(g, label, group.Part(b, seq, seq, message))
	}
	if changed {
		w.scheduleBy(g, g.RetainedDue)
		kv.Save(w.tx, recordKey(g.ref), g.GroupRecord)
	}
}

// replaceRetained stores a block of one message as its topic's. The caller saves g.
func (w *Writer) replaceRetained(g storedGroup, label *proto.GroupLabel, b *proto.GroupBlock) {
	w.uncount(g, label.Topic)
	kept := &proto.GroupRetained{Seq: b.First, Bytes: uint64(group.InBlock(b).Size()), Expires: label.Expires}
	kv.Save(w.tx, retainedIndex.Number(g.Id).Text(label.Topic), kept)
	kv.Save(w.tx, retainedBlocks.Number(g.Id).Text(label.Topic), b)
	g.Retained++
	g.RetainedBytes += kept.Bytes
	if kept.Expires != 0 {
		w.tx.Set(g.expiryKey(kept), []byte(label.Topic))
		g.RetainedDue = sooner(g.RetainedDue, kept.Expires)
	}
}

// uncount takes a topic's retained message out of the totals and the expiries, and reports whether it has one. The caller saves g.
func (w *Writer) uncount(g storedGroup, topic string) bool {
	old := g.retainedOf(w.tx, topic)
	if old == nil {
		return false
	}
	g.Retained--
	g.RetainedBytes -= old.Bytes
	if old.Expires != 0 {
		w.tx.Delete(g.expiryKey(old))
	}
	return true
}

// dropRetained clears a topic. The caller saves g.
func (w *Writer) dropRetained(g storedGroup, topic string) {
	if w.uncount(g, topic) {
		w.tx.Delete(retainedIndex.Number(g.Id).Text(topic))
		w.tx.Delete(retainedBlocks.Number(g.Id).Text(topic))
	}
}

// dropExpired clears the topics whose retained message has expired, and returns what is left of the budget. The caller saves g.
func (w *Writer) dropExpired(g storedGroup, budget int) (left int) {
	const topicCost = 1 << 10
	if !group.Expired(g.RetainedDue, w.stamp) {
		return budget
	}
	table := retainedByExpiry.Number(g.Id)
	from := table.Number(uint64(g.RetainedDue))
	g.RetainedDue = 0
	for _, topic := range w.tx.Scan(from, table.End()) {
		expires := g.retainedOf(w.tx, string(topic)).GetExpires()
		if budget <= 0 || expires > w.stamp {
			g.RetainedDue = expires
			break
		}
		w.dropRetained(g, string(topic))
		budget -= topicCost
	}
	return budget
}
