package auction

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/ruleset"
)

// The outcomes of a bid.
const (
	Leading  = "leading"
	Outbid   = "outbid"
	Accepted = "accepted"
	Refused  = "refused"
)

// errUndecided is for a bid whose lot's time has passed with no tick to say whether there was an outage.
// It is no answer: the hub has the clock tick, and proposes the bid again.
var errUndecided = errors.New("the bid must wait for the clock")

// bid judges a bid. One that is refused has a verdict too; an error means that it is no step of the record.
func (s *sale) bid(signer string, offer *proto.AuctionAct_Bid) (*proto.AuctionVerdict, error) {
	seat, err := s.bidder(signer, offer.Bidder)
	if err != nil {
		return nil, err
	}
	if doubt := s.doubtAbout(s.rules, offer.Bidder); doubt != "" { // a verdict and not an error, so that an import goes on
		s.message = doubt
		return &proto.AuctionVerdict{Outcome: Refused, Reason: "ambiguous"}, nil
	}
	l, _ := s.lot(offer.Lot) // refusal says so if there is none
	overdue := l != nil && s.open(l) && l.Due <= s.clock()
	if overdue && s.Info.State == proto.AuctionInfo_RUNNING {
		return nil, errUndecided
	}
	verdict := &proto.AuctionVerdict{Outcome: Refused}
	verdict.Reason, s.message = s.refusal(l, seat, offer)
	if verdict.Reason == "" {
		if s.seatAt(seat.Paddle) == nil { // a new floor bidder is seated only by a bid that is accepted
			s.seat(seat)
		}
		verdict.Outcome, s.message = s.accept(l, &proto.AuctionBidView{
			Id:     s.step,
			Time:   s.now,
			Paddle: seat.Paddle,
			Amount: offer.Amount,
			Exact:  offer.Exact,
			Floor:  offer.Bidder != "",
		})
	}
	verdict.Paddle = seat.Paddle
	if l != nil {
		s.effects.standing = s.view.standing(l)
		verdict.Price = s.effects.standing.Price
	}
	return verdict, nil
}

// refusal returns why a bid cannot be taken, as a code and in words, or nothing.
func (s *sale) refusal(l *lot, seat *proto.AuctionSeat, offer *proto.AuctionAct_Bid) (reason, message string) {
	switch {
	case l == nil:
		return "unknown_lot", fmt.Sprintf("there is no lot %q; check the catalogue", offer.Lot)
	case l.Status == proto.AuctionStanding_WITHDRAWN:
		return "withdrawn", "the lot has been withdrawn"
	case !s.open(l):
		return "closed", "the lot has closed"
	case !s.started():
		return "not_started", "the auction has not started; bid again once it has"
	case s.Info.State == proto.AuctionInfo_PAUSED:
		return "paused", "the auction is paused; bid again once it resumes"
	case seat.Removed:
		return "removed", "that bidder has been removed from the auction"
	case pledged(l):
		return s.pledgeRefusal(l, offer.Amount)
	}
	next := s.nextBid(l)
	switch {
	case s.reverse():
		if next > 0 && offer.Amount > next {
			return "too_high", "the bid is too high; offer at most " + s.money(next)
		}
	case s.english() && l.Leader != 0 && l.Leader == seat.Paddle:
		if offer.Amount <= l.Maximum {
			return "not_raised", "this bidder leads already, and a maximum can only be raised"
		}
	case offer.Amount < next:
		return "too_low", "the bid is too low; offer at least " + s.money(next)
	}
	return "", ""
}

// accept takes a bid that has not been refused, and returns its outcome as a code and in words.
func (s *sale) accept(l *lot, b *proto.AuctionBidView) (outcome, message string) {
	l.Bids++
	// Under a soft close, each bid leaves the others some time to answer it.
	soonest := s.clock() + s.terms().SoftClose
	if l.Due < soonest && !pledged(l) {
		s.schedule(l, soonest)
	}
	former := l.Leader
	if !s.sealed(l) {
		s.place(l, b)
		b.Price = l.Price
	}
	mine := b.Amount
	if pledged(l) {
		mine += int64(kv.Number(s.tx, s.amountKey(l, b.Paddle)))
	}
	kv.Save(s.tx, s.bidKey(l, b.Id), b)
	kv.SetNumber(s.tx, s.part(bidLotsPart).Number(b.Id), l.Number)
	kv.SetNumber(s.tx, s.amountKey(l, b.Paddle), uint64(mine))
	s.indexBid(l, b.Paddle)
	s.announceBid(proto.AuctionEvent_BID, l, b)
	if former != 0 && former != l.Leader {
		s.tell(former, "you have been outbid on lot %q, which stands at %s", l.Lot.Id, s.money(l.Price))
	}
	switch {
	case pledged(l):
		return Accepted, "pledged; the total is " + s.money(l.Price)
	case !s.english():
		return Accepted, "accepted, and sealed until the lot closes"
	case bought(l):
		s.closeLot(l)
		return Leading, "bought for " + s.money(l.Price)
	case l.Leader != b.Paddle:
		return Outbid, "outbid by an earlier maximum; the lot stands at " + s.money(l.Price)
	case l.Maximum < l.Lot.Reserve:
		return Leading, "leading at " + s.money(l.Price) + ", below the reserve"
	default:
		return Leading, "leading at " + s.money(l.Price)
	}
}

func (v view) amountKey(l *lot, paddle uint64) kv.Key {
	return v.part(amountsPart).Number(l.Number).Number(paddle)
}

// restate works out again what a bidder's bids on a lot come to: their maximum, their last sealed bid, or their pledges' total.
func (s *sale) restate(l *lot, paddle uint64) {
	s.tx.Delete(s.amountKey(l, paddle))
	var amount int64
	for b := range s.bids(l, 0) {
		switch {
		case b.Voided || b.Paddle != paddle:
			continue
		case pledged(l):
			amount += b.Amount
		case s.english():
			amount = max(amount, b.Amount)
		default:
			amount = b.Amount
		}
		kv.SetNumber(s.tx, s.amountKey(l, paddle), uint64(amount))
	}
}

// indexBid notes that a bidder has bid on a lot, so that a bill or a merge need not read every lot.
func (s *sale) indexBid(l *lot, paddle uint64) {
	if ruleset.Has(s.tx, 2) {
		s.tx.Set(s.part(bidOnPart).Number(paddle).Number(l.Number), nil)
	}
}

// lotsBidOn yields, in catalogue order, the lots on which a bidder has had a bid accepted.
func (v view) lotsBidOn(paddle uint64) iter.Seq[*lot] {
	return func(yield func(*lot) bool) {
		table := v.part(bidOnPart).Number(paddle)
		for key := range v.r.Scan(table, table.End()) {
			l := v.lotAt(binary.BigEndian.Uint64(key[len(table):]))
			if l != nil && !yield(l) {
				return
			}
		}
	}
}

func (s *sale) announceBid(kind proto.AuctionEvent_Kind, l *lot, b *proto.AuctionBidView) {
	event := s.announce(kind, l)
	event.Bid = b.Id
	if !s.sealed(l) {
		event.Paddle = b.Paddle
	}
}

func (s *sale) tellWinner(l *lot) {
	s.tell(l.Leader, "you have won lot %q for %s", l.Lot.Id, s.money(l.Price))
}
