package hubside

// This file is about batches that reach the hubs late, from a spool or from an outbox on disk. Meanwhile their group
// may have been deleted and made again, or the cluster restored from a backup.

import (
	"cmp"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/ruleset"
)

var (
	deletions       = kv.Table("group/del")   // deletionID or rollbackID → when that last happened
	deletionsByTime = kv.Table("group/deltm") // time, that id → that id
)

func deletionID(ref group.Ref) kv.Key { return kv.Key(nil).Text(ref.Realm).Text(ref.Name) }

// rollbackID stands for the loss of a group's newest entries, by a restore or with its site. Their numbers are then used again.
func rollbackID(ref group.Ref) kv.Key { return deletionID(ref).Text("rollback") }

// noteDeletion keeps messages that were written for a group from reaching a later one of that name.
func (w *Writer) noteDeletion(ref group.Ref) { w.noteTime(deletionID(ref)) }

// noteTime records that a deletion or a rollback happens now.
// The note may go after streamLife, since the hubs take no instance that is older and new to them.
func (w *Writer) noteTime(id kv.Key) {
	if !ruleset.Has(w.tx, 2) {
		return
	}
	if earlier := kv.Number(w.tx, deletions.Bytes(id)); earlier != 0 {
		w.tx.Delete(deletionsByTime.Number(earlier).Bytes(id))
	}
	sweep(w.tx, deletions, deletionsByTime, deletionsByTime.Number(uint64(max(w.stamp-streamLife, 0))), 1)
	kv.SetNumber(w.tx, deletions.Bytes(id), uint64(w.stamp))
	w.tx.Set(deletionsByTime.Number(uint64(w.stamp)).Bytes(id), id)
}

// intended returns the group that a batch was written for, if it still exists.
func (w *Writer) intended(s senderState, send *proto.GroupSend) (storedGroup, error) {
	ref := group.RefOf(send.Origin)
	if !ruleset.Has(w.tx, 2) {
		return find(w.tx, ref, s.Incarnation)
	}
	// Each batch is judged by its own age: the one that bound the stream to this group may only have come promptly.
	// Without a time from the station, the stream's birth stands in, and that is of use only for its first batch.
	dated := send.Written != 0 || s.Incarnation == 0
	if dated && w.writtenBefore(send, deletionID(ref)) {
		return storedGroup{}, fault.Conflict.Errorf("%v was deleted while this message was on its way", ref)
	}
	// A stream that the backup did not have is bound to no earlier incarnation, so only the time can tell.
	if send.Expect != nil && w.writtenBefore(send, rollbackID(ref)) {
		return storedGroup{}, ended(ref)
	}
	// A restore gives a group a new incarnation and leaves its id, while one that is made again has an id above every
	// earlier incarnation. So the id tells whether this is still the group that the stream reached.
	g, err := find(w.tx, ref, 0)
	sameGroup := err == nil && g.Id <= s.Incarnation
	if sameGroup && outlivesRestore(send) {
		return g, nil
	}
	return find(w.tx, ref, s.Incarnation)
}

// outlivesRestore reports whether a batch is still taken after a restore. It is if its sender may have gone, and so
// could not send it again; but not if it expects an entry's number, which may now stand for another entry.
func outlivesRestore(send *proto.GroupSend) bool { return send.Report && send.Expect == nil }

// promptly is how soon a message must arrive, with its sender waiting, to count as written on arrival.
// A station's idea of the log's time is a little off, and that must not cost the first message to a new group.
const promptly = int64(time.Second)

// writtenBefore reports whether a batch is older than the last deletion or rollback that has this id.
func (w *Writer) writtenBefore(send *proto.GroupSend, id kv.Key) bool {
	if !send.Report && (send.Written == 0 || w.stamp-send.Written < promptly) {
		return false
	}
	written := cmp.Or(send.Written, send.Origin.Birth) // an older station does not say
	noted := int64(kv.Number(w.tx, deletions.Bytes(id)))
	return noted != 0 && written < noted
}

// skipLost moves a stream past counters that a restore has lost. Hubs answered those after the backup was made, so
// nobody can send them again. Waiting for them would lose the messages that follow as well.
// It does so even for a batch that will be refused: only once that has used its counters is a repeat not reported again.
func (s senderState) skipLost(send *proto.GroupSend) {
	answered := send.Confirmed
	if send.Oldest {
		answered = send.First - 1
	}
	// In a stream that has diverged, the counters before the batch were refused, and the other sender may yet use them.
	if answered > s.Last && send.Report && !s.Diverged {
		s.Last = answered
		s.Outcomes = nil
	}
}

// overtakes reports whether a batch has come before one that it must follow.
func (w *Writer) overtakes(send *proto.GroupSend) bool {
	o := send.Origin
	for _, place := range send.After {
		before := &proto.GroupOrigin{Realm: o.Realm, Group: o.Group, Sender: o.Sender, Birth: place.Birth, Nonce: place.Nonce}
		earlier, _ := loadStream(w.tx, w.stamp, before) // if it is too old, its batch is refused and leaves the spool
		if earlier.Last < place.Counter {
			return true
		}
	}
	return false
}
