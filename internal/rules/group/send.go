package group

import (
	"crypto/ed25519"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/ruleset"
)

const (
	// maxBatch bounds an encoded send, so that it fits in a frame whatever a station or a page adds to it.
	maxBatch = MaxMessage + 4<<10
	// maxBatchCount bounds the messages of a send, and so the outcomes of its answer.
	maxBatchCount = 1024
	// maxUnconfirmed bounds the messages of a stream whose outcomes the hubs keep.
	maxUnconfirmed = 1 << 16
)

// CheckSend returns the number of messages in s, or an error if it is malformed, whatever the state.
func CheckSend(s *proto.GroupSend) (count uint64, err error) {
	if err := RefOf(s.Origin).Check(); err != nil {
		return 0, err
	}
	if s.Key != "" {
		if err := names.Check("key", s.Key); err != nil {
			return 0, err
		}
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
	case count == 0 || count > maxBatchCount || size > maxBatch || len(s.Signature) > ed25519.SignatureSize || (count > 1 && (s.Expect != nil || s.Key != "")):
		return 0, fault.Protocol.Errorf("malformed batch: it has %d messages in %d bytes", count, size)
	case s.First <= s.Confirmed || s.First-s.Confirmed > maxUnconfirmed-count+1:
		return 0, fault.Protocol.Errorf("malformed batch: it starts at counter %d, and confirms %d", s.First, s.Confirmed)
	}
	return count, nil
}

// Sign adds what the hubs need before they take a batch for All, which a station must not be able to forge.
func Sign(send *proto.GroupSend, key ed25519.PrivateKey, pin []byte) {
	send.Signature = identity.Sign(key, forAll, pin, signed(send), send.Packed)
}

const forAll identity.Purpose = "baton post to all"

func signed(s *proto.GroupSend) []byte {
	fields := kv.Key(nil).Number(uint64(s.Origin.Birth)).Number(s.Origin.Nonce).Number(s.First).Text(s.Key)
	if s.Expect != nil {
		return fields.Number(*s.Expect)
	}
	return fields
}

// Send takes the messages of a batch that are new, and answers for all of them. Pin is the cluster's.
func (w *Writer) Send(send *proto.GroupSend, pin []byte) *proto.GroupSent {
	sent := &proto.GroupSent{Ticket: send.Ticket}
	count, err := CheckSend(send)
	if err != nil {
		sent.Error = fault.Encode(err)
		return sent
	}
	s, err := loadStream(w.tx, w.stamp, send.Origin)
	if err == nil && ruleset.Has(w.tx, 2) {
		if sent.Resend = w.overtakes(send); sent.Resend {
			return sent
		}
		s.skipLost(send)
	}
	if err == nil && send.First > s.Last+1 {
		if sent.Resend = !send.Oldest && send.Confirmed <= s.Last; sent.Resend {
			return sent
		}
		err = fault.Conflict.Errorf("the hubs lack this sender's earlier messages, as after a restore; read %v before sending again", RefOf(send.Origin))
	}
	if err != nil {
		w.report(send, send.Packed, count, err)
		sent.Error = fault.Encode(err)
		return sent
	}
	s.confirm(send.Confirmed)
	last := send.First + count - 1
	if send.First <= s.Last && ruleset.Has(w.tx, 2) {
		if counter := w.firstDifferent(s, send, last); counter != 0 {
			return w.diverge(s, send, counter, last)
		}
		w.reportRepeats(s, send, last)
	}
	if last > s.Last {
		packed, fresh := skip(send.Packed, s.Last+1-send.First), last-s.Last
		var seq uint64
		var g group
		refusal := fault.Decode(send.Refusal)
		if refusal == nil {
			g, refusal = w.target(s, send, pin)
		}
		if refusal == nil {
			seq, refusal = w.publish(g, send, packed, fresh)
		}
		if refusal != nil {
			w.report(send, packed, fresh, refusal)
		}
		s.record(fresh, seq, refusal)
	}
	if send.Report && ruleset.Has(w.tx, 2) {
		s.Reported = max(s.Reported, last)
	}
	s.save(w.tx, w.stamp)
	sent.Outcomes = s.outcomes(send.First, last)
	return sent
}

// Refuse empties the messages of a batch, and has Send refuse those that are new. Only the log can tell which they are.
func Refuse(send *proto.GroupSend, reason error) {
	count, _ := CheckSend(send) // a malformed batch becomes an empty one, which is malformed too
	send.Packed, send.Refusal = nil, fault.Encode(reason)
	for range count {
		send.Packed = Pack(send.Packed, nil)
	}
}

// target returns the group of a sender who has the right to it, and binds the stream to its incarnation.
func (w *Writer) target(s stream, send *proto.GroupSend, pin []byte) (group, error) {
	who, ref := send.Origin.Sender, RefOf(send.Origin)
	err := allow(w.tx, who, ref, MaySend)
	switch {
	case err != nil:
	case ref.Realm == inboxRealm:
		err = checkUser(w.tx, ref.Name)
	case ref == All && !identity.Verify(identity.Find(w.tx, who).Key, send.Signature, forAll, pin, signed(send), send.Packed):
		err = fault.Denied.Errorf("a notice to all must be signed with the current key of %s; send it with their credentials", who)
	}
	if err != nil {
		return group{}, err
	}
	if ref.builtIn() {
		w.provide(ref)
	}
	g, err := w.intended(s, send)
	if err == nil && s.Incarnation == 0 {
		s.Incarnation = g.Incarnation
	}
	return g, err
}

func (w *Writer) publish(g group, send *proto.GroupSend, packed []byte, count uint64) (seq uint64, refusal error) {
	// First, since a retry gets the same answer even if the group has moved on or its sender has left.
	if seq, err := w.recall(g, send); seq != 0 || err != nil {
		return seq, err
	}
	who := send.Origin.Sender
	if !g.ref.builtIn() {
		if err := g.checkMember(w.tx, who); err != nil {
			return 0, err
		}
	}
	if send.Expect != nil && *send.Expect != g.Last {
		return 0, fault.Conflict.Errorf("the newest entry of %v is %d, not %d; read what is new, and try again", g.ref, g.Last, *send.Expect)
	}
	if err := w.takeShare(g, who, count, uint64(len(packed))); err != nil {
		return 0, err
	}
	seq = w.append(g, &proto.GroupBlock{Sender: who, Packed: packed}, count)
	w.remember(g, send, seq)
	return seq, nil
}
