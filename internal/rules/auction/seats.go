package auction

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/ruleset"
)

const (
	// firstPaddle leaves the lower numbers for the paddles of a sale room. It is the owner's.
	firstPaddle = 1000
	// maxPaddle is the largest number that staff can give as a paddle.
	maxPaddle uint64 = 1<<32 - 1
)

func (v view) seatAt(paddle uint64) *proto.AuctionSeat {
	if paddle == 0 {
		return nil
	}
	return kv.Load[proto.AuctionSeat](v.r, v.part(seatsPart).Number(paddle))
}

// seatNamed returns the seat that has just that name. If an identity and a floor bidder share it, that is the identity's.
func (v view) seatNamed(name string) *proto.AuctionSeat {
	return v.seatAt(kv.Number(v.r, v.part(paddlesPart).Text(name)))
}

// seatOf returns an identity's seat.
func (v view) seatOf(who string) *proto.AuctionSeat {
	return v.seatUnder(ruleset.InForce(v.r), who)
}

// seatUnder is seatOf under one version of the rules.
// From version 2 a floor bidder's seat is no identity's, since a name in common does not show that they are one person.
func (v view) seatUnder(rules uint32, who string) *proto.AuctionSeat {
	seat := v.seatNamed(who)
	if rules >= 2 && onFloor(seat) {
		return nil
	}
	return seat
}

func onFloor(seat *proto.AuctionSeat) bool { return seat.GetKind() == proto.AuctionSeat_FLOOR }

// present reports whether a seat is a member's.
func present(seat *proto.AuctionSeat) bool {
	return seat != nil && seat.Kind != proto.AuctionSeat_FLOOR && !seat.Left && !seat.Removed
}

func (v view) member(who string) (*proto.AuctionSeat, error) {
	if seat := v.seatOf(who); present(seat) {
		return seat, nil
	}
	if err := v.mayJoin(who); err != nil {
		return nil, err
	}
	return nil, NotJoined(who, v.Info.Name)
}

// NotJoined is the error for one who could be a member of an auction, and is not.
func NotJoined(who, name string) error {
	return fault.Denied.Errorf("%s is not in the auction %q yet; use `baton auction join` first", who, name)
}

func (v view) staff(who string) (*proto.AuctionSeat, error) {
	if seat := v.seatOf(who); present(seat) && seat.Staff {
		return seat, nil
	}
	return nil, fault.Denied.Errorf("only the owner and the clerks of the auction %q may do that, and %s is neither; ask its owner", v.Info.Name, who)
}

func (v view) owner(who, deed string) error {
	if who != v.Info.Owner {
		return fault.Denied.Errorf("only %s, who owns the auction %q, may %s", v.Info.Owner, v.Info.Name, deed)
	}
	return nil
}

func (v view) invited(who string) bool { return v.r.Get(v.part(invitedPart).Text(who)) != nil }

// mayJoin returns an error unless someone who is not a member could become one.
func (v view) mayJoin(who string) error {
	seat := v.seatOf(who)
	switch {
	case seat.GetMergedInto() != 0:
		return fault.Denied.Errorf("paddle %d has been merged into paddle %d; bid with that one", seat.Paddle, seat.MergedInto)
	case seat.GetRemoved():
		return fault.Denied.Errorf("%s has been removed from the auction %q; ask the auctioneer", who, v.Info.Name)
	case seat.GetLeft() || v.invited(who):
		return nil
	case v.terms().InvitedOnly:
		return fault.Denied.Errorf("%s has not been invited to the auction %q; ask the auctioneer", who, v.Info.Name)
	}
	return nil
}

// admits returns an error if the auction takes no more bidders.
func (v view) admits() error {
	switch {
	case v.closed():
		return fault.Conflict.Errorf("the auction %q has closed, and takes no new bidders", v.Info.Name)
	case v.started() && v.terms().NoLateJoin:
		return fault.Denied.Errorf("the auction %q has started, and takes no new bidders; ask the auctioneer to bid for you", v.Info.Name)
	}
	return v.room(1)
}

func (v view) room(seats int) error {
	if v.Seats+uint64(seats) > maxSeats {
		return fault.Conflict.Errorf("the auction %q has no room: the limit is %d bidders", v.Info.Name, maxSeats)
	}
	return nil
}

// bidder returns whose bid it is. For a floor bidder who is new, it is a seat that has yet to be taken.
func (s *sale) bidder(signer, named string) (*proto.AuctionSeat, error) {
	if named == "" {
		return s.member(signer)
	}
	if _, err := s.staff(signer); err != nil {
		return nil, err
	}
	if seat := s.seatFor(s.rules, named); seat != nil {
		return s.successor(seat), nil
	}
	return &proto.AuctionSeat{Name: named, Paddle: paddleIn(named), Kind: proto.AuctionSeat_FLOOR}, s.room(1)
}

// freePaddle returns the number that the next bidder will get.
func (v view) freePaddle() uint64 {
	paddle := v.NextPaddle
	for v.seatAt(paddle) != nil {
		paddle++
	}
	return paddle
}

