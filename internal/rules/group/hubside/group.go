// Package hubside holds the log's rules for groups: their entries, members, cursors and senders.
// It writes only the keys under "group/", through the transaction that it is given, and reads the identities and the
// version of the rules. It does no I/O, and its only time is the log's. Package group defines the words used here.
//
// Invariants:
//   - A group's entries are numbered 1, 2, 3 ... with no holes, and never change. Only the oldest are trimmed.
//   - Each counter of a stream is taken once, in order, and has one outcome. So any command can be repeated.
//   - No two groups ever have the same incarnation.
//   - The work of a command does not grow with a group's history.
package hubside

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/place"
)

var (
	groups          = kv.Table("group/g") // realm, name → GroupRecord
	refs            = kv.Table("group/r") // incarnation → GroupCursor, with only a realm and a name
	members         = kv.Table("group/m") // id, identity → GroupMember
	blocks          = kv.Messages         // id, the block's last entry → GroupBlock
	dueToTrim       = kv.Table("group/t") // time, id → GroupCursor, as in refs
	marks           = kv.Table("group/c") // identity, realm, group, name → GroupMark
	keys            = kv.Table("group/k") // id, sender, key → GroupKey
	keysByTime      = kv.Table("group/a") // time, the same three → those three
	streams         = kv.Table("group/s") // origin → GroupStream
	streamsByDay    = kv.Table("group/d") // day of last use, origin → origin
	lastIncarnation = kv.Table("group/i")
)

// byID lists the tables whose keys begin with a group's id, and that end with it.
// Whatever must go with a group to another log is also listed in carried.
var byID = []kv.Key{
	blocks, members, retainedIndex, retainedBlocks, retainedByExpiry, copiedTo,
	sessions, sessionStates, sessionNames, unreleased, attached, doors, sessionTimers, sharedSubscriptions, estates,
}

// Writer changes groups, in one transaction and at one time.
type Writer struct {
	tx    kv.Txn
	stamp int64
	// trimsUncopied lets a site trim what the hubs have yet to copy.
	trimsUncopied bool
	// Grown lists the incarnations whose readers must wake once the transaction is committed.
	Grown []uint64
	// Appended counts the new entries.
	Appended uint64
}

// Begin returns a writer for a log entry with that stamp.
func Begin(tx kv.Txn, stamp int64) *Writer { return &Writer{tx: tx, stamp: stamp} }

// storedGroup is a loaded record, and its name.
type storedGroup struct {
	*proto.GroupRecord
	ref group.Ref
}

func recordKey(ref group.Ref) kv.Key { return groups.Text(ref.Realm).Text(ref.Name) }

func cursorOf(ref group.Ref) *proto.GroupCursor {
	return &proto.GroupCursor{Realm: ref.Realm, Group: ref.Name}
}

// allow checks an identity's right to a group, by the hubs' own record.
func allow(r kv.Reader, who string, ref group.Ref, may func(*proto.Identity, group.Ref) error) error {
	id := identity.Find(r, who)
	if err := identity.Current(id, who, id.GetKey()); err != nil {
		return err
	}
	return may(id, ref)
}

// find returns a group. An incarnation of 0 matches any.
func find(r kv.Reader, ref group.Ref, incarnation uint64) (storedGroup, error) {
	record := kv.Load[proto.GroupRecord](r, recordKey(ref))
	switch {
	case incarnation != 0 && record.GetIncarnation() != incarnation:
		return storedGroup{}, ended(ref)
	case record == nil:
		return storedGroup{}, fault.NotFound.Errorf("there is no %s named %q; make it with `baton %[1]s create`", ref.Noun(), ref.Name)
	}
	return storedGroup{record, ref}, nil
}

// findFor is find for someone who must have the right to read the group.
func findFor(r kv.Reader, who string, ref group.Ref, incarnation uint64) (storedGroup, error) {
	if err := ref.Check(); err != nil {
		return storedGroup{}, err
	}
	if err := allow(r, who, ref, group.MayRead); err != nil {
		return storedGroup{}, err
	}
	return find(r, ref, incarnation)
}

