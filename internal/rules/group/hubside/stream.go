package hubside

import (
	"bytes"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

const (
	day = int64(24 * time.Hour)
	// streamLife is how long the hubs remember a stream that is not used.
	streamLife = 30 * day
	// sweepStep old streams or keys are deleted for each new one, so that they go faster than they come.
	sweepStep = 4
)

// senderState is the hubs' record of a stream, which is one sender's counters for one group, and its place in the tables.
type senderState struct {
	*proto.GroupStream
	id    kv.Key
	birth int64
	// listed is its place in an index by age, or nil if it is new.
	listed kv.Key
}

// loadStream returns an origin's stream, which may be new.
//
// A stream counts as used no earlier than its birth. So any that has been forgotten is too old to be taken for new.
func loadStream(r kv.Reader, stamp int64, o *proto.GroupOrigin) (senderState, error) {
	id := kv.Key(nil).Text(o.Sender).Text(o.Realm).Text(o.Group).Number(uint64(o.Birth)).Number(o.Nonce)
	s := senderState{id: id, birth: o.Birth}
	s.GroupStream = kv.Load[proto.GroupStream](r, streams.Bytes(s.id))
	if s.GroupStream == nil {
		s.GroupStream = new(proto.GroupStream)
	}
	if s.Used != 0 {
		s.listed = ageOf(s.GroupStream)
	}
	if max(s.Used, s.birth) < stamp-streamLife {
		return s, fault.Conflict.Errorf("by its own clock this sender has been silent for 30 days, so the hubs cannot tell "+
			"whether this is a repeat; check its clock, and read %v before sending again", group.RefOf(o))
	}
	return s, nil
}

// save stores a stream as used now, and keeps it listed by its age.
func (s senderState) save(tx kv.Txn, stamp int64) {
	s.Used = max(stamp, s.birth)
	kv.Save(tx, streams.Bytes(s.id), s.GroupStream)
	age := ageOf(s.GroupStream)
	switch {
	case s.listed == nil: // a new stream pays for clearing away old ones
		sweep(tx, streams, streamsByDay, dayKey(stamp-streamLife), 1)
	case bytes.Equal(s.listed, age):
		return
	default:
		tx.Delete(s.listed.Bytes(s.id))
	}
	tx.Set(age.Bytes(s.id), s.id)
}

// ageOf returns the start of a stream's key in the index by which it is swept.
func ageOf(s *proto.GroupStream) kv.Key {
	if s.Over {
		return streamsOver.Number(uint64(s.Used))
	}
	return dayKey(s.Used)
}

func dayKey(stamp int64) kv.Key { return streamsByDay.Number(uint64(max(stamp, 0) / day)) }

// sweep deletes a few of a table's records for each that is added: those that its index lists before end.
func sweep(tx kv.Txn, table, index, end kv.Key, added int) (swept int) {
	for key, id := range tx.Scan(index, end) {
		tx.Delete(table.Bytes(id))
		tx.Delete(key)
		swept++
		if swept == added*sweepStep {
			break
		}
	}
	return swept
}

// record uses up the next count counters, which got the numbers from seq upwards or else a refusal.
// Reported says that the refused messages have gone to an inbox.
func (s senderState) record(count, seq uint64, refusal error, reported bool) {
	next := &proto.GroupOutcome{First: s.Last + 1, Last: s.Last + count, Seq: seq, Refusal: fault.Encode(refusal), Reported: reported}
	s.Last = next.Last
	if n := len(s.Outcomes); n > 0 {
		prior := s.Outcomes[n-1]
		// The last outcome is extended if these had the same refusal, or got the entries that follow its own.
		sameRefusal := proto.Equal(prior.Refusal, next.Refusal) && prior.Reported == reported
		if sameRefusal && (refusal != nil || group.SeqOf(prior, next.First) == seq) {
			prior.Last = next.Last
			return
		}
	}
	s.Outcomes = append(s.Outcomes, next)
}

// confirm drops the outcomes that end at or before counter.
func (s senderState) confirm(counter uint64) {
	s.Outcomes = slices.DeleteFunc(s.Outcomes, func(o *proto.GroupOutcome) bool { return o.Last <= counter })
}

// outcomes returns those of the counters first to last, and of no others: a copy of the sender would take them for its own.
func (s senderState) outcomes(first, last uint64) (found []*proto.GroupOutcome) {
	known := s.Last + 1 // the first counter whose outcome is still kept
	if len(s.Outcomes) > 0 {
		known = s.Outcomes[0].First
	}
	if first < known && first <= last { // mostly a late copy, whose sender has stopped listening for these
		lost := fault.Conflict.Errorf("this message was answered before, and the answer is no longer kept; read the group to see it")
		found = append(found, &proto.GroupOutcome{First: first, Last: min(last, known-1), Refusal: fault.Encode(lost)})
	}
	for _, o := range s.Outcomes {
		part := &proto.GroupOutcome{First: max(o.First, first), Last: min(o.Last, last), Refusal: o.Refusal}
		if part.First > part.Last {
			continue
		}
		if o.Refusal == nil {
			part.Seq = group.SeqOf(o, part.First)
		}
		found = append(found, part)
	}
	return found
}
