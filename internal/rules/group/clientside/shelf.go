package clientside

// A sender keeps its copy of a stored message until that is ordered, so that it can carry it to another station. In a
// long outage those copies pile up. Two things keep them from costing anything while they wait:
//   - A queue rests while its station's spool is stuck. It then offers nothing that the spool has already.
//   - A resting queue hands runs of its streams to the driver, which puts them on a shelf, outside the notes.
//     An empty stream keeps their place in the queue, until they are wanted again.

import (
	"iter"
	"slices"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

const (
	// ShelfMessages, or shelfBytes, are worth a shelf. One that has a window's worth takes no further stream.
	ShelfMessages = 256
	shelfBytes    = 256 << 10
)

// Shelf describes streams that are kept outside the outbox.
type Shelf struct {
	Ref group.Ref
	// Spell is that in which a spool had taken all of the messages.
	Spell string
	// Birth is that of the last stream.
	Birth int64
	Count int
	// Name is the driver's.
	Name string
}

// Shelved returns the number of messages on shelves.
func (o *Outbox[T]) Shelved() int { return o.shelved }

// Shelve gives keep the notes of each run of streams that is worth a shelf. Keep must make them durable, and name the
// shelf. The streams then leave the outbox with no note of that, so if any did, the driver replaces its notes with Notes.
func (o *Outbox[T]) Shelve(keep func(*Shelf, iter.Seq[*proto.GroupSend]) error) (some bool, err error) {
	for _, q := range o.known {
		if !q.resting {
			continue
		}
		o.sealIfLarge(q)
		for from, to := o.nextRun(q); from < to; from, to = o.nextRun(q) {
			if err := o.shelve(q, from, to, keep); err != nil {
				return some, err
			}
			some = true
		}
	}
	return some, nil
}

// sealIfLarge ends a queue's newest stream once that would fill a shelf, since only whole streams go on one.
func (o *Outbox[T]) sealIfLarge(q *queue[T]) {
	if len(q.streams) == 0 {
		return
	}
	s := q.streams[len(q.streams)-1]
	if !s.sealed && !s.heeded && s.size().fillsWindow() {
		s.sealed = true
	}
}

func (s *outStream[T]) size() (size tally) {
	for i := range s.messages {
		size.add(1, s.messages[i].Size())
	}
	return size
}

func (t tally) fillsWindow() bool { return t.count >= Window || t.bytes >= WindowBytes }

// shelvable reports whether the present station has all of a stream, and nothing here waits for its outcomes.
func (o *Outbox[T]) shelvable(s *outStream[T]) bool {
	spooled := len(s.messages) == 0 || s.inSpell()
	quiet := s.lanes[toSpool].flights+s.lanes[toHubs].flights == 0 && s.diverged == 0
	return s.shelf == nil && s.sealed && !s.heeded && spooled && quiet
}

// nextRun returns the first span of a queue's streams that is worth a shelf, or an empty one.
func (o *Outbox[T]) nextRun(q *queue[T]) (from, to int) {
	var run tally
	for i, s := range q.streams {
		if !o.shelvable(s) {
			if from < to {
				return from, to
			}
			from, to = i+1, i+1
			run = tally{}
			continue
		}
		size := s.size()
		run.count += size.count
		run.bytes += size.bytes
		// Streams find their places again by birth, so those of one birth must not be parted.
		mayEnd := i+1 == len(q.streams) || q.streams[i+1].origin.Birth > s.origin.Birth
		if mayEnd && (run.count >= ShelfMessages || run.bytes >= shelfBytes) {
			to = i + 1
			if run.fillsWindow() {
				break
			}
		}
	}
	return from, to
}

func (o *Outbox[T]) shelve(q *queue[T], from, to int, keep func(*Shelf, iter.Seq[*proto.GroupSend]) error) error {
	run := q.streams[from:to]
	shelf := &Shelf{Ref: q.ref, Spell: q.spell, Birth: run[len(run)-1].origin.Birth}
	for _, s := range run {
		shelf.Count += len(s.messages)
	}
	if err := keep(shelf, notesOf(run)); err != nil {
		return err
	}
	for _, s := range run {
		for _, m := range o.truncate(s, s.confirmed+1) {
			if !s.inherited && !m.finished {
				o.Finish(m.waiter, 0, nil)
			}
		}
		delete(o.streams, instanceOf(s.origin))
	}
	q.streams = slices.Delete(q.streams, from, to)
	o.AddShelf(shelf)
	o.plan(q)
	return nil
}

// AddShelf gives a shelf its place. For those of earlier processes, call it after Load and Adopt, and before Relink.
func (o *Outbox[T]) AddShelf(shelf *Shelf) {
	s := o.insert(&proto.GroupOrigin{Realm: shelf.Ref.Realm, Group: shelf.Ref.Name, Birth: shelf.Birth})
	s.shelf = shelf
	s.sealed = true
	s.inherited = true
	s.spell = shelf.Spell
	s.park()
	o.shelved += shelf.Count
}

// Wanted returns a shelf whose messages must be sent next, or nil. The driver reads it, and calls Unshelve.
func (o *Outbox[T]) Wanted() *Shelf {
	if o.shelved == 0 {
		return nil
	}
	// Half of the room is left for new messages. A shelf that leads cannot wait, since nothing else would make room.
	roomy := o.kept.count < KeptMessages/2 && o.kept.bytes < KeptBytes/2
	for _, q := range o.sortedQueues() {
		if head := q.streams[0]; head.shelf != nil && (!q.resting || !head.parked) {
			return head.shelf
		}
		// The last stream that is cleared for the spool holds up all that follow it.
		if s := q.streams[max(q.cleared-1, 0)]; s.shelf != nil && !s.parked && roomy {
			return s.shelf
		}
	}
	return nil
}

// Unshelve puts what another outbox has loaded from a shelf in that shelf's place, and notes it as its own.
func (o *Outbox[T]) Unshelve(shelf *Shelf, loaded *Outbox[T]) error {
	q := o.queues[shelf.Ref]
	if err := o.Adopt(loaded); err != nil {
		return err
	}
	q.streams = slices.DeleteFunc(q.streams, func(s *outStream[T]) bool { return s.shelf == shelf })
	o.shelved -= shelf.Count
	for origin := range loaded.streams {
		if s := o.streams[origin]; s != nil {
			s.park()
		}
	}
	o.plan(q)
	return nil
}
