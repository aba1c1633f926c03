package group

import (
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/kv"
	"github.com/baton/baton/internal/names"
	"github.com/baton/baton/internal/proto"
)

const (
	// maxBatch bounds an encoded send, so that it fits in a frame whatever a station or a page adds to it.
	maxBatch = MaxMessage + 4<<10
	// maxBatchCount bounds the messages of a send, and so the outcomes of its answer.
	maxBatchCount = 1024
	// Window is how many messages a sender may have that it has not confirmed.
	Window = 4096
)

// CheckSend returns the number of messages in s, or an error if it is malformed, whatever the state.
func CheckSend(s *proto.GroupSend) (count uint64, err error) {
	if err := names.Check("group", s.Origin.GetGroup()); err != nil {
		return 0, err
	}
	for rest := s.Packed; len(rest) > 0; count++ {
		message, after, ok := Unpack(rest)
		if !ok {
			return 0, fault.Protocol.Errorf("malformed batch: message %d is cut short", count+1)
		}
		if err := CheckSize(len(message)); err != nil {
			return 0, err
		}
		rest = after
	}
	switch size := proto.Size(s); {
	case count == 0 || count > maxBatchCount || size > maxBatch:
		return 0, fault.Protocol.Errorf("malformed batch: it has %d messages in %d bytes", count, size)
	case s.First <= s.Confirmed || s.First-s.Confirmed > Window-count+1:
		return 0, fault.Protocol.Errorf("malformed batch: it starts at counter %d, and confirms %d", s.First, s.Confirmed)
	}
	return count, nil
}

// Send takes the messages of a batch that are new, and answers for all of them.
// Grown is the incarnation that got entries, or 0.
func Send(tx kv.Txn, stamp int64, send *proto.GroupSend) (sent *proto.GroupSent, grown uint64) {
	sent = &proto.GroupSent{Ticket: send.Ticket}
	count, err := CheckSend(send)
	var s stream
	if err == nil {
		s, err = loadStream(tx, stamp, send.Origin)
	}
	if err != nil {
		sent.Error = fault.Encode(err)
		return sent, 0
	}
	if send.First > s.Last+1 {
		sent.Resend = true
		return sent, 0
	}
	s.confirm(send.Confirmed)
	last := send.First + count - 1
	if last > s.Last {
		packed := send.Packed
		for range s.Last + 1 - send.First {
			_, packed, _ = Unpack(packed)
		}
		seq, refusal := s.publish(tx, stamp, send.Origin, packed, last-s.Last)
		s.record(last-s.Last, seq, refusal)
		if refusal == nil {
			grown = s.Incarnation
		}
	}
	s.save(tx, stamp)
	sent.Outcomes = s.outcomes(send.First, last)
	return sent, grown
}

func (s stream) publish(tx kv.Txn, stamp int64, o *proto.GroupOrigin, packed []byte, count uint64) (seq uint64, refusal error) {
	g, err := find(tx, o.Sender, o.Group, s.Incarnation)
	if err != nil {
		return 0, err
	}
	s.Incarnation = g.Incarnation
	if _, err := g.joined(tx, o.Sender); err != nil {
		return 0, err
	}
	return g.append(tx, &proto.GroupBlock{Sender: o.Sender, Time: stamp, Packed: packed}, count), nil
}
