package hubside

// This file says which records go with a group to another log, and reads them out. carried_in.go takes them in.
// Entries go apart from the rest, since they never change, and may be many.

import (
	"bytes"
	"encoding/binary"
	"iter"
	"unicode/utf8"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// keyShape is how a table's keys say which group they belong to.
type keyShape int

const (
	nameFirst     keyShape = iota // realm, name
	idFirst                       // id, …
	identityFirst                 // identity, realm, name, …
)

// carriedTable is a table whose records go with their group.
type carriedTable struct {
	key   kv.Key
	shape keyShape
	about concern
	// reads reports whether a value can be one of its own.
	reads func(value []byte) bool
	// unread says that no reader looks at it, so a copy need not take a round's changes to it all at once.
	unread bool
	// byAge is for a table that is swept. It returns the start of a record's key in the table's index.
	byAge func(value []byte) kv.Key
}

func isA[T any, M interface {
	*T
	proto.Message
}](value []byte) bool {
	return proto.Unmarshal(value, M(new(T))) == nil
}

func isNumber(value []byte) bool { return len(value) == 8 }

func isGroup(value []byte) bool {
	var g proto.GroupRecord
	return proto.Unmarshal(value, &g) == nil && g.Last <= group.MaxEntry
}

func isBlock(value []byte) bool { return group.DecodeBlock(value) != nil }

func isMark(value []byte) bool {
	var m proto.GroupMark
	return proto.Unmarshal(value, &m) == nil && m.Cursor != nil
}

func isAnything([]byte) bool { return true }

var carried = []carriedTable{
	{key: groups, shape: nameFirst, about: outline, reads: isGroup},
	{key: members, shape: idFirst, about: outline, reads: isA[proto.GroupMember]},
	{key: retainedIndex, shape: idFirst, about: traffic, reads: isA[proto.GroupRetained]},
	{key: retainedBlocks, shape: idFirst, about: traffic, reads: isBlock},
	{key: retainedByExpiry, shape: idFirst, about: traffic, reads: utf8.Valid, unread: true},
	{key: sessions, shape: idFirst, about: traffic, reads: isA[proto.MQTTSession], unread: true},
	{key: sessionStates, shape: idFirst, about: traffic, reads: isAnything, unread: true},
	{key: sessionNames, shape: idFirst, about: traffic, reads: isNumber, unread: true},
	{key: unreleased, shape: idFirst, about: traffic, reads: isNumber, unread: true},
	{key: attached, shape: idFirst, about: traffic, reads: isNumber, unread: true},
	{key: doors, shape: idFirst, about: traffic, reads: isA[proto.MQTTDoor], unread: true},
	{key: sessionTimers, shape: idFirst, about: traffic, reads: isNumber, unread: true},
	{key: sharedSubscriptions, shape: idFirst, about: traffic, reads: isA[proto.MQTTShares], unread: true},
	{key: estates, shape: idFirst, about: traffic, reads: isA[proto.MQTTEstate], unread: true},
	{key: marks, shape: identityFirst, about: traffic, reads: isMark, unread: true},
	{key: keys, shape: idFirst, about: traffic, reads: isA[proto.GroupKey], unread: true, byAge: keyAge},
	{key: streams, shape: identityFirst, about: traffic, reads: isA[proto.GroupStream], unread: true, byAge: streamAge},
	{key: deletions, shape: nameFirst, about: traffic, reads: isNumber, unread: true, byAge: deletionsByTime.Bytes},
}

func keyAge(value []byte) kv.Key {
	var k proto.GroupKey
	_ = proto.Unmarshal(value, &k) // it was read before it was stored
	return keysByTime.Number(uint64(k.Time))
}

func streamAge(value []byte) kv.Key {
	var s proto.GroupStream
	_ = proto.Unmarshal(value, &s) // likewise
	return ageOf(&s)
}

// tableOf returns the table of a key, or nil unless it is carried and the key could be the named group's.
func tableOf(key kv.Key, name string) *carriedTable {
	for i := range carried {
		table := &carried[i]
		rest, ok := bytes.CutPrefix(key, table.key)
		if !ok {
			continue
		}
		if table.shape == idFirst && len(rest) > 8 {
			return table
		}
		if table.shape != idFirst && table.nameIn(rest) == name {
			return table
		}
	}
	return nil
}

// nameIn returns the name in the rest of a key, or "" if that is not of an ordinary group.
func (t *carriedTable) nameIn(rest []byte) string {
	end := []byte{0}
	if t.shape == identityFirst {
		_, rest, _ = bytes.Cut(rest, end)
	}
	realm, rest, _ := bytes.Cut(rest, end)
	name, _, whole := bytes.Cut(rest, end)
	if len(realm) > 0 || !whole {
		return ""
	}
	return string(name)
}

// rangesUnder yields the starts of a table's keys that belong to the groups under a prefix. The table is not keyed by id.
func (t *carriedTable) rangesUnder(r kv.Reader, prefix string) iter.Seq[kv.Key] {
	return func(yield func(kv.Key) bool) {
		if t.shape == nameFirst {
			yield(t.key.Text("").Prefix(prefix))
			return
		}
		// It steps from one identity to the next, so the cost does not grow with what they keep for other groups.
		for own := t.nextIdentity(r, t.key); own != nil; own = t.nextIdentity(r, own.End()) {
			if !yield(own.Text("").Prefix(prefix)) {
				return
			}
		}
	}
}

func (t *carriedTable) nextIdentity(r kv.Reader, from kv.Key) kv.Key {
	for key := range r.Scan(from, t.key.End()) {
		who, _, _ := bytes.Cut(key[len(t.key):], []byte{0})
		return t.key.Text(string(who))
	}
	return nil
}

// Items yields the records that go with the groups under a prefix: all of them, or those of their outline.
func Items(r kv.Reader, prefix string, whole bool) iter.Seq[*proto.Item] {
	return func(yield func(*proto.Item) bool) {
		for i := range carried {
			table := &carried[i]
			if table.about == traffic && !whole {
				continue
			}
			for item := range table.items(r, prefix) {
				if !yield(item) {
					return
				}
			}
		}
	}
}

func (t *carriedTable) items(r kv.Reader, prefix string) iter.Seq[*proto.Item] {
	return func(yield func(*proto.Item) bool) {
		// With "" for a name, each key has its own.
		scan := func(from kv.Key, name string) (more bool) {
			for key, value := range r.Scan(from, from.End()) {
				item := &proto.Item{Name: name, Key: bytes.Clone(key), Value: append([]byte{}, value...)}
				if name == "" {
					item.Name = t.nameIn(key[len(t.key):])
				}
				if (group.Ref{Name: item.Name}).Placeable() && !yield(item) {
					return false
				}
			}
			return true
		}
		if t.shape == idFirst {
			for g := range groupsUnder(r, prefix) {
				if !scan(t.key.Number(g.Id), g.ref.Name) {
					return
				}
			}
			return
		}
		for from := range t.rangesUnder(r, prefix) {
			if !scan(from, "") {
				return
			}
		}
	}
}

// RecordIn returns the group's record that an item holds, or nil if it holds anything else.
func RecordIn(item *proto.Item) *proto.GroupRecord {
	record := new(proto.GroupRecord)
	if item.Value == nil || !IsRecord(item) || proto.Unmarshal(item.Value, record) != nil {
		return nil
	}
	return record
}

// EmptyRecord makes a group's record in an item say that it keeps no message and no session, for a copy of its outline.
func EmptyRecord(item *proto.Item) {
	g := RecordIn(item)
	if g == nil {
		return
	}
	g.First = g.Last + 1
	g.Bytes = 0
	g.Retained = 0
	g.RetainedBytes = 0
	g.RetainedDue = 0
	g.Sessions = 0
	g.SessionBytes = 0
	g.SessionsDue = 0
	g.Shared = false
	item.Value, _ = proto.Marshal(g) // it has just been decoded
}

// IsRecord reports whether an item has the key of a group's record.
func IsRecord(item *proto.Item) bool {
	return bytes.Equal(item.Key, recordKey(group.Ref{Name: item.Name}))
}

// Reaches returns the entries that the groups under a prefix have.
func Reaches(r kv.Reader, prefix string) (reaches []*proto.Reach) {
	for g := range groupsUnder(r, prefix) {
		reaches = append(reaches, &proto.Reach{Group: g.ref.Name, Id: g.Id, First: g.First, Last: g.Last})
	}
	return reaches
}

// Blocks yields the encoded blocks that hold a reach's entries. Each is valid for that step only.
func Blocks(r kv.Reader, reach *proto.Reach) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		table := blocks.Number(reach.Id)
		for _, block := range r.Scan(table.Number(reach.First), table.Number(reach.Last+1)) {
			if !yield(block) {
				return
			}
		}
	}
}

func idIn(table *carriedTable, key []byte) uint64 {
	return binary.BigEndian.Uint64(key[len(table.key):])
}
