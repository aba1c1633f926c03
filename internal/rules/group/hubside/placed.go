package hubside

// This file is what changes for a group whose name is placed, or is moving: which log may write to it, which of its
// records another log must hear of, and which entries must stay until the hubs have them.

import (
	"iter"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/place"
)

// copiedTo is kept at a site only.
var copiedTo = kv.Table("group/copied") // id → the newest entry that the hubs are known to have

// concern is what a command is about. The hubs follow the outline of every placed group, and its traffic unless that stays local.
type concern bool

const (
	outline concern = false
	traffic concern = true
)

// enter readies the writer for one group. It returns an error, and nothing may be written, unless this log decides that group.
func (w *Writer) enter(ref group.Ref, about concern) error {
	if err := w.enterToTidy(ref, about); err != nil || !ref.Placeable() {
		return err
	}
	return place.Certain(w.tx)
}

// enterToTidy is enter for what time alone makes due. Nobody is told that it is done, so restored hubs need not wait with it.
func (w *Writer) enterToTidy(ref group.Ref, about concern) error {
	if t, ok := w.tx.(noting); ok {
		w.tx = t.Txn
	}
	if !ref.Placeable() && place.Self(w.tx) == place.Hubs {
		return nil
	}
	stake, err := place.Writable(w.tx, ref.Name)
	shared := stake.GetShare() == proto.Stake_WHOLE || (stake.GetShare() == proto.Stake_OUTLINE && about == outline)
	if err == nil && shared {
		w.tx = noting{Txn: w.tx, stake: stake, name: ref.Name}
	}
	return err
}

// noting is a transaction that lists the changes to one group's records.
type noting struct {
	kv.Txn
	stake *proto.Stake
	name  string
}

func (t noting) Set(key kv.Key, value []byte) {
	t.Txn.Set(key, value)
	if t.shares(tableOf(key, t.name)) {
		place.Note(t.Txn, t.stake, t.name, key)
	}
}

func (t noting) Delete(key kv.Key) {
	t.Txn.Delete(key)
	// Each log clears away by itself what has grown old.
	if table := tableOf(key, t.name); t.shares(table) && table.byAge == nil {
		place.NoteDeleted(t.Txn, t.stake, t.name, key)
	}
}

func (t noting) shares(table *carriedTable) bool {
	return table != nil && (table.about == outline || t.stake.Share == proto.Stake_WHOLE)
}

// groupsUnder yields the groups that a prefix covers.
func groupsUnder(r kv.Reader, prefix string) iter.Seq[storedGroup] {
	return func(yield func(storedGroup) bool) {
		table := groups.Text("")
		for key := range r.Scan(table.Prefix(prefix), table.Prefix(prefix).End()) {
			ref := group.Ref{Name: string(key[len(table) : len(key)-1])}
			g, err := find(r, ref, 0)
			if err == nil && ref.Placeable() && !yield(g) {
				return
			}
		}
	}
}

// isCopy reports whether what this log has of a group is a copy of another's.
func isCopy(r kv.Reader, ref group.Ref) bool {
	if !ref.Placeable() {
		return false
	}
	s := place.StakeOf(r, ref.Name)
	return s != nil && s.State == proto.Stake_COPY
}

// Readable returns an error unless a group can be read from this log. Call it before any of the functions that read one.
func Readable(r kv.Reader, ref group.Ref) error {
	if !ref.Placeable() && place.Self(r) == place.Hubs {
		return nil
	}
	return place.Readable(r, ref.Name)
}

// lastToTrim returns the newest entry of g that may be trimmed. A site keeps what the hubs have yet to copy.
func (w *Writer) lastToTrim(g storedGroup) uint64 {
	if w.trimsUncopied || place.Self(w.tx) == place.Hubs || place.StakeOf(w.tx, g.ref.Name).GetShare() != proto.Stake_WHOLE {
		return g.Last
	}
	return kv.Number(w.tx, copiedTo.Number(g.Id))
}

