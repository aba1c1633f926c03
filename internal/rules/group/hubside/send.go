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
	if !ruleset.Has(w.tx, 2) { // a hub that does not know these may have proposed them, and passes over them
		send.Labels = nil
		send.Later = nil
		send.MoreKeys = nil
		send.Farewell = false
	}
	if send.Farewell {
		w.farewell(send)
		return &proto.GroupSent{Ticket: send.Ticket}
	}
	count, err := group.CheckSend(send)
	if err != nil {
		return &proto.GroupSent{Ticket: send.Ticket, Error: fault.Encode(err)}
	}
	if err := w.enter(group.RefOf(send.Origin), traffic); err != nil {
		return w.sendElsewhere(send, count, err)
	}
	s, err := loadStream(w.tx, w.stamp, send.Origin)
	if err != nil {
		return w.reject(send, count, err)
	}
	if answer := w.outOfTurn(s, send, count); answer != nil {
		return answer
	}
	s.confirm(send.Confirmed)

	last := send.First + count - 1
	hasRepeats := send.First <= s.Last
	if hasRepeats && ruleset.Has(w.tx, 2) {
		if counter := w.firstDifferent(s, send, last); counter != 0 {
			return w.diverge(s, send, counter, last)
		}
		w.reportRepeats(s, send, last)
	}
	if last > s.Last {
		w.takeNew(s, send, last, pin)
	}
	s.save(w.tx, w.stamp)
	return &proto.GroupSent{Ticket: send.Ticket, Outcomes: s.outcomes(send.First, last)}
}

// outOfTurn returns the answer to a batch that cannot be taken because earlier messages are missing, or else nil.
// It may first move the stream past counters that a restore has lost.
func (w *Writer) outOfTurn(s senderState, send *proto.GroupSend, count uint64) *proto.GroupSent {
	if ruleset.Has(w.tx, 2) {
		if w.overtakes(send) {
			return &proto.GroupSent{Ticket: send.Ticket, Resend: true}
		}
		s.skipLost(send)
	}
	if send.First <= s.Last+1 {
		return nil
	}
	// There is a hole before the batch. The sender can fill it, unless it has nothing older or has forgotten those messages.
	if !send.Oldest && send.Confirmed <= s.Last {
		return &proto.GroupSent{Ticket: send.Ticket, Resend: true}
	}
	err := fault.Conflict.Errorf("the hubs lack this sender's earlier messages, as after a restore; read %v before sending again", group.RefOf(send.Origin))
	return w.reject(send, count, err)
}

// reject answers a whole batch with an error, and uses up none of its counters.
func (w *Writer) reject(send *proto.GroupSend, count uint64, reason error) *proto.GroupSent {
	w.report(send, group.InSend(send), count, reason)
	return &proto.GroupSent{Ticket: send.Ticket, Error: fault.Encode(reason)}
}

// takeNew publishes or refuses the messages of a batch that the stream has not had, and uses up their counters either way.
func (w *Writer) takeNew(s senderState, send *proto.GroupSend, last uint64, pin []byte) {
	var g destination
	barred := fault.Decode(send.Refusal) // see Refuse
	if barred == nil {
		g, barred = w.target(s, send, pin)
	}
	s.Over = false // some copy of its sender goes on after all
	rest := group.InSend(send).Skip(s.Last + 1 - send.First)
	keys := group.Keys(send)
	var alike uint64 // how many of the rest need not be parted for the sake of their keys
	for s.Last < last {
		r := run{Messages: rest, count: last - s.Last}
		var seq uint64
		refusal := barred
		if barred == nil {
			restKeys := keys[min(s.Last+1-send.First, uint64(len(keys))):]
			if alike == 0 {
				alike = w.unknownKeys(g.storedGroup, send, restKeys, r.count)
			}
			r, rest = w.nextRun(g, send, rest, alike)
			r.keys = restKeys[:min(r.count, uint64(len(restKeys)))]
			alike -= r.count
			seq, refusal = w.publish(g.storedGroup, send, r)
		}
		reported := false
		if refusal != nil {
			w.report(send, r.Messages, r.count, refusal)
			reported = send.Report && ruleset.Has(w.tx, 2)
		}
		s.record(r.count, seq, refusal, reported)
	}
}

