package outbox

import (
	"iter"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/journal"
)

const (
	// fileSlack is how much of the file may be out of date before it is rewritten.
	fileSlack = 8 << 20
	// noteOverhead is a generous guess at what a message takes in the file, beside its data.
	noteOverhead = 1 << 10
)

// file is the outbox's copy on disk. It is a journal of the rules' notes, each of which holds new messages,
// or says how many of the earlier ones are done with.
type file struct {
	*journal.Journal // nil if the outbox is in memory only
	optional         bool

	shelves string // their directory
	noShelf bool   // one could not be written, so no other is tried for a while

	noted         bool // this client has added a note
	unsynced      bool // some note has not been synced
	hasNewMessage bool // one of those holds a message

	failure  error // of a write or a sync; no note is added after it
	doubtful bool  // a sync has failed, so no note is known to be durable
}

// usable reports whether the file has every message.
func (f *file) usable() bool { return f.Journal != nil && f.failure == nil }

// add appends a note, and does not sync it.
func (f *file) add(note *proto.GroupSend) {
	if f.failure != nil {
		return
	}
	record, err := proto.Marshal(note)
	if err == nil {
		err = f.Append(record)
	}
	f.failure = err
	f.noted = true
	f.unsynced = true
	if len(note.Packed) > 0 {
		f.hasNewMessage = true
	}
}

// note is the rules' Note.
func (o *Outbox) note(note *proto.GroupSend) {
	o.clock.Save(note)
	if o.sole != nil {
		o.sole.notes = append(o.sole.notes, note)
	} else {
		o.file.add(note)
	}
}

// synced takes the result of a sync.
func (f *file) synced(err error) {
	if err != nil {
		f.failure = err
		f.doubtful = true
	}
}

// syncFile makes the notes so far durable. Only Run's goroutine calls it, with the mutex held.
func (o *Outbox) syncFile() error {
	f := &o.file
	if o.rules.Note == nil {
		return nil
	}
	if f.failure == nil && f.unsynced {
		f.unsynced = false
		f.hasNewMessage = false
		f.synced(o.flush())
	}
	switch {
	case f.failure == nil:
		return nil
	case f.optional: // the file stays as it is, and later messages are in memory only
		o.rules.StopNotes()
		return nil
	}
	return fault.Internal.Errorf("the client cannot write to its state directory (%w); make room there, and start it again", f.failure)
}

// flush syncs the file, or writes it afresh if most of it is out of date. The mutex is held.
// It is let go of during a sync, so that senders can add the messages that the next sync will cover.
func (o *Outbox) flush() error {
	needed := int64(o.rules.Bytes() + o.rules.Len()*noteOverhead)
	if o.file.Size() > fileSlack+2*needed {
		return o.file.Rewrite(o.records)
	}
	o.mu.Unlock()
	defer o.mu.Lock()
	return o.file.Sync()
}

// records yields the notes that describe the outbox as it is now.
func (o *Outbox) records(yield func([]byte) bool) { o.encode(o.rules.Notes(), yield) }

func (o *Outbox) encode(notes iter.Seq[*proto.GroupSend], yield func([]byte) bool) {
	for note := range notes {
		o.clock.Save(note)
		record, _ := proto.Marshal(note) // it was encoded before, when it was first noted
		if !yield(record) {
			return
		}
	}
}

// closeFile is called, with the mutex held, once nothing more will be sent. It reports whether the notes are durable.
func (o *Outbox) closeFile() bool {
	f := &o.file
	if f.Journal == nil {
		return false
	}
	o.rules.Note = nil
	if o.rules.Len() == 0 {
		_ = f.Clear() // if the notes stay, the next client only repeats what the hubs already have
	} else {
		o.fileSole()
		f.synced(f.Sync())
	}
	f.synced(f.Close())
	return !f.doubtful
}
