package clientside

import (
	"cmp"
	"iter"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// Notes are how an outbox lasts on disk. A note is a batch of one message, or of none. It says that the stream has
// had the outcomes up to Confirmed, and that from First onwards it has only this. So a later note can take back
// an earlier one, and reading them in order rebuilds the outbox.

// notes yields those for a stream's messages from a counter onwards, or one that says there are none.
func (s *outStream[T]) notes(from uint64) iter.Seq[*proto.GroupSend] {
	return func(yield func(*proto.GroupSend) bool) {
		for n := from; n <= max(from, s.last()); n++ {
			note := &proto.GroupSend{Origin: s.origin, First: n, Confirmed: s.confirmed, Spell: s.spell}
			if n <= s.last() {
				m := s.at(n)
				note.Packed = group.Pack(nil, m.Data)
				note.Expect = m.Expect
				note.Key = m.Key
				note.Store = m.Store
				note.Written = m.written
				if m.Label != nil {
					note.Labels = []*proto.GroupLabel{m.Label}
				}
			}
			if !yield(note) {
				return
			}
		}
	}
}

func (o *Outbox[T]) noteFrom(s *outStream[T], from uint64) {
	if o.Note != nil {
		for note := range s.notes(from) {
			o.Note(note)
		}
	}
}

// Notes yields notes that can replace all of those so far.
func (o *Outbox[T]) Notes() iter.Seq[*proto.GroupSend] { return notesOf(o.sorted()) }

func notesOf[T any](streams []*outStream[T]) iter.Seq[*proto.GroupSend] {
	return func(yield func(*proto.GroupSend) bool) {
		for _, s := range streams {
			if len(s.messages) == 0 {
				continue
			}
			for note := range s.notes(s.confirmed + 1) {
				if !yield(note) {
					return
				}
			}
		}
	}
}

// Load takes an earlier process's notes, in order, before any other use. Call Relink afterwards.
func (o *Outbox[T]) Load(note *proto.GroupSend) error {
	if note.Origin == nil || note.First <= note.Confirmed {
		return fault.Damaged.Errorf("a record names no place in a stream")
	}
	s := o.streamOf(note.Origin)
	if s == nil {
		s = o.open(note.Origin)
		s.sealed = true
		s.inherited = true
	}
	for len(s.messages) > 0 && s.confirmed < note.Confirmed {
		o.pop(s)
	}
	s.confirmed = max(s.confirmed, note.Confirmed)
	if note.First <= s.confirmed || note.First > s.last()+1 {
		return fault.Damaged.Errorf("message %d to %v is out of place", note.First, group.RefOf(note.Origin))
	}
	o.truncate(s, note.First)
	if data, _, ok := group.Unpack(note.Packed); ok {
		m := Message{Data: data, Label: group.InSend(note).Label(0), Expect: note.Expect, Key: note.Key, Store: note.Store}
		written := cmp.Or(note.Written, note.Origin.Birth) // an older client did not note it
		o.push(s, message[T]{Message: m, written: written, answered: true})
	}
	s.exposed = s.last()
	s.spell = note.Spell
	o.prune(s.queue)
	return nil
}

// Adopt loads what another outbox has loaded, and notes it as its own. After a crash both may have a stream already.
func (o *Outbox[T]) Adopt(other *Outbox[T]) error {
	for _, s := range other.sorted() {
		if len(s.messages) == 0 {
			continue
		}
		from := s.confirmed + 1
		if own := o.streamOf(s.origin); own != nil {
			from = max(from, own.last()+1)
		}
		if from > s.last() {
			continue
		}
		for note := range s.notes(from) {
			if err := o.Load(note); err != nil {
				return err
			}
			if o.Note != nil {
				o.Note(note)
			}
		}
	}
	return nil
}

// StopNotes is for when no more notes can be kept. Those so far stand, so their messages can never be taken back.
func (o *Outbox[T]) StopNotes() {
	o.Note = nil
	for _, s := range o.streams {
		s.pinned = s.last()
	}
}