// seat stores a new seat.
func (s *sale) seat(seat *proto.AuctionSeat) {
	if seat.Paddle == 0 {
		seat.Paddle = s.freePaddle()
		s.NextPaddle = seat.Paddle + 1
	}
	s.Seats++
	if !onFloor(seat) || s.seatNamed(seat.Name) == nil { // floor paddle 41 must not displace a user named 41
		kv.SetNumber(s.tx, s.part(paddlesPart).Text(seat.Name), seat.Paddle)
	}
	s.indexName(seat)
	s.saveSeat(seat)
}

func (s *sale) saveSeat(seat *proto.AuctionSeat) {
	kv.Save(s.tx, s.part(seatsPart).Number(seat.Paddle), seat)
}

// admit makes an identity a member. It keeps any seat that it has.
func (s *sale) admit(name string, kind proto.AuctionSeat_Kind, staff bool) {
	seat := s.seatUnder(s.rules, name)
	if !present(seat) {
		s.admitted = append(s.admitted, name)
	}
	if seat == nil {
		s.seat(&proto.AuctionSeat{Name: name, Kind: kind, Staff: staff})
		return
	}
	if onFloor(seat) { // only under version 1
		seat.Kind = kind
	}
	seat.Staff = staff
	seat.Left = false
	seat.Removed = false
	s.saveSeat(seat)
}

func (s *sale) appoint(name string) { s.admit(name, proto.AuctionSeat_USER, true) }

func (s *sale) join(who string) error {
	seat := s.seatOf(who)
	if present(seat) {
		return nil
	}
	if err := s.mayJoin(who); err != nil {
		return err
	}
	if !seat.GetLeft() { // one who left still has a seat, and may always come back to it
		if err := s.admits(); err != nil {
			return err
		}
	}
	s.admit(who, proto.AuctionSeat_USER, false)
	return nil
}

// welcome seats a guest who came by a link. For one who has a seat, the step only records a new key.
func (s *sale) welcome(guest *proto.AuctionStep_Guest) error {
	if s.seatOf(guest.Name) != nil {
		return nil
	}
	var err error
	if guest.Staff { // the desk may be opened at any time
		err = s.room(1)
	} else {
		err = s.admits()
	}
	if err != nil {
		return err
	}
	s.admit(guest.Name, proto.AuctionSeat_GUEST, guest.Staff)
	return nil
}

func (s *sale) leave(who string) error {
	if who == s.Info.Owner {
		return fault.Conflict.Errorf("the owner cannot leave the auction %q; close it, and then delete it", s.Info.Name)
	}
	if seat := s.seatOf(who); present(seat) {
		seat.Left = true
		s.depart(seat)
	}
	return nil
}

func (s *sale) depart(seat *proto.AuctionSeat) {
	seat.Staff = false
	s.saveSeat(seat)
	s.departed = append(s.departed, seat.Name)
}

func (s *sale) invite(who string, invite *proto.AuctionAct_Invite) error {
	for _, name := range invite.Names {
		if seat := s.seatOf(name); seat.GetMergedInto() != 0 {
			return s.errMerged(seat)
		}
	}
	if invite.Clerks {
		if err := s.owner(who, "appoint clerks"); err != nil {
			return err
		}
		if err := s.room(len(invite.Names)); err != nil {
			return err
		}
	}
	for _, name := range invite.Names {
		if invite.Clerks {
			s.appoint(name)
			s.notify(name, "%s has made you a clerk", who)
			continue
		}
		// An invitation undoes a removal. The bidder then counts as having left, and so can join again.
		if seat := s.seatUnder(s.rules, name); seat.GetRemoved() {
			seat.Removed = false
			seat.Left = seat.Kind != proto.AuctionSeat_FLOOR
			s.saveSeat(seat)
		}
		s.tx.Set(s.part(invitedPart).Text(name), nil)
		s.notify(name, "%s invites you to bid; accept with `baton auction join`", who)
	}
	return nil
}

func (s *sale) remove(who, named string) error {
	seat := s.successor(s.seatFor(s.rules, named))
	onlyInvited := s.invited(named) && s.seatUnder(s.rules, named) == nil
	byPaddle := seat != nil && paddleIn(named) != 0
	if onlyInvited && !byPaddle {
		s.tx.Delete(s.part(invitedPart).Text(named))
		return nil
	}
	switch doubt := s.doubtAbout(s.rules, named); {
	case doubt != "":
		return fault.Conflict.Errorf("%s", doubt)
	case seat == nil:
		return fault.NotFound.Errorf("the auction %q has no bidder %q; see `baton auction bidders`", s.Info.Name, named)
	case seat.Name == s.Info.Owner && !onFloor(seat):
		return fault.Conflict.Errorf("the owner cannot be removed from the auction %q", s.Info.Name)
	case seat.Staff:
		if err := s.owner(who, "remove a clerk"); err != nil {
			return err
		}
	}
	s.tell(seat.Paddle, "you have been removed by %s", who)
	wasPresent := present(seat)
	seat.Removed = true
	if wasPresent {
		s.depart(seat)
	} else {
		s.saveSeat(seat)
	}
	return nil
}
