package clientside

import (
	"cmp"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

const (
	// BatchBytes is the most that a batch of several messages holds.
	BatchBytes = 64 << 10
	// StreamBatches may be on their way to the hubs for one stream. Later messages wait and go together, so batching needs no timer.
	StreamBatches = 16
	// Once eagerBatches and eagerMessages are on their way, a batch must hold a quarter as much as they do.
	// So a busy sender's batches are few and even. It costs a steady one up to a quarter of a round trip.
	eagerBatches  = 4
	eagerMessages = 256
)

// The lanes. Each has a window of its own, so that batches which wait for the hubs cannot keep others from the spool.
const (
	toSpool = iota
	toHubs
)

type lane[T any] struct {
	turns  []*outStream[T] // those that may have something to send
	flying tally
}

// progress is a stream's part of a lane, on the present link.
type progress struct {
	sent    uint64 // the last counter
	flights int
	hasTurn bool
}

// flight is a batch that has been sent on the present link, and has had no answer.
type flight[T any] struct {
	stream      *outStream[T]
	lane        int
	round       int
	bytes       int
	first, last uint64 // counters
	exposed     uint64 // the stream's, before this
}

// open reports whether a lane's window has room for another batch.
func (l *lane[T]) open() bool {
	return l.flying.count < group.LinkBatches && l.flying.bytes < group.LinkBytes
}

// flights returns how many of the stream's batches have had no answer on the present link.
func (s *outStream[T]) flights() int { return s.lanes[toSpool].flights + s.lanes[toHubs].flights }

// ready returns the counters that s could send in a lane. There are none if first > last.
func (s *outStream[T]) ready(lane int) (first, last uint64) {
	first = max(s.lanes[lane].sent, s.confirmed) + 1
	flights := s.lanes[lane].flights
	if s.diverged != 0 { // nothing more goes until its messages have moved to a new stream
		return first, 0
	}
	if s.parked && s.queue.resting { // the spool has it, and has no outcome to give
		return first, 0
	}
	if lane == toSpool {
		// Only one batch at a time goes to the spool, so that when it is refused nothing after it has been exposed.
		if flights == 0 && s.cleared && !s.parked {
			return first, min(s.spoolTo, s.last())
		}
		return first, 0
	}
	// A parked stream asks the hubs for its outcomes. In the spool it would wait behind all that came after it.
	awaitsSpool := s.spoolTo > s.confirmed && !s.parked
	if !s.leads() || awaitsSpool || flights >= StreamBatches {
		return first, 0
	}
	if flights >= eagerBatches && !s.gathered(first) {
		return first, 0
	}
	return first, s.last()
}

// gathered reports whether the messages from first onwards are worth a batch.
func (s *outStream[T]) gathered(first uint64) bool {
	flying := first - 1 - s.confirmed
	waiting := s.last() + 1 - first
	return flying < eagerMessages || 4*waiting >= flying
}

// offerTurn puts a stream in line in each lane where it has something to send.
func (o *Outbox[T]) offerTurn(s *outStream[T]) {
	for i := range o.lanes {
		if first, last := s.ready(i); first <= last && !s.lanes[i].hasTurn {
			s.lanes[i].hasTurn = true
			o.lanes[i].turns = append(o.lanes[i].turns, s)
		}
	}
}

// Next returns a batch to send, or nil if there is none or the link's windows are full.
func (o *Outbox[T]) Next() *proto.GroupSend {
	for i := range o.lanes {
		l := &o.lanes[i]
		for len(l.turns) > 0 && l.open() {
			s := l.turns[0]
			l.turns = l.turns[1:]
			s.lanes[i].hasTurn = false
			first, last := s.ready(i)
			if o.NoLabels {
				last = s.lastUnlabelled(first, last)
			}
			if first <= last {
				return o.launch(s, i, first, last)
			}
		}
	}
	return nil
}

// lastUnlabelled returns how far the counters first to last go before a message has a label.
func (s *outStream[T]) lastUnlabelled(first, last uint64) uint64 {
	for n := first; n <= last; n++ {
		if s.at(n).Label != nil {
			return n - 1
		}
	}
	return last
}

// launch makes a batch of as many of the counters first to limit as fit, and counts it as on its way in a lane.
func (o *Outbox[T]) launch(s *outStream[T], lane int, first, limit uint64) *proto.GroupSend {
	send, last := s.batch(first, min(limit, first+group.MaxBatchCount-1), o.MoreKeys)
	size := group.InSend(send).Size()
	o.lastTicket++
	send.Ticket = o.lastTicket
	send.Store = lane == toSpool
	o.flights[send.Ticket] = flight[T]{
		stream:  s,
		lane:    lane,
		round:   s.round,
		bytes:   size,
		first:   first,
		last:    last,
		exposed: s.exposed,
	}
	o.lanes[lane].flying.add(1, size)
	s.lanes[lane].sent = last
	s.lanes[lane].flights++
	s.strayed = s.strayed || send.Store
	s.exposed = max(s.exposed, last)
	o.offerTurn(s)
	return send
}

// batch packs messages from first onwards, and returns the counter of the last that fits.
func (s *outStream[T]) batch(first, limit uint64, moreKeys bool) (send *proto.GroupSend, last uint64) {
	head := s.at(first)
	send = &proto.GroupSend{
		Origin:    s.origin,
		First:     first,
		Confirmed: s.confirmed,
		Expect:    head.Expect,
		Key:       head.Key,
		Written:   head.written,
		Movable:   true,
	}
	// A condition holds for a whole batch, so a message that has one goes alone. Keys go together only behind a first
	// one, and never to All, since a signature does not cover them.
	keyed := moreKeys && head.Key != "" && s.queue.ref != group.All
	alone := func(m *message[T]) bool { return m.Expect != nil || (m.Key != "" && !keyed) }
	size := 0
	labelled := false
	spread := false // some were handed in later than the first
	for n := first; n <= limit; n++ {
		m := s.at(n)
		if n > first && (alone(head) || alone(m) || size+m.Size()+len(m.Key) > BatchBytes) {
			break
		}
		size += protowire.SizeBytes(len(m.Data)) + group.LabelSize(m.Label) + len(m.Key)
		labelled = labelled || m.Label != nil
		spread = spread || m.after(head) > 0
		last = n
	}
	send.Packed = make([]byte, 0, size)
	for n := first; n <= last; n++ {
		m := s.at(n)
		send.Packed = group.Pack(send.Packed, m.Data)
		send.Report = send.Report || m.Store || s.inherited
		if labelled {
			send.Labels = append(send.Labels, cmp.Or(m.Label, noLabel))
		}
		if keyed && n > first {
			send.MoreKeys = append(send.MoreKeys, m.Key)
		}
		if spread {
			send.Later = append(send.Later, m.after(head))
		}
	}
	return send, last
}

// noLabel stands for a message that has none, in a batch with others that do.
var noLabel = new(proto.GroupLabel)

// after returns how many milliseconds after another this message was handed in.
func (m *message[T]) after(other *message[T]) uint64 {
	return uint64(max(time.Duration(m.written-other.written).Milliseconds(), 0))
}

// Answer takes the answer to a batch, and reports whether its stream must start again.
// One with a ticket from an earlier link is ignored.
func (o *Outbox[T]) Answer(sent *proto.GroupSent) (rewound bool) {
	f, flying := o.flights[sent.Ticket]
	s := f.stream
	if flying {
		delete(o.flights, sent.Ticket)
		o.lanes[f.lane].flying.add(-1, f.bytes)
		s.lanes[f.lane].flights--
	} else {
		// The outcomes of spooled batches come later, and name their stream.
		s = o.streamOf(sent.Origin)
		if s == nil {
			return false
		}
	}
	switch {
	case sent.Error != nil && s.inherited:
		// The hubs have put this batch's messages in an inbox, but only those. The stream's others must still be sent,
		// or nobody would ever hear of them.
		if !flying {
			f.last = s.stored
		}
		o.settle(s, []*proto.GroupOutcome{{First: f.first, Last: f.last, Refusal: sent.Error}})
	case sent.Error != nil:
		o.settle(s, sent.Outcomes)
		o.end(s, fault.Decode(sent.Error))
	case sent.Diverged != 0 && (s.diverged == 0 || sent.Diverged < s.diverged):
		s.diverged = sent.Diverged
	case sent.Stored && flying:
		o.store(s, f, sent.Spell)
	case sent.Unstored != nil && flying:
		o.withdraw(s, f, fault.Decode(sent.Unstored))
	case sent.Resend && flying && f.lane == toSpool:
		rewound = true
		s.unexpose(f)
	case sent.Resend && flying && f.round == s.round:
		// The other batches of this round will be sent back too, and must not start it all again.
		rewound = true
		s.lanes[toHubs].sent = 0
		s.round++
	}
	o.settle(s, sent.Outcomes)
	if s.diverged != 0 && s.flights() == 0 {
		o.move(s)
	}
	o.offerTurn(s)
	o.advance(s.queue)
	return rewound
}

// store handles a batch that the spool took.
func (o *Outbox[T]) store(s *outStream[T], f flight[T], spell string) {
	for n := max(f.first, s.confirmed+1); n <= min(f.last, s.last()); n++ {
		m := s.at(n)
		if !m.Store {
			continue
		}
		if isFirst := o.answer(m); isFirst {
			o.Stored(m.waiter, nil)
		}
	}
	s.stored = f.last
	if s.stored == s.last() && s.spell != spell {
		s.spell = spell
		o.noteFrom(s, s.last()+1)
	}
}

// unexpose handles a batch that the spool did not take. Its messages are no more exposed than they were before it.
func (s *outStream[T]) unexpose(f flight[T]) {
	s.lanes[toSpool].sent = f.first - 1
	if f.last > f.exposed { // then its end has no outcome, so nothing else has been sent since
		s.exposed = f.exposed
	}
}

// withdraw handles a batch that the spool refused. What waited behind it cannot be stored either.
func (o *Outbox[T]) withdraw(s *outStream[T], f flight[T], reason error) {
	s.unexpose(f)
	i := slices.Index(s.queue.streams, s)
	if i < 0 { // nothing waits behind it
		s.spoolTo = 0
		return
	}
	for _, later := range s.queue.streams[i:] {
		if !later.parked {
			o.giveUpSpool(later, reason)
		}
	}
}

// giveUpSpool answers every message of a stream that was waiting for the spool. Those that are nowhere else are refused
// for good, and give their counters to later messages. The rest go on to the hubs.
func (o *Outbox[T]) giveUpSpool(s *outStream[T], reason error) {
	s.spoolTo = 0
	if s.inherited {
		return
	}
	exposed := max(s.exposed, s.pinned, s.confirmed)
	for _, m := range o.truncate(s, exposed+1) {
		if m.Store {
			o.Finish(m.waiter, 0, reason)
		} else {
			o.push(s, m)
		}
	}
	o.noteFrom(s, min(exposed, s.last())+1)
	for i := range s.messages {
		m := &s.messages[i]
		if !m.Store {
			continue
		}
		if isFirst := o.answer(m); isFirst {
			o.Stored(m.waiter, fault.Unavailable.Errorf("the message may still be ordered, since it was sent before a link broke, but %w", reason))
		}
	}
}

// Relink starts every stream again, for a new link. The station may be another, with another spool.
func (o *Outbox[T]) Relink() {
	clear(o.flights)
	o.lanes = [2]lane[T]{}
	o.MoreKeys = false
	o.known = nil
	for _, q := range o.sortedQueues() {
		q.spell = ""
		q.resting = false
		for _, s := range q.streams {
			s.strayed = s.strayed || s.flights() > 0
			s.lanes = [2]progress{}
			s.stored = 0
			s.diverged = 0 // it is found again, with the outcomes that the old link did not bring
			s.parked = false
		}
		o.plan(q)
	}
}

// Farewells is for an outbox that takes no more messages, and none of whose notes has reached a disk.
// It returns a batch for each stream that nobody can repeat, so that the hubs need not remember it.
func (o *Outbox[T]) Farewells() (farewells []*proto.GroupSend) {
	for _, s := range o.sorted() {
		settled := s.confirmed > 0 && !s.hasMessages() && s.flights() == 0
		if settled && !s.strayed && !s.inherited {
			farewells = append(farewells, &proto.GroupSend{Origin: s.origin, Confirmed: s.confirmed, Farewell: true})
		}
	}
	return farewells
}
