package auction

// This file gives each act one answer, however often it is repeated.

import (
	"errors"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

// acts answers a batch in order, and stops at the first that must wait for the clock.
func (h *host) acts(c *proto.AuctionCommand_Acts) {
	// A change of leader while no lot had a time was no outage.
	if c.Term > kv.Number(h.tx, lastTerm) && Next(h.tx).Due == 0 {
		kv.SetNumber(h.tx, lastTerm, c.Term)
	}
	for _, signed := range c.Acts {
		answer, err := h.answer(signed, c)
		if errors.Is(err, errUndecided) {
			h.Late = h.stamp
			return
		}
		if err != nil {
			answer.Outcome = &proto.AuctionOutcome{Error: fault.Encode(err)}
		}
		h.Answers = append(h.Answers, answer)
	}
}

// answer takes an act once. It remembers refusals too, so that a repeat cannot succeed after its sender was told no.
// The errors that it returns need no memory: a repeat would get them again.
func (h *host) answer(signed *proto.Signed, c *proto.AuctionCommand_Acts) (Answer, error) {
	act, err := Decode(signed)
	if err != nil {
		return Answer{}, err
	}
	if err := checkRules(h.tx, act); err != nil { // an older hub would not understand it, and would store nothing
		return Answer{}, err
	}
	var v view
	outcome := recall(h.tx, signed, act)
	if act.GetCreate() == nil {
		v, err = h.find(act.Auction, act.Incarnation)
		if err != nil && outcome == nil { // the repeat of a deletion finds no auction, and still has its answer
			return Answer{}, err
		}
	}
	if outcome != nil {
		outcome.Duplicate = true
	} else {
		step := &proto.AuctionStep{Time: h.stamp, Act: signed, Key: keyOf(signed, c.Key)}
		outcome, err = h.decide(v, move{AuctionStep: step, act: act, survey: c.Survey})
		if err != nil {
			return Answer{}, err
		}
	}
	answer := Answer{Outcome: outcome}
	if outcome.Verdict != nil && outcome.Step != 0 {
		step := kv.Load[proto.AuctionStep](h.tx, v.part(stepsPart).Number(outcome.Step))
		answer.Mark = &proto.AuctionMark{
			Auction:     act.Auction,
			Incarnation: act.Incarnation,
			Step:        outcome.Step,
			Time:        step.GetTime(),
			Hash:        step.GetHash(),
		}
	}
	return answer, nil
}

// decide takes an act that has had no answer, and remembers its outcome, which may be a refusal.
// Its only error is errUndecided.
func (h *host) decide(v view, m move) (*proto.AuctionOutcome, error) {
	outcome := &proto.AuctionOutcome{Incarnation: m.act.Incarnation}
	err := h.take(v, m, outcome)
	if errors.Is(err, errUndecided) {
		return nil, err
	}
	outcome.Error = fault.Encode(err)

	// Outcomes are kept with their auction, and go with it. That cannot be for an act that makes or ends one.
	where := outcomeKey(m.Act, m.act)
	deleted := m.act.GetDelete() != nil && err == nil
	if m.act.GetCreate() != nil || deleted {
		where = lasting.Bytes(actID(m.Act))
	}
	kv.Save(h.tx, where, outcome)
	return outcome, nil
}

// take carries out an act, and fills in its outcome. Deletions, links, calls, contacts and payments decide no result, and
// are the hubs' own business. Every other act goes to the referee, once the hubs have checked the names and the blobs in it.
func (h *host) take(v view, m move, outcome *proto.AuctionOutcome) (err error) {
	who := m.Act.Signer
	act := m.act
	if err := allowSigner(h.tx, m.Act, m.Key, act.Auction, h.stamp); err != nil {
		return err
	}
	switch body := act.Body.(type) {
	case *proto.AuctionAct_Delete:
		if err := v.owner(who, "delete it"); err != nil {
			return err
		}
		h.delete(v)
		return nil
	case *proto.AuctionAct_Link_:
		return h.link(v, who, body.Link)
	case *proto.AuctionAct_Unlink_:
		return h.unlink(v, who, body.Unlink.Key)
	case *proto.AuctionAct_Call_:
		return h.call(v, who, body.Call)
	case *proto.AuctionAct_Describe_:
		return h.describe(v, who, body.Describe)
	case *proto.AuctionAct_Pay_:
		outcome.Payment, err = h.pay(v, who, body.Pay)
		return err
	case *proto.AuctionAct_VoidPayment_:
		return h.voidPayment(v, who, body.VoidPayment)
	case *proto.AuctionAct_Collect_:
		return h.collect(v, who, body.Collect)
	case *proto.AuctionAct_Add_, *proto.AuctionAct_Edit_, *proto.AuctionAct_Invite_:
		if _, err := v.staff(who); err != nil { // before the hubs read a catalogue, or say who exists
			return err
		}
	}
	named := slices.Concat(act.GetInvite().GetNames(), act.GetCreate().GetClerks(), act.GetCreate().GetInvited())
	if err := h.checkUsers(named); err != nil {
		return err
	}
	blobs, err := h.gather(v, &m)
	if err != nil {
		return err
	}
	m.Rules = h.versionFor(v, m)
	var told effects
	if act.GetCreate() != nil {
		v, told, err = h.create(m)
	} else {
		told, err = h.advance(v, m)
	}
	if err != nil {
		return err
	}
	h.keep(v, blobs)
	if void := deedOf(act).GetVoid(); void != nil {
		h.keepReason(v, void)
	}
	outcome.Incarnation = v.Info.Incarnation
	outcome.Step = m.Number
	outcome.Verdict = m.Verdict
	outcome.Message = told.message
	outcome.Standing = told.standing
	return nil
}

func (h *host) checkUsers(who []string) error {
	for _, name := range who {
		if id := identity.Find(h.tx, name); id == nil || id.Revoked || identity.IsNode(id.Role) {
			return fault.NotFound.Errorf("there is no user named %q, so nothing was done; check the name, and that they have logged in", name)
		}
	}
	return nil
}

func outcomeKey(signed *proto.Signed, act *proto.AuctionAct) kv.Key {
	return contents.Number(act.Incarnation).Prefix(outcomesPart).Bytes(actID(signed))
}

// recall returns the answer that an act has had, or nil.
func recall(r kv.Reader, signed *proto.Signed, act *proto.AuctionAct) *proto.AuctionOutcome {
	outcome := kv.Load[proto.AuctionOutcome](r, outcomeKey(signed, act))
	if outcome == nil && (act.GetCreate() != nil || act.GetDelete() != nil) {
		return kv.Load[proto.AuctionOutcome](r, lasting.Bytes(actID(signed)))
	}
	return outcome
}
