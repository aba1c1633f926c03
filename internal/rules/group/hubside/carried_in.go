package hubside

// This file takes in what another log has sent of its groups. A station may send it, so nothing here trusts an id:
// whatever arrives can change only the groups under its own prefix.

import (
	"bytes"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// wentAhead lists the entries that a copy has beyond its groups' records. No reader sees those until the round is complete.
var wentAhead = kv.Table("group/ahead") // prefix, the copy's generation, id → Reach

func aheadOf(s *proto.Stake) kv.Key { return wentAhead.Text(s.Prefix).Number(s.Copy.GetGeneration()) }

// The order in which a round's items are unpacked.
const (
	RankRecord = iota
	RankRead
	RankUnread
)

// Rank returns an item's rank, and whether it is a well-formed record of the group that it names.
func Rank(item *proto.Item) (rank int, ok bool) {
	ref := group.Ref{Name: item.Name}
	table := tableOf(item.Key, item.Name)
	if table == nil || ref.Check() != nil || !ref.Placeable() || (item.Value != nil && !table.reads(item.Value)) {
		return 0, false
	}
	switch {
	case bytes.Equal(table.key, groups):
		return RankRecord, IsRecord(item)
	case table.unread:
		return RankUnread, true
	}
	return RankRead, true
}

// Reached returns the newest entry of a group that a copy has, or 0.
func Reached(r kv.Reader, s *proto.Stake, name string, id uint64) uint64 {
	last := kv.Load[proto.Reach](r, aheadOf(s).Number(id)).GetLast()
	g, err := find(r, group.Ref{Name: name}, 0)
	if err == nil && g.Id == id && g.First <= g.Last {
		return max(last, g.Last)
	}
	return last
}

// TakeHaul stores entries ahead of their group's record. A group that is new to the copy has a haul, if only an empty one.
func (w *Writer) TakeHaul(s *proto.Stake, haul *proto.Shipment_Haul) error {
	key := aheadOf(s).Number(haul.Id)
	ahead := kv.Load[proto.Reach](w.tx, key)
	if ahead == nil {
		ahead = &proto.Reach{Group: haul.Group, Id: haul.Id}
		g, err := find(w.tx, group.Ref{Name: haul.Group}, 0)
		if known := err == nil && g.Id == haul.Id; !known && w.isTaken(haul.Id) {
			ahead = nil
		}
	}
	if ahead == nil || ahead.Group != haul.Group {
		return fault.Conflict.Errorf("the id of the group %q is that of another here", haul.Group)
	}
	RaiseLastID(w.tx, haul.Id)
	reached := Reached(w.tx, s, haul.Group, haul.Id)
	defer kv.Save(w.tx, key, ahead)
	for _, encoded := range haul.Blocks {
		b := group.DecodeBlock(encoded)
		if b == nil {
			return fault.Protocol.Errorf("an entry of the group %q is malformed", haul.Group)
		}
		if b.Last <= reached {
			continue
		}
		w.tx.Set(blocks.Number(haul.Id).Number(b.Last), encoded)
		reached = b.Last
		ahead.Last = b.Last
		if ahead.First == 0 {
			ahead.First = b.First
		}
	}
	return nil
}

// isTaken reports whether some group has this id. Each has an owner among its members, or else an entry.
func (w *Writer) isTaken(id uint64) bool {
	for _, table := range []kv.Key{refs, members, blocks} {
		if kv.Any(w.tx, table.Number(id), table.Number(id).End()) {
			return true
		}
	}
	return false
}

// Clear readies a copy for a full round. It keeps only the entries of the groups whose records are in that round.
func (w *Writer) Clear(prefix string, inRound func(record kv.Key) bool) {
	for g := range groupsUnder(w.tx, prefix) {
		if inRound(recordKey(g.ref)) {
			w.eraseTables(g)
		} else {
			w.discard(g)
		}
	}
	eraseMarks(w.tx, prefix)
}

// eraseTables deletes what ends with a group, apart from its record and its entries.
func (w *Writer) eraseTables(g storedGroup) {
	w.unlistMembers(g)
	for _, table := range carried {
		if table.shape == idFirst && table.byAge == nil {
			kv.Erase(w.tx, table.key.Number(g.Id), table.key.Number(g.Id).End())
		}
	}
}

func eraseMarks(tx kv.Txn, prefix string) {
	table := carriedTable{key: marks, shape: identityFirst}
	for from := range table.rangesUnder(tx, prefix) {
		for key := range tx.Scan(from, from.End()) {
			if (group.Ref{Name: table.nameIn(key[len(marks):])}).Placeable() {
				tx.Delete(key)
			}
		}
	}
}

// Unpack stores or deletes the record in an item, which Rank has accepted. Items must come in the order of their ranks.
func (w *Writer) Unpack(s *proto.Stake, item *proto.Item) {
	ref := group.Ref{Name: item.Name}
	if IsRecord(item) {
		w.unpackRecord(s, ref, RecordIn(item))
		return
	}
	table := tableOf(item.Key, item.Name)
	if table.shape == idFirst {
		g, err := find(w.tx, ref, 0)
		if err != nil || g.Id != idIn(table, item.Key) { // that group has been deleted since
			return
		}
	}
	w.relist(item)
	if table.byAge != nil {
		id := item.Key[len(table.key):]
		if old := w.tx.Get(item.Key); old != nil {
			w.tx.Delete(table.byAge(old).Bytes(id))
		}
		if item.Value != nil {
			w.tx.Set(table.byAge(item.Value).Bytes(id), id)
		}
	}
	if item.Value == nil {
		w.tx.Delete(item.Key)
	} else {
		w.tx.Set(item.Key, item.Value)
	}
}

// unpackRecord also does what follows from a record: its incarnation is listed, and what it has trimmed goes. Nil deletes the group.
func (w *Writer) unpackRecord(s *proto.Stake, ref group.Ref, record *proto.GroupRecord) {
	old, err := find(w.tx, ref, 0)
	same := err == nil && old.Id == record.GetId()
	if err == nil && !same {
		w.discard(old)
	}
	announced := kv.Load[proto.Reach](w.tx, aheadOf(s).Number(record.GetId())).GetGroup() == ref.Name
	if record == nil || (!same && !announced) {
		return
	}
	if !same || old.Incarnation != record.Incarnation {
		if w.tx.Get(refs.Number(record.Incarnation)) != nil {
			return
		}
		if same {
			w.tx.Delete(refs.Number(old.Incarnation))
			w.Grown = append(w.Grown, old.Incarnation)
		}
		kv.Save(w.tx, refs.Number(record.Incarnation), cursorOf(ref))
		RaiseLastID(w.tx, record.Incarnation)
	}
	if same {
		table := blocks.Number(record.Id)
		kv.Erase(w.tx, table.Number(old.First), table.Number(record.First))
	}
	kv.Save(w.tx, recordKey(ref), record)
	if !same {
		setListed(w.tx, ref, anybody, record.Open)
	}
	w.Grown = append(w.Grown, record.Incarnation)
}

// SettleAhead ends a generation of a copy. Of the entries that went ahead, it keeps those that the groups' records cover.
func (w *Writer) SettleAhead(s *proto.Stake) {
	list := aheadOf(s)
	for ahead := range kv.Records[proto.Reach](w.tx, list, list.End()) {
		w.tx.Delete(list.Number(ahead.Id))
		table := blocks.Number(ahead.Id)
		g, err := find(w.tx, group.Ref{Name: ahead.Group}, 0)
		if err != nil || g.Id != ahead.Id {
			kv.Erase(w.tx, table, table.End())
			continue
		}
		kv.Erase(w.tx, table.Number(ahead.First), table.Number(min(g.First, ahead.Last+1)))
		kv.Erase(w.tx, table.Number(g.Last+1), table.Number(ahead.Last+1))
	}
}