// TrimUncopied is Trim for a site whose disk is short of room. Readers of the hubs' copy get a gap for what that never had.
func (w *Writer) TrimUncopied() (worked bool) {
	w.trimsUncopied = true
	return w.Trim()
}

// sendElsewhere answers a batch for a group that this log does not decide.
func (w *Writer) sendElsewhere(send *proto.GroupSend, count uint64, why error) *proto.GroupSent {
	mayComeBack := fault.CodeOf(why) == fault.Busy
	if send.Routed || mayComeBack {
		return &proto.GroupSent{Ticket: send.Ticket, Resend: true, Elsewhere: true}
	}
	return w.reject(send, count, why)
}

// NoteCopied records at a site how far the hubs have some groups, and trims what was waiting for that.
func (w *Writer) NoteCopied(reaches []*proto.Reach) {
	for _, reach := range reaches {
		g, err := find(w.tx, group.Ref{Name: reach.Group}, 0)
		if err != nil || g.Id != reach.Id || reach.Last <= kv.Number(w.tx, copiedTo.Number(g.Id)) {
			continue
		}
		kv.SetNumber(w.tx, copiedTo.Number(g.Id), reach.Last)
		if g.Retention != nil && g.excess(w.tx) && w.enter(g.ref, traffic) == nil {
			w.retain(g)
			kv.Save(w.tx, recordKey(g.ref), g.GroupRecord)
		}
	}
}

// Uncopied yields each group under a site's stake, with the first of its entries that the hubs are not known to have.
func Uncopied(r kv.Reader, s *proto.Stake) iter.Seq[*proto.Reach] {
	return func(yield func(*proto.Reach) bool) {
		for g := range groupsUnder(r, s.Prefix) {
			first := g.First
			if s.Share == proto.Stake_WHOLE {
				first = max(first, kv.Number(r, copiedTo.Number(g.Id))+1)
			}
			if first <= g.Last && !yield(&proto.Reach{Group: g.ref.Name, Id: g.Id, First: first, Last: g.Last}) {
				return
			}
		}
	}
}

// Resume is for the groups under a prefix that this log may now write to, or may again. It has their retention seen to.
func (w *Writer) Resume(prefix string) {
	for g := range groupsUnder(w.tx, prefix) {
		if g.Retention != nil || g.RetainedDue != 0 || g.SessionsDue != 0 {
			w.schedule(g, w.stamp)
			kv.Save(w.tx, recordKey(g.ref), g.GroupRecord)
		}
	}
}

// Adopt makes the groups in a copy this log's own. If the copy may be behind its source, they get new incarnations.
func (w *Writer) Adopt(prefix string, behind bool) {
	for g := range groupsUnder(w.tx, prefix) {
		if behind {
			w.Grown = append(w.Grown, g.Incarnation)
			w.tx.Delete(refs.Number(g.Incarnation))
			w.incarnate(g)
		}
		if place.Self(w.tx) != place.Hubs {
			kv.SetNumber(w.tx, copiedTo.Number(g.Id), g.Last)
		}
		kv.Save(w.tx, recordKey(g.ref), g.GroupRecord)
	}
	w.Resume(prefix)
}

// Discard forgets the groups under a prefix, which another log has. Senders' counters and keys go as they grow old.
func (w *Writer) Discard(prefix string) {
	for g := range groupsUnder(w.tx, prefix) {
		w.discard(g)
	}
	eraseMarks(w.tx, prefix)
}

// LastID returns the highest number that this log has given to a group or a cursor.
func LastID(r kv.Reader) uint64 { return kv.Number(r, lastIncarnation) }

// RaiseLastID has all later ones be above n.
func RaiseLastID(tx kv.Txn, n uint64) {
	if n > LastID(tx) {
		kv.SetNumber(tx, lastIncarnation, n)
	}
}
