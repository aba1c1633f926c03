package group

import (
	"maps"
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/proto"
)

// A client has no more than LinkBatches unanswered on its link, and starts none while they hold LinkBytes.
const (
	LinkBatches = 256
	LinkBytes   = 4 << 20
)

// A station keeps to the same rule on its link to a hub, with these.
const (
	RelayBatches = 1024
	RelayBytes   = 8 << 20
)

const (
	Window = 4096
	// outboxBytes is the size at which an outbox is full, as it is with Window messages.
	outboxBytes = 8 << 20
	// batchBytes is the most that a batch of several messages holds.
	batchBytes = 64 << 10
	// streamBatches may be unanswered for one stream. Later messages wait and go together, so batching needs no timer.
	streamBatches = 16
	// keptStreams is how many streams an outbox has before it drops the idle ones.
	keptStreams = 2 * Window
)

// Outbox is a sender's messages that have no outcome yet. T is whatever waits for one.
type Outbox[T any] struct {
	// NewOrigin makes an instance. Finish is called once for each message.
	NewOrigin func(group string) *proto.GroupOrigin
	Finish    func(waiter T, seq uint64, err error)

	streams      map[string]*outStream[T]
	turns        []*outStream[T] // those that may have something to send
	count, bytes int

	flights     map[uint64]flight[T] // by ticket
	flightBytes int
	lastTicket  uint64
}

type outStream[T any] struct {
	origin    *proto.GroupOrigin
	used      int64
	confirmed uint64
	messages  []message[T] // messages[i] has the counter confirmed+1+i
	sent      int          // how many of them have been sent in this round
	round     int          // rises when sending starts again from the oldest
	flights   int
	hasTurn   bool
}

type message[T any] struct {
	data     []byte
	waiter   T
	finished bool
}

type flight[T any] struct {
	stream       *outStream[T]
	round, bytes int
}

// Len returns the number of messages.
func (o *Outbox[T]) Len() int { return o.count }

// Full reports whether Add must wait.
func (o *Outbox[T]) Full() bool { return o.count >= Window || o.bytes >= outboxBytes }

// Add queues a message, and keeps data. The outbox must not be full.
func (o *Outbox[T]) Add(now int64, group string, data []byte, waiter T) {
	s := o.streams[group]
	// With nothing outstanding a new instance is safe, and the hubs may have forgotten the old one.
	if s == nil || (len(s.messages) == 0 && now-s.used > day) {
		if o.streams == nil {
			o.streams, o.flights = map[string]*outStream[T]{}, map[uint64]flight[T]{}
		}
		if len(o.streams) >= keptStreams {
			maps.DeleteFunc(o.streams, func(_ string, s *outStream[T]) bool { return len(s.messages) == 0 })
		}
		s = &outStream[T]{origin: o.NewOrigin(group)}
		o.streams[group] = s
	}
	s.used = now
	s.messages = append(s.messages, message[T]{data: data, waiter: waiter})
	o.count++
	o.bytes += len(data)
	o.offerTurn(s)
}

func (s *outStream[T]) canSend() bool { return s.sent < len(s.messages) && s.flights < streamBatches }

func (o *Outbox[T]) offerTurn(s *outStream[T]) {
	if !s.hasTurn && s.canSend() {
		s.hasTurn = true
		o.turns = append(o.turns, s)
	}
}

// Next returns a batch to send, or nil if there is none or the link's window is full.
func (o *Outbox[T]) Next() *proto.GroupSend {
	for len(o.turns) > 0 && len(o.flights) < LinkBatches && o.flightBytes < LinkBytes {
		s := o.turns[0]
		o.turns, s.hasTurn = o.turns[1:], false
		if !s.canSend() {
			continue
		}
		o.lastTicket++
		send := &proto.GroupSend{Ticket: o.lastTicket, Origin: s.origin, First: s.confirmed + 1 + uint64(s.sent), Confirmed: s.confirmed}
		for end := min(len(s.messages), s.sent+maxBatchCount); s.sent < end; s.sent++ {
			data := s.messages[s.sent].data
			if len(send.Packed) > 0 && len(send.Packed)+len(data) > batchBytes {
				break
			}
			send.Packed = Pack(send.Packed, data)
		}
		o.flights[send.Ticket] = flight[T]{s, s.round, len(send.Packed)}
		o.flightBytes += len(send.Packed)
		s.flights++
		o.offerTurn(s)
		return send
	}
	return nil
}

// Answer takes the answer to a batch, and reports whether its stream must start again.
// One from an earlier link is ignored.
func (o *Outbox[T]) Answer(sent *proto.GroupSent) (rewound bool) {
	f, ok := o.flights[sent.Ticket]
	if !ok {
		return false
	}
	s := f.stream
	delete(o.flights, sent.Ticket)
	o.flightBytes -= f.bytes
	s.flights--
	if sent.Error != nil {
		o.end(s, fault.Decode(sent.Error))
		return false
	}
	if rewound = sent.Resend && f.round == s.round; rewound {
		s.sent = 0
		s.round++
	}
	for _, outcome := range sent.Outcomes {
		o.settle(s, outcome)
	}
	o.offerTurn(s)
	return rewound
}

func (o *Outbox[T]) settle(s *outStream[T], outcome *proto.GroupOutcome) {
	refusal := fault.Decode(outcome.Refusal)
	for n := max(outcome.First, s.confirmed+1); n <= min(outcome.Last, s.confirmed+uint64(len(s.messages))); n++ {
		m := &s.messages[n-s.confirmed-1]
		if m.finished {
			continue
		}
		if m.finished = true; refusal != nil {
			o.Finish(m.waiter, 0, refusal)
		} else {
			o.Finish(m.waiter, seqOf(outcome, n), nil)
		}
	}
	for len(s.messages) > 0 && s.messages[0].finished {
		o.pop(s)
	}
	if fault.CodeOf(refusal) == fault.Conflict && len(s.messages) == 0 { // the stream's incarnation has ended
		o.end(s, refusal)
	}
}

func (o *Outbox[T]) pop(s *outStream[T]) {
	o.count--
	o.bytes -= len(s.messages[0].data)
	s.messages[0] = message[T]{}
	s.messages, s.sent = s.messages[1:], max(s.sent-1, 0)
	s.confirmed++
}

// end fails a stream's messages. The next one to its group starts a new instance.
func (o *Outbox[T]) end(s *outStream[T], reason error) {
	for len(s.messages) > 0 {
		if m := s.messages[0]; !m.finished {
			o.Finish(m.waiter, 0, reason)
		}
		o.pop(s)
	}
	if o.streams[s.origin.Group] == s {
		delete(o.streams, s.origin.Group)
	}
}

// Relink starts every stream again, for a new link.
func (o *Outbox[T]) Relink() {
	clear(o.flights)
	o.flightBytes = 0
	for _, group := range slices.Sorted(maps.Keys(o.streams)) {
		s := o.streams[group]
		s.sent, s.flights = 0, 0
		o.offerTurn(s)
	}
}

// Abandon fails every message.
func (o *Outbox[T]) Abandon(reason error) {
	for _, group := range slices.Sorted(maps.Keys(o.streams)) {
		o.end(o.streams[group], reason)
	}
}