func ended(ref group.Ref) error {
	return fault.Conflict.Errorf("%v that was in use has been deleted, or restored from a backup; start again", ref)
}

// unique returns a number that it never has before. The stamp sees to that in a cluster that was restored, too.
func (w *Writer) unique() uint64 {
	n := max(kv.Number(w.tx, lastIncarnation)+1, uint64(w.stamp))
	n = place.OwnID(w.tx, n)
	kv.SetNumber(w.tx, lastIncarnation, n)
	return n
}

// incarnate begins a new life of a group. The caller saves g.
func (w *Writer) incarnate(g storedGroup) {
	if g.Incarnation != 0 {
		w.noteTime(rollbackID(g.ref))
	}
	g.Incarnation = w.unique()
	kv.Save(w.tx, refs.Number(g.Incarnation), cursorOf(g.ref))
}

// found makes a group. Its id is its first incarnation, and keys its entries and members through any restore.
func (w *Writer) found(ref group.Ref, record *proto.GroupRecord) storedGroup {
	g := storedGroup{record, ref}
	w.incarnate(g)
	g.Id = g.Incarnation
	g.First = 1
	kv.Save(w.tx, recordKey(ref), record)
	return g
}

// A built-in group has no owner who could trim or delete it, so it keeps only its newest entries.
const (
	BuiltInCount = 100_000
	BuiltInBytes = 64 << 20
)

// provide returns a built-in group, which it makes if this is its first use.
func (w *Writer) provide(ref group.Ref) storedGroup {
	if g, err := find(w.tx, ref, 0); err == nil {
		return g
	}
	retention := &proto.GroupRetention{Count: BuiltInCount, Bytes: BuiltInBytes}
	return w.found(ref, &proto.GroupRecord{History: true, Retention: retention})
}

// append numbers and stores a block of count entries, and returns the first one's number.
func (w *Writer) append(g storedGroup, block *proto.GroupBlock, count uint64) uint64 {
	block.First = g.Last + 1
	block.Last = g.Last + count
	block.Time = w.stamp
	g.Last = block.Last
	g.Bytes += uint64(group.InBlock(block).Size())
	kv.Save(w.tx, blocks.Number(g.Id).Number(block.Last), block)
	w.retain(g)
	kv.Save(w.tx, recordKey(g.ref), g.GroupRecord)
	w.Grown = append(w.Grown, g.Incarnation)
	w.Appended += count
	return block.First
}

// discard deletes a group and all that ends with it, in a time that depends only on how many members it has.
func (w *Writer) discard(g storedGroup) {
	w.schedule(g, 0)
	w.unlistMembers(g)
	setListed(w.tx, g.ref, anybody, false)
	for _, table := range byID {
		kv.Erase(w.tx, table.Number(g.Id), table.Number(g.Id).End())
	}
	w.tx.Delete(refs.Number(g.Incarnation))
	w.tx.Delete(recordKey(g.ref))
	w.Grown = append(w.Grown, g.Incarnation)
}

// Reincarnate is for a state that has been restored from a backup, whose groups will now go on differently.
// Every cursor and stream from before it gets an error.
func (w *Writer) Reincarnate() {
	// A site whose clock was ahead can have raised the ids above the time, and the lost hubs then counted on from there.
	// So leap past those, by an amount that differs from one restore to the next.
	if last := LastID(w.tx); last > uint64(w.stamp) {
		const leap = 1 << 40
		RaiseLastID(w.tx, last+leap+uint64(w.stamp)%leap)
	}
	for key, value := range w.tx.Scan(refs, refs.End()) {
		var name proto.GroupCursor
		err := proto.Unmarshal(value, &name)
		g, missing := find(w.tx, group.RefOf(&name), 0)
		if err != nil || missing != nil {
			w.tx.Fail(fault.Damaged.Errorf("the record %q names no group", key))
			return
		}
		if isCopy(w.tx, g.ref) { // its site goes on as before
			continue
		}
		w.tx.Delete(key)
		w.incarnate(g)
		kv.Save(w.tx, recordKey(g.ref), g.GroupRecord)
	}
}
