package hubside

// This file finds a reader for messages that are refused when their sender may have gone.

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/ruleset"
)

// report puts refused messages in an inbox, if nobody may be waiting for the answer.
func (w *Writer) report(send *proto.GroupSend, refused group.Messages, count uint64, refusal error) {
	if !send.Report {
		return
	}
	o := send.Origin
	block := &proto.GroupBlock{
		Kind:   proto.GroupBlock_REFUSED,
		Sender: o.Sender,
		Realm:  o.Realm,
		Group:  o.Group,
		Reason: fault.Encode(refusal).Message,
		Packed: refused.Packed,
	}
	for _, l := range refused.Labels { // with no expiry, or the report would never be read
		block.Labels = append(block.Labels, &proto.GroupLabel{Topic: l.GetTopic(), Properties: l.GetProperties()})
	}
	w.mail(&proto.Letter{To: o.Sender, Heir: w.heir(send), Block: block, Count: count})
}

// heir returns who gets the refused messages of a sender that can no longer read its inbox: the owner of the group or
// inbox that they were for. It returns "" if the sender can, or if there is no such person.
func (w *Writer) heir(send *proto.GroupSend) string {
	if !ruleset.Has(w.tx, 2) || checkUser(w.tx, send.Origin.Sender) == nil {
		return ""
	}
	ref := group.RefOf(send.Origin)
	owner := ref.Name
	if ref.Realm != group.InboxRealm {
		s, _ := loadStream(w.tx, w.stamp, send.Origin) // one that is too old still says what it reached
		g, err := w.intended(s, send)
		if err != nil { // the owner of a later group of that name must not read them
			return ""
		}
		owner = g.Owner
	}
	if checkUser(w.tx, owner) != nil {
		return ""
	}
	return owner
}

// reportRepeats reports messages that were refused when they first came, while their sender was waiting for the answer.
// That sender never got it, since they have now come again from a spool or from a later process.
// Batches come in any order, so each outcome says for itself whether it has been reported.
func (w *Writer) reportRepeats(s senderState, send *proto.GroupSend, last uint64) {
	if !send.Report {
		return
	}
	var outcomes []*proto.GroupOutcome
	for _, o := range s.Outcomes {
		from := max(o.First, send.First)
		to := min(o.Last, last)
		if o.Refusal == nil || o.Reported || from > to {
			outcomes = append(outcomes, o)
			continue
		}
		count := to + 1 - from
		refused, _ := group.InSend(send).Skip(from - send.First).Split(count)
		w.report(send, refused, count, fault.Decode(o.Refusal))

		if o.First < from {
			outcomes = append(outcomes, &proto.GroupOutcome{First: o.First, Last: from - 1, Refusal: o.Refusal})
		}
		outcomes = append(outcomes, &proto.GroupOutcome{First: from, Last: to, Refusal: o.Refusal, Reported: true})
		if to < o.Last {
			outcomes = append(outcomes, &proto.GroupOutcome{First: to + 1, Last: o.Last, Refusal: o.Refusal})
		}
	}
	s.Outcomes = outcomes
}
