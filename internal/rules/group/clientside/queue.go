package clientside

// A process never adds to a stream that it has loaded: the notes may have been copied, and another process may be
// giving the next counters to messages of its own. So one group can have several streams, which wait in a queue.
//
// Counters keep each stream in order, and these rules keep the streams in order:
//   - Only the first stream of a queue sends to the hubs.
//   - A stream goes to a spool only once that has all the earlier ones. The spool delivers them as they came.

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// queue is the streams to one group, in order of birth. All but the last are sealed.
type queue[T any] struct {
	ref     group.Ref
	streams []*outStream[T]
	cleared int // how many of them, from the first, may go to the spool
	// spell and resting are the present station's last word on its spool: see Learn.
	spell   string
	resting bool
}

// instance is an origin as a map's key. The sender is always the same.
type instance struct {
	ref   group.Ref
	birth int64
	nonce uint64
}

func instanceOf(o *proto.GroupOrigin) instance {
	return instance{group.RefOf(o), o.GetBirth(), o.GetNonce()}
}

// streamOf returns the stream of an origin, or nil if it has ended.
func (o *Outbox[T]) streamOf(origin *proto.GroupOrigin) *outStream[T] {
	return o.streams[instanceOf(origin)]
}

// Has reports whether the outbox has any message to a group.
func (o *Outbox[T]) Has(ref group.Ref) bool {
	q := o.queues[ref]
	return q != nil && slices.ContainsFunc(q.streams, (*outStream[T]).hasMessages)
}

func (s *outStream[T]) hasMessages() bool { return len(s.messages) > 0 || s.shelf != nil }

// leads reports whether s is the first of its queue.
func (s *outStream[T]) leads() bool { return len(s.queue.streams) > 0 && s.queue.streams[0] == s }

// spooled reports whether later streams may follow s to the spool.
func (s *outStream[T]) spooled() bool {
	return s.parked || (s.shelf == nil && max(s.stored, s.confirmed) >= s.last())
}

// newest returns the stream that takes a group's next message.
func (o *Outbox[T]) newest(now int64, ref group.Ref) *outStream[T] {
	var before *outStream[T]
	if q := o.queues[ref]; q != nil {
		before = q.streams[len(q.streams)-1]
		// With nothing outstanding a new instance is safe, and the hubs may have forgotten the old one.
		if len(before.messages) == 0 && now-before.used > int64(24*time.Hour) {
			before.sealed = true
		}
		if !before.sealed {
			return before
		}
	}
	origin := o.NewOrigin(ref)
	if before != nil { // the clock may have been set back
		origin.Birth = max(origin.Birth, before.origin.Birth+1)
	}
	if len(o.queues) >= keptStreams {
		o.dropIdle()
	}
	s := o.open(origin)
	o.advance(s.queue)
	return s
}

// open makes a stream, at its place in its queue.
func (o *Outbox[T]) open(origin *proto.GroupOrigin) *outStream[T] {
	s := o.insert(origin)
	o.streams[instanceOf(origin)] = s
	return s
}

// insert is open for a stream that no answer will name.
func (o *Outbox[T]) insert(origin *proto.GroupOrigin) *outStream[T] {
	if o.streams == nil {
		o.queues = map[group.Ref]*queue[T]{}
		o.streams = map[instance]*outStream[T]{}
		o.flights = map[uint64]flight[T]{}
	}
	ref := group.RefOf(origin)
	if o.queues[ref] == nil {
		o.queues[ref] = &queue[T]{ref: ref}
	}
	q := o.queues[ref]
	s := &outStream[T]{origin: origin, queue: q}
	place := len(q.streams)
	for place > 0 && q.streams[place-1].origin.Birth > origin.Birth {
		place--
	}
	q.streams = slices.Insert(q.streams, place, s)
	return s
}

// prune drops the streams at the head of a queue that will never send again.
func (o *Outbox[T]) prune(q *queue[T]) {
	for len(q.streams) > 0 && q.streams[0].sealed && !q.streams[0].hasMessages() {
		delete(o.streams, instanceOf(q.streams[0].origin))
		q.streams[0] = nil
		q.streams = q.streams[1:]
		q.cleared = max(q.cleared-1, 0)
	}
	if len(q.streams) == 0 && o.queues[q.ref] == q {
		delete(o.queues, q.ref)
	}
}

func (o *Outbox[T]) dropIdle() {
	for _, q := range o.queues {
		if len(q.streams) == 1 && len(q.streams[0].messages) == 0 {
			q.streams[0].sealed = true
			o.prune(q)
		}
	}
}

// advance gives turns to the streams that no longer wait for an earlier one.
func (o *Outbox[T]) advance(q *queue[T]) {
	o.prune(q)
	if len(q.streams) == 0 {
		return
	}
	o.offerTurn(q.streams[0])
	for q.cleared < len(q.streams) {
		if q.cleared > 0 && !q.streams[q.cleared-1].spooled() {
			break
		}
		s := q.streams[q.cleared]
		s.cleared = true
		q.cleared++
		o.offerTurn(s)
	}
}

// spoolEarlier has the streams before s, which is the newest, go by the spool.
func (o *Outbox[T]) spoolEarlier(s *outStream[T]) {
	for _, earlier := range s.queue.streams[:len(s.queue.streams)-1] {
		earlier.spoolTo = earlier.last()
		o.offerTurn(earlier)
	}
}

// plan decides afresh what must go by the spool: everything up to the last message that asks to be stored.
func (o *Outbox[T]) plan(q *queue[T]) {
	laterIsStored := false
	for _, s := range slices.Backward(q.streams) {
		s.cleared = false
		s.spoolTo = s.last()
		for !laterIsStored && s.spoolTo > s.confirmed && !s.at(s.spoolTo).Store {
			s.spoolTo--
		}
		laterIsStored = laterIsStored || s.spoolTo > s.confirmed || s.shelf != nil
	}
	q.cleared = 0
	for _, s := range q.streams {
		o.offerTurn(s)
	}
	o.advance(q)
}

// move gives a new instance to the messages of a stream that has diverged. None of its batches is on its way, so those
// that have no outcome were not taken.
func (o *Outbox[T]) move(s *outStream[T]) {
	from := max(s.diverged, s.confirmed+1)
	s.diverged = 0
	if from > s.last() {
		return
	}
	origin := o.NewOrigin(s.queue.ref)
	origin.Birth = max(origin.Birth, s.origin.Birth)
	if s != s.queue.streams[len(s.queue.streams)-1] { // so that it comes next
		origin.Birth = s.origin.Birth
	}
	next := o.open(origin)
	next.sealed = s.sealed
	next.inherited = s.inherited
	next.used = s.used
	for _, m := range o.truncate(s, from) {
		if !m.finished {
			o.push(next, m)
		}
	}
	next.exposed = next.last() // some may have been answered as stored, so none can be taken back
	s.sealed = true
	s.exposed = s.last()
	s.lanes[toSpool].sent = 0
	s.lanes[toHubs].sent = 0
	// In this order, a crash between the two loses nothing.
	o.noteFrom(next, 1)
	o.noteFrom(s, from)
	o.plan(s.queue)
}

func (o *Outbox[T]) sortedQueues() []*queue[T] {
	return slices.SortedFunc(maps.Values(o.queues), func(a, b *queue[T]) int {
		return cmp.Or(cmp.Compare(a.ref.Realm, b.ref.Realm), cmp.Compare(a.ref.Name, b.ref.Name))
	})
}

func (o *Outbox[T]) sorted() (streams []*outStream[T]) {
	for _, q := range o.sortedQueues() {
		streams = append(streams, q.streams...)
	}
	return streams
}
