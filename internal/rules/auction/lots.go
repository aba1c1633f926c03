package auction

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

// maxAddEvents is how many lots may be added at once with an event for each.
const maxAddEvents = 100

func (s *sale) add(lots []*proto.AuctionLot, closes *proto.AuctionTime) error {
	if len(lots) == 0 {
		return nil
	}
	if total := s.Info.OpenLots + uint64(len(lots)); total > MaxLots {
		return fault.TooLarge.Errorf("that would make %d open lots, and the limit is %d; close some, or use another auction", total, MaxLots)
	}
	if err := CheckLots(s.terms().Kind, lots); err != nil {
		return err
	}
	for _, l := range lots {
		if s.Info.Lots > 0 && s.tx.Get(s.part(numbersPart).Text(l.Id)) != nil {
			return fault.Exists.Errorf("the auction %q has a lot %q already, so none was added; give it another number, or edit it", s.Info.Name, l.Id)
		}
	}
	due, stagger, err := s.slots(closes, int64(len(lots)))
	if err != nil {
		return err
	}
	announceEach := len(lots) <= maxAddEvents
	for _, given := range lots {
		s.Info.Lots++
		s.Info.OpenLots++
		l := &lot{Lot: public(given), Number: s.Info.Lots, Due: due}
		l.Lot.Reserve = given.Reserve
		kv.SetNumber(s.tx, s.part(numbersPart).Text(given.Id), l.Number)
		s.schedule(l, due)
		due += stagger
		if announceEach {
			event := s.announce(proto.AuctionEvent_ADDED, l)
			event.Lot = public(l.Lot)
		} else {
			s.save(l)
		}
	}
	if stagger > 0 {
		s.Slot = due
	}
	if !announceEach {
		s.become(s.Info.State, proto.AuctionEvent_CATALOGUE)
	}
	return nil
}

// slots returns when the first of some new lots closes, and the time between them.
func (s *sale) slots(closes *proto.AuctionTime, count int64) (first, stagger int64, err error) {
	terms := s.terms()
	switch {
	case timed(closes):
		first, err = s.dueAt(closes)
		return first, 0, err
	case !timed(terms.Closes):
		return hammer, 0, nil
	}
	first = s.Slot
	if s.started() {
		first = max(first, s.clock()+terms.Closes.After)
		if first == s.clock() {
			return 0, 0, fault.Conflict.Errorf("the auction's closing time has passed; give the lot its own with --closes")
		}
	}
	// This asks whether the last would close too late. It divides, since the product could overflow.
	if terms.Stagger > 0 && (s.latest()-first)/terms.Stagger < count-1 {
		return 0, 0, errTooFar()
	}
	return first, terms.Stagger, nil
}

func (s *sale) edit(e *proto.AuctionAct_Edit) error {
	l, err := s.openLot(e.Lot)
	if err != nil {
		return err
	}
	old := l.Lot
	next := proto.Clone(l.Lot)
	replace(&next.Title, e.Title)
	replace(&next.Description, e.Description)
	replace(&next.LowEstimate, e.LowEstimate)
	replace(&next.HighEstimate, e.HighEstimate)
	replace(&next.Start, e.Start)
	replace(&next.Reserve, e.Reserve)
	replace(&next.BuyNow, e.BuyNow)
	if len(e.Pictures) > 0 {
		next.Pictures = e.Pictures
	}
	stricter := next.Reserve > old.Reserve
	if s.reverse() { // there the reserve is a ceiling
		stricter = next.Reserve != 0 && (old.Reserve == 0 || next.Reserve < old.Reserve)
	}
	if l.Bids > 0 && (stricter || next.Start != old.Start || next.BuyNow != old.BuyNow) {
		return fault.Conflict.Errorf("lot %q has bids, so its prices are fixed, except that the reserve can be eased; withdraw it, and add it again", e.Lot)
	}
	if err := checkLot(s.terms().Kind, next); err != nil {
		return err
	}
	l.Lot = next
	if s.english() && l.Leader != 0 {
		s.reprice(l)
	}
	event := s.announce(proto.AuctionEvent_EDITED, l)
	event.Lot = public(next)
	return nil
}

func replace[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}

func (s *sale) withdraw(id string) error {
	l, err := s.openLot(id)
	if err != nil {
		return err
	}
	s.end(l, proto.AuctionStanding_WITHDRAWN, proto.AuctionEvent_WITHDRAWN)
	s.tell(l.Leader, "lot %q, on which you led, has been withdrawn", id)
	return nil
}