// Refuse empties the messages of a batch, and has Send refuse those that are new. Only the log can tell which they are.
func Refuse(send *proto.GroupSend, reason error) {
	count, _ := group.CheckSend(send) // a malformed batch becomes an empty one, which is malformed too
	send.Packed = nil
	send.Labels = nil
	send.Key = ""
	send.MoreKeys = nil
	send.Refusal = fault.Encode(reason)
	send.Refusal.NoRoom = false // it enters the state, where a hub that does not know this field would leave it out
	for range count {
		send.Packed = group.Pack(send.Packed, nil)
	}
}

// destination is a batch's group, with the topics that its sender may send there.
type destination struct {
	storedGroup
	sendable identity.Topics
}

// target returns the group of a sender who has the right to it, and binds the stream to its incarnation.
func (w *Writer) target(s senderState, send *proto.GroupSend, pin []byte) (destination, error) {
	who := send.Origin.Sender
	ref := group.RefOf(send.Origin)
	var sendable identity.Topics
	err := allow(w.tx, who, ref, func(id *proto.Identity, ref group.Ref) error {
		sendable = group.Sendable(id, ref)
		return group.MaySend(id, ref)
	})
	switch {
	case err != nil:
	case ref.Realm == group.InboxRealm:
		err = checkUser(w.tx, ref.Name)
	case ref == group.All && !group.IsSigned(send, identity.Find(w.tx, who).Key, pin):
		err = fault.Denied.Errorf("a notice to all must be signed with the current key of %s; send it with their credentials", who)
	}
	if err != nil {
		return destination{}, err
	}
	if ref.BuiltIn() {
		w.provide(ref)
	}
	g, err := w.intended(s, send)
	if err == nil && s.Incarnation == 0 {
		s.Incarnation = g.Incarnation
	}
	return destination{g, sendable}, err
}

// publish appends messages to a group, if their sender may, and returns the number of the first.
func (w *Writer) publish(g storedGroup, send *proto.GroupSend, r run) (seq uint64, refusal error) {
	// The key is looked up first, since a retry gets the same answer even if the group has moved on or its sender has left.
	if seq, err := w.recall(g, send, r); seq != 0 || err != nil {
		return seq, err
	}
	who := send.Origin.Sender
	if !g.ref.BuiltIn() {
		if err := g.checkMember(w.tx, who); err != nil {
			return 0, err
		}
	}
	if r.objection != nil {
		return 0, r.objection
	}
	if err := w.checkExpected(g, send); err != nil {
		return 0, err
	}
	if err := w.takeShare(g, who, r.count, uint64(r.Size())); err != nil {
		return 0, err
	}
	block := w.blockOf(send, r)
	w.pickSharers(g, block)
	seq = w.append(g, block, r.count)
	w.notePackets(g, r.Labels, seq)
	w.keepRetained(g, block)
	w.remember(g, send, r, seq)
	return seq, nil
}

// checkExpected returns an error if a batch expects another newest entry, of the group or of the topic that it replaces.
func (w *Writer) checkExpected(g storedGroup, send *proto.GroupSend) error {
	if send.Expect == nil {
		return nil
	}
	label := group.InSend(send).Label(0)
	if !label.GetRetain() {
		if *send.Expect == g.Last {
			return nil
		}
		return fault.Conflict.Errorf("the newest entry of %v is %d, not %d; read what is new, and try again", g.ref, g.Last, *send.Expect)
	}
	switch seq := g.retainedSeq(w.tx, label.Topic, w.stamp); seq {
	case *send.Expect:
		return nil
	case 0:
		return fault.Conflict.Errorf("the topic %q has no retained message, so it is not entry %d; expect 0 to make the first", label.Topic, *send.Expect)
	default:
		return fault.Conflict.Errorf("the retained message of the topic %q is entry %d, not %d; read it, and try again", label.Topic, seq, *send.Expect)
	}
}
