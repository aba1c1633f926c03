package hubside

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/ruleset"
)

// Send takes the messages of a batch that are new, and answers for all of them. Pin is the cluster's.
func (w *Writer) Send(send *proto.GroupSend, pin []byte) *proto.GroupSent {
	sent := &proto.GroupSent{Ticket: send.Ticket}
	count, err := group.CheckSend(send)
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
		err = fault.Conflict.Errorf("the hubs lack this sender's earlier messages, as after a restore; read %v before sending again", group.RefOf(send.Origin))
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
		packed, fresh := group.Skip(send.Packed, s.Last+1-send.First), last-s.Last
		var seq uint64
		var g storedGroup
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
	count, _ := group.CheckSend(send) // a malformed batch becomes an empty one, which is malformed too
	send.Packed, send.Refusal = nil, fault.Encode(reason)
	for range count {
		send.Packed = group.Pack(send.Packed, nil)
	}
}

// target returns the group of a sender who has the right to it, and binds the stream to its incarnation.
func (w *Writer) target(s senderState, send *proto.GroupSend, pin []byte) (storedGroup, error) {
	who, ref := send.Origin.Sender, group.RefOf(send.Origin)
	err := allow(w.tx, who, ref, group.MaySend)
	switch {
	case err != nil:
	case ref.Realm == group.InboxRealm:
		err = checkUser(w.tx, ref.Name)
	case ref == group.All && !group.IsSigned(send, identity.Find(w.tx, who).Key, pin):
		err = fault.Denied.Errorf("a notice to all must be signed with the current key of %s; send it with their credentials", who)
	}
	if err != nil {
		return storedGroup{}, err
	}
	if ref.BuiltIn() {
		w.provide(ref)
	}
	g, err := w.intended(s, send)
	if err == nil && s.Incarnation == 0 {
		s.Incarnation = g.Incarnation
	}
	return g, err
}

func (w *Writer) publish(g storedGroup, send *proto.GroupSend, packed []byte, count uint64) (seq uint64, refusal error) {
	// First, since a retry gets the same answer even if the group has moved on or its sender has left.
	if seq, err := w.recall(g, send); seq != 0 || err != nil {
		return seq, err
	}
	who := send.Origin.Sender
	if !g.ref.BuiltIn() {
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
