package auction

// This file makes one bidder of two paddles that turn out to be the same person's.

import (
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

// maxMerged bounds the paddles that one may have taken in.
const maxMerged = 16

// successor returns the seat that has taken the place of one that was merged. It returns any other as it is.
func (v view) successor(seat *proto.AuctionSeat) *proto.AuctionSeat {
	if seat.GetMergedInto() != 0 {
		return v.seatAt(seat.MergedInto)
	}
	return seat
}

// paddlesOf returns a bidder's paddle, and those that it has taken in.
func paddlesOf(seat *proto.AuctionSeat) []uint64 {
	return append([]uint64{seat.Paddle}, seat.Merged...)
}

func (v view) errMerged(seat *proto.AuctionSeat) error {
	return fault.Conflict.Errorf("paddle %d has been merged into paddle %d; use that one", seat.Paddle, seat.MergedInto)
}

func (v view) errNoPaddle(paddle uint64) error {
	return fault.NotFound.Errorf("nobody in the auction %q has the paddle %d; see `baton auction bidders`", v.Info.Name, paddle)
}

func (s *sale) merge(m *proto.AuctionAct_Merge) error {
	from := s.seatAt(m.From)
	into := s.seatAt(m.Into)
	switch {
	case from == nil:
		return s.errNoPaddle(m.From)
	case into == nil:
		return s.errNoPaddle(m.Into)
	}
	if err := s.mayMerge(from, into); err != nil {
		return err
	}
	for l := range s.lotsBidOn(from.Paddle) {
		s.moveBids(l, from.Paddle, into.Paddle)
	}

	if present(from) {
		s.departed = append(s.departed, from.Name)
	}
	into.Merged = append(into.Merged, paddlesOf(from)...)
	for _, paddle := range paddlesOf(from) {
		if retired := s.seatAt(paddle); retired != nil {
			retired.Removed = true
			retired.MergedInto = into.Paddle
			retired.Merged = nil
			s.saveSeat(retired)
		}
	}
	s.saveSeat(into)
	s.tell(into.Paddle, "paddle %d has been merged into yours, with its bids", from.Paddle)
	s.events = append(s.events, &proto.AuctionEvent{Kind: proto.AuctionEvent_MERGED, Paddle: into.Paddle})
	return nil
}

func (s *sale) mayMerge(from, into *proto.AuctionSeat) error {
	switch {
	case from.Paddle == into.Paddle:
		return fault.Invalid.Errorf("a merge needs two paddles, and both are %d", from.Paddle)
	case from.MergedInto != 0:
		return s.errMerged(from)
	case into.MergedInto != 0:
		return s.errMerged(into)
	case from.Staff || into.Staff: // it would show a clerk the other's secret amounts
		return fault.Conflict.Errorf("the paddle of the owner or of a clerk cannot be merged")
	case from.Kind == proto.AuctionSeat_USER:
		return fault.Conflict.Errorf("paddle %d is the user %s, whose bids stay their own; merge the other paddle into it", from.Paddle, from.Name)
	case from.Kind == proto.AuctionSeat_GUEST && into.Kind == proto.AuctionSeat_FLOOR:
		return fault.Conflict.Errorf("paddle %d has a phone, which would stop working; merge paddle %d into it instead", from.Paddle, into.Paddle)
	case into.Removed:
		return fault.Conflict.Errorf("paddle %d has been removed from the auction; keep the other paddle", into.Paddle)
	case len(from.Merged)+len(into.Merged) >= maxMerged:
		return fault.TooLarge.Errorf("one paddle can take in at most %d others", maxMerged)
	case s.ending() && !s.closed():
		return fault.Conflict.Errorf("the auction %q is closing its lots; try again in a moment", s.Info.Name)
	}
	return nil
}

// moveBids gives one paddle's bids on a lot to another.
func (s *sale) moveBids(l *lot, from, into uint64) {
	stands := func(paddle uint64) bool { return s.tx.Get(s.amountKey(l, paddle)) != nil }
	wereRivals := stands(from) && stands(into)
	for _, b := range slices.Collect(s.bids(l, 0)) {
		if b.Paddle == from {
			b.Paddle = into
			kv.Save(s.tx, s.bidKey(l, b.Id), b)
		}
	}
	s.tx.Delete(s.amountKey(l, from))
	s.restate(l, into)
	s.indexBid(l, into)
	if s.closed() { // its results are final, and a bill follows the old paddle to the new
		return
	}

	decided := l.Status == proto.AuctionStanding_SOLD || l.Status == proto.AuctionStanding_UNSOLD
	if s.sealed(l) && l.Leader != from { // an event would tell who has bid on it
		return
	}
	if l.Leader == from {
		l.Leader = into
	}
	// Nobody bids against themselves. But a price that the hammer has fallen on stands, unless the lot is reopened.
	biddingOver := decided || (l.Status == proto.AuctionStanding_OPEN && !s.open(l))
	bidAgainstSelf := wereRivals && s.ascending(l)
	switch {
	case bidAgainstSelf && biddingOver:
		s.tx.Set(s.selfBidKey(l), nil)
	case bidAgainstSelf:
		s.replay(l, 0)
	}
	s.announce(proto.AuctionEvent_MERGED, l)
}

func (v view) selfBidKey(l *lot) kv.Key { return v.part(selfBidPart).Number(l.Number) }

// catchUpWithMerges prices a lot that is being reopened as if it had been open through every merge.
// It replays no other lot, since that would lower a price which had risen to a reserve that has since been eased.
func (s *sale) catchUpWithMerges(l *lot) {
	if s.tx.Get(s.selfBidKey(l)) != nil {
		s.tx.Delete(s.selfBidKey(l))
		s.replay(l, 0)
	}
}
