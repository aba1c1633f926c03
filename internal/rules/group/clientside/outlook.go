package clientside

// A stream that an earlier process has stored need not be offered again, if this station's spool will deliver it ahead
// of whatever is stored now. Only the station can say so, by naming the spell that the stream was stored in. Until it
// has, and as soon as that spell is over, every stream takes its turn like one that was never stored.

import (
	"slices"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// Spooled returns the routes to ask the station about: those of groups that may have messages in its spool.
func (o *Outbox[T]) Spooled() (routes []*proto.GroupOutlook_Route) {
	inSpool := func(s *outStream[T]) bool { return (s.spell != "" && s.hasMessages()) || s.stored > s.confirmed }
	for _, q := range o.sortedQueues() {
		if slices.ContainsFunc(q.streams, inSpool) {
			routes = append(routes, &proto.GroupOutlook_Route{Realm: q.ref.Realm, Group: q.ref.Name})
		}
	}
	return routes
}

// Learn takes the station's answer, which stands until the next Learn or Relink. The queues of stuck routes rest.
func (o *Outbox[T]) Learn(routes []*proto.GroupOutlook_Route) {
	before := o.known
	o.known = nil
	for _, q := range before {
		q.spell = ""
		q.resting = false
	}
	for _, route := range routes {
		if q := o.queues[group.RefOf(route)]; q != nil && route.Spell != "" {
			q.spell = route.Spell
			q.resting = route.Stuck
			o.known = append(o.known, q)
		}
	}
	for _, q := range slices.Concat(before, o.known) {
		o.review(q)
	}
}

// review follows a change in what is known of a queue's route.
func (o *Outbox[T]) review(q *queue[T]) {
	changed := false
	for _, s := range q.streams {
		was := s.parked
		s.park()
		changed = changed || s.parked != was
	}
	if changed {
		o.plan(q)
	} else if len(q.streams) > 0 { // it may have stopped resting
		o.offerTurn(q.streams[0])
	}
}

// inSpell reports whether the present station's spool has taken all of a stream, in a spell that still lasts.
func (s *outStream[T]) inSpell() bool { return s.spell != "" && s.spell == s.queue.spell }

// park finds out whether a stream is parked. One that has been offered on this link is not: the spool brings its outcomes.
func (s *outStream[T]) park() { s.parked = s.inherited && s.inSpell() && s.lanes[toSpool].sent == 0 }

// Resting reports whether any queue rests.
func (o *Outbox[T]) Resting() bool {
	return slices.ContainsFunc(o.known, func(q *queue[T]) bool { return q.resting })
}

// Rests reports whether a group's queue does.
func (o *Outbox[T]) Rests(ref group.Ref) bool { return o.queues[ref] != nil && o.queues[ref].resting }
