package auction

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/identity"
)

// ownerLine is the kind of the step in which an admin gives an auction a new owner.
const ownerLine = "owner"

// Obey carries out an admin's order, whose signature the caller has checked. Signed is that order as it came.
// A refusal is the result's Err.
func Obey(tx kv.Txn, stamp int64, groups *hubside.Writer, signed *proto.Signed, order *proto.AuctionOrder) Result {
	h := &host{tx: tx, stamp: stamp, groups: groups}
	h.Err = h.obey(signed, order)
	return h.Result
}

func (h *host) obey(signed *proto.Signed, order *proto.AuctionOrder) error {
	if err := CheckName(order.Auction); err != nil {
		return err
	}
	v, err := h.find(order.Auction, order.Incarnation)
	if err != nil {
		return err
	}
	switch body := order.Body.(type) {
	case *proto.AuctionOrder_Delete:
		h.delete(v)
		return nil
	case *proto.AuctionOrder_Owner:
		return h.give(v, signed, body.Owner)
	default:
		return errNotUnderstood()
	}
}

func (h *host) give(v view, signed *proto.Signed, heir string) error {
	if err := h.checkHeir(v, signed.Signer, heir); err != nil {
		return err
	}
	if heir == v.Info.Owner {
		return nil
	}
	step := &proto.AuctionStep{Time: h.stamp, Act: signed, Key: identity.Find(h.tx, signed.Signer).GetKey(), Owner: heir}
	step.Rules = 2 // or the heir would get the seat of a floor bidder who has its name
	if _, err := h.advance(v, move{AuctionStep: step}); err != nil {
		return err
	}
	h.dropOnceLinks(v) // or the former owner could come back by a link to the desk, or as one of the guests
	h.must(h.groups.SetOwner(ref(v.Info.Name), signed.Signer, heir))
	return nil
}

func (h *host) checkHeir(v view, admin, heir string) error {
	if err := checkNames([]string{heir}); err != nil {
		return err
	}
	if err := h.checkUsers([]string{heir}); err != nil {
		return err
	}
	seat := v.seatOf(heir)
	readsAll := present(seat) && seat.Staff
	switch {
	case heir == admin && !readsAll:
		return fault.Denied.Errorf("as the owner of the auction %q, %s could read its reserves, contacts and record, which an admin may not; give it to somebody else",
			v.Info.Name, admin)
	case seat.GetMergedInto() != 0:
		return v.errMerged(seat)
	case seat.GetKind() == proto.AuctionSeat_GUEST:
		return fault.Invalid.Errorf("%s is a guest, who has only a browser and so cannot own an auction; give it to a user", heir)
	}
	if err := may(h.tx, heir, v.Info.Name); err != nil {
		return fault.Denied.Errorf("%s cannot own the auction: %s", heir, err.Error())
	}
	return nil
}

// changeOwner leaves the former owner as an ordinary bidder, whose bids stand.
func (s *sale) changeOwner(admin, heir string) error {
	if s.seatOf(heir) == nil {
		if err := s.room(1); err != nil {
			return err
		}
	}
	former := s.Info.Owner
	s.Info.Owner = heir
	s.admit(former, proto.AuctionSeat_USER, false)
	s.appoint(heir)
	s.notify(former, "the admin %s has made %s its owner in your place", admin, heir)
	s.notify(heir, "the admin %s has made you its owner", admin)
	s.become(s.Info.State, proto.AuctionEvent_OWNER)
	return nil
}
