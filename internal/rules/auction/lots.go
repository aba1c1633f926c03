package auction

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

// maxAddEvents is how many lots may be added or changed at once with an event for each.
const maxAddEvents = 100

// add takes all of a move's lots, or none.
func (s *sale) add(m move, how *proto.AuctionAct_Add) error {
	if m.survey != nil {
		return s.addLater(m.survey, how)
	}
	lots := m.lots
	if len(lots) == 0 {
		return nil
	}
	if total := s.Info.OpenLots + uint64(len(lots)); total > MaxLots && !how.GetUpdate() {
		return errTooManyLots(total)
	}
	if err := CheckLots(s.terms().Kind, lots); err != nil {
		return err
	}
	fresh, revised, err := s.sortLots(lots, how.GetUpdate())
	if err != nil {
		return err
	}
	announceEach := len(lots) <= maxAddEvents
	if err := s.insert(fresh, how.GetCloses(), announceEach); err != nil {
		return err
	}
	for _, l := range revised {
		s.publishLot(proto.AuctionEvent_EDITED, l, announceEach)
	}
	if !announceEach {
		s.become(s.Info.State, proto.AuctionEvent_CATALOGUE)
	}
	return nil
}

func errTooManyLots(total uint64) error {
	return fault.TooLarge.Errorf("that would make %d open lots, and the limit is %d; close some, or use another auction", total, MaxLots)
}

// sortLots parts the new lots from those that the auction has. It returns the latter as changed, and stores nothing.
func (v view) sortLots(lots []*proto.AuctionLot, update bool) (fresh []*proto.AuctionLot, revised []*lot, err error) {
	for _, given := range lots {
		if !v.has(given) {
			fresh = append(fresh, given)
			continue
		}
		if !update {
			return nil, nil, fault.Exists.Errorf("the auction %q has a lot %q already, so none was added; give it another number, or edit it", v.Info.Name, given.Id)
		}
		l, err := v.revised(given)
		if err != nil {
			return nil, nil, err
		}
		revised = append(revised, l)
	}
	if total := v.Info.OpenLots + uint64(len(fresh)); total > MaxLots {
		return nil, nil, errTooManyLots(total)
	}
	return fresh, revised, nil
}

// revised returns the auction's lot with the id of one that is given, as that changes it.
func (v view) revised(given *proto.AuctionLot) (*lot, error) {
	l, err := v.openLot(given.Id)
	if err != nil {
		return nil, err
	}
	return l, v.revise(l, kept(given))
}

// has reports whether the auction has a lot with the same id.
func (v view) has(given *proto.AuctionLot) bool {
	return v.Info.Lots > 0 && v.r.Get(v.part(numbersPart).Text(given.Id)) != nil
}

// kept returns what the hubs keep of a lot.
func kept(given *proto.AuctionLot) *proto.AuctionLot {
	l := public(given)
	l.Reserve = given.Reserve
	return l
}

// insert puts new lots at the end of the catalogue. If it fails, it has stored nothing.
func (s *sale) insert(lots []*proto.AuctionLot, closes *proto.AuctionTime, announceEach bool) error {
	intake, err := s.makeRoom(uint64(len(lots)), closes)
	if err != nil {
		return err
	}
	for _, given := range lots {
		s.publishLot(proto.AuctionEvent_ADDED, s.enter(given, intake), announceEach)
	}
	return nil
}

// makeRoom counts some new lots, and returns their numbers and times. If it fails, it has changed nothing.
func (s *sale) makeRoom(count uint64, closes *proto.AuctionTime) (*proto.AuctionIntake, error) {
	intake := &proto.AuctionIntake{Number: s.Info.Lots + 1, Step: s.step}
	if count == 0 {
		return intake, nil
	}
	due, stagger, err := s.slots(closes, int64(count))
	if err != nil {
		return nil, err
	}
	intake.Due = due
	intake.Stagger = stagger
	s.Info.Lots += count
	s.Info.OpenLots += count
	s.Wake = min(s.Wake, due)
	if stagger > 0 {
		s.Slot = due + int64(count)*stagger
	}
	return intake, nil
}

// enter gives a new lot an intake's next number and time. The caller saves the lot.
func (s *sale) enter(given *proto.AuctionLot, intake *proto.AuctionIntake) *lot {
	l := &lot{Lot: kept(given), Number: intake.Number, Due: intake.Due}
	kv.SetNumber(s.tx, s.part(numbersPart).Text(given.Id), l.Number)
	s.schedule(l, l.Due)
	intake.Number++
	intake.Due += intake.Stagger
	return l
}

// publishLot saves a lot whose entry in the catalogue is new, with or without an event.
func (s *sale) publishLot(kind proto.AuctionEvent_Kind, l *lot, announce bool) {
	if !announce {
		s.save(l)
		return
	}
	event := s.announce(kind, l)
	event.Lot = public(l.Lot)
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
	next := proto.Clone(l.Lot)
	replace(&next.Title, e.Title)
	replace(&next.Description, e.Description)
	replace(&next.LowEstimate, e.LowEstimate)
	replace(&next.HighEstimate, e.HighEstimate)
	replace(&next.Start, e.Start)
	replace(&next.Reserve, e.Reserve)
	replace(&next.BuyNow, e.BuyNow)
	if len(e.Pictures) > 0 || e.NoPictures {
		next.Pictures = e.Pictures
	}
	if e.Pledges != nil {
		next.Pledges = e.Pledges.Amounts
	}
	if err := s.revise(l, next); err != nil {
		return err
	}
	s.publishLot(proto.AuctionEvent_EDITED, l, true)
	return nil
}

// revise gives a loaded lot a new entry in the catalogue, unless that is unfair to its bidders. It stores nothing.
func (v view) revise(l *lot, next *proto.AuctionLot) error {
	old := l.Lot
	stricter := next.Reserve > old.Reserve
	if v.reverse() { // there the reserve is a ceiling
		stricter = next.Reserve != 0 && (old.Reserve == 0 || next.Reserve < old.Reserve)
	}
	changesKind := pledged(l) != (len(next.Pledges) > 0)
	if l.Bids > 0 && (stricter || changesKind || next.Start != old.Start || next.BuyNow != old.BuyNow) {
		return fault.Conflict.Errorf("lot %q has bids, so its prices are fixed, except that the reserve can be eased; withdraw it, and add it again", old.Id)
	}
	if err := checkLot(v.terms().Kind, next); err != nil {
		return err
	}
	l.Lot = next
	if v.english() && l.Leader != 0 {
		v.reprice(l)
	}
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
