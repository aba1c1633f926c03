package auction

import (
	"fmt"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// A confirmed act is a close, a void, a withdrawal or a reopening, with what its signer saw when they agreed to it.
// Bids land, and links fail, between a person's yes and its place in the log; the referee checks that the yes still holds.

// deedOf returns the plain act inside a confirmed one. It returns any other act as it is.
func deedOf(act *proto.AuctionAct) *proto.AuctionAct {
	switch deed := act.GetConfirmed().GetDeed().(type) {
	case *proto.AuctionAct_Confirmed_Close:
		return &proto.AuctionAct{Body: &proto.AuctionAct_Close_{Close: deed.Close}}
	case *proto.AuctionAct_Confirmed_Void:
		return &proto.AuctionAct{Body: &proto.AuctionAct_Void_{Void: deed.Void}}
	case *proto.AuctionAct_Confirmed_Withdraw:
		return &proto.AuctionAct{Body: &proto.AuctionAct_Withdraw{Withdraw: deed.Withdraw}}
	case *proto.AuctionAct_Confirmed_Reopen:
		return &proto.AuctionAct{Body: &proto.AuctionAct_Reopen{Reopen: deed.Reopen}}
	default:
		return act
	}
}

// checkConfirmed returns an error if a confirmed act is malformed, whatever the state.
func checkConfirmed(c *proto.AuctionAct_Confirmed) error {
	switch {
	case c.Deed == nil:
		return errNotUnderstood()
	case c.Expect != nil && c.GetVoid() == nil && c.GetClose().GetLot() == "":
		return fault.Invalid.Errorf("only a void, or the hammer on one lot, can expect a result")
	case c.GetVoid() != nil:
		if err := checkVoid(c.GetVoid()); err != nil {
			return err
		}
	}
	return checkAmounts(c.Expect.GetPrice())
}

// confirm returns an error unless a deed would now do what its signer agreed to. It writes nothing.
func (s *sale) confirm(c *proto.AuctionAct_Confirmed) error {
	switch {
	case c.Until != 0 && s.now > c.Until:
		return fault.Conflict.Errorf("it reached the hubs too long after it was confirmed, so nothing was done; look again, and confirm it again")
	case c.Expect == nil:
		return nil
	case c.GetVoid() != nil:
		return s.confirmVoid(c.GetVoid().Bid, c.Expect)
	default:
		return s.confirmHammer(c.GetClose().Lot, c.Expect)
	}
}

func (s *sale) confirmHammer(id string, expected *proto.AuctionRuling) error {
	if !s.english() { // a refusal would let staff find a sealed amount by guessing
		return fault.Invalid.Errorf("the bids in the auction %q are sealed, so its hammer cannot expect a price; close the lot without one", s.Info.Name)
	}
	l, err := s.lot(id)
	if err != nil {
		return err
	}
	tense := "has closed already: it is"
	if l.Status == proto.AuctionStanding_OPEN {
		l.Status = s.result(l)
		tense = "stays open: it would be"
	}
	if actual := rulingOf(l); !meets(actual, expected) {
		return fault.Conflict.Errorf("lot %q %s %s, not %s", id, tense, s.describe(actual), s.describe(expected))
	}
	return nil
}

func (s *sale) confirmVoid(bid uint64, expected *proto.AuctionRuling) error {
	l, _, err := s.liveBid(bid)
	if err != nil {
		return err
	}
	s.strike(l, bid, s.clock())
	if actual := rulingOf(l); !meets(actual, expected) {
		return fault.Conflict.Errorf("bid %d was not voided: without it, lot %q would now be %s, not %s", bid, l.Lot.Id, s.describe(actual), s.describe(expected))
	}
	return nil
}

// rulingOf says what has become of a lot. Of one that is not sold it gives no price, which may be secret.
func rulingOf(l *lot) *proto.AuctionRuling {
	if l.Status != proto.AuctionStanding_SOLD {
		return &proto.AuctionRuling{Status: l.Status}
	}
	return &proto.AuctionRuling{Status: l.Status, Paddle: l.Leader, Price: l.Price}
}

// meets reports whether a ruling is the expected one. An expectation with no paddle takes any buyer.
func meets(actual, expected *proto.AuctionRuling) bool {
	buyerFits := expected.Paddle == 0 || expected.Paddle == actual.Paddle
	return actual.Status == expected.Status && actual.Price == expected.Price && buyerFits
}

func (v view) describe(r *proto.AuctionRuling) string { return describe(r, v.terms()) }

// describe says a ruling in words. Records hold these words, so they must not change.
func describe(r *proto.AuctionRuling, terms *proto.AuctionTerms) string {
	price := Format(r.Price, int(terms.Decimals)) + " " + terms.Currency
	switch {
	case r.Status != proto.AuctionStanding_SOLD:
		return Word(r.Status)
	case r.Paddle == 0:
		return "sold for " + price
	default:
		return fmt.Sprintf("sold to paddle %d for %s", r.Paddle, price)
	}
}
