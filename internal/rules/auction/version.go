package auction

// This file keeps what version 2 adds away from older hubs, and from older readers of a record.
//
// A new kind of act is simple: an older hub refuses it, and so do these until the cluster's rules are at version 2.
// A new field in an old act is not, since an older hub takes the act and passes over the field. Nor is a new
// way to read a name. So the referee heeds these only in a step that is marked with version 2. The hubs mark a step only
// if that makes a difference, and so an older program can still verify a sale that used nothing new.

import (
	"slices"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/ruleset"
)

// newDeed describes an act of a kind that version 1 lacks. For any other it returns nothing.
func newDeed(act *proto.AuctionAct) string {
	switch act.GetBody().(type) {
	case *proto.AuctionAct_Confirmed_:
		return "checking what was confirmed"
	case *proto.AuctionAct_Reopen:
		return "reopening a lot"
	case *proto.AuctionAct_Call_:
		return "calling a lot"
	case *proto.AuctionAct_Merge_:
		return "merging paddles"
	case *proto.AuctionAct_Describe_:
		return "naming a bidder"
	case *proto.AuctionAct_Checkout, *proto.AuctionAct_Pay_, *proto.AuctionAct_VoidPayment_, *proto.AuctionAct_Collect_:
		return "checkout"
	default:
		return ""
	}
}

// checkRules returns an error for an act that the cluster's older hubs would not understand.
func checkRules(r kv.Reader, act *proto.AuctionAct) error {
	if deed := newDeed(act); deed != "" {
		return ruleset.Require(r, 2, deed)
	}
	return nil
}

// hasNewFields reports whether an act, with the lots that it adds, has a field that only version 2 heeds.
func hasNewFields(act *proto.AuctionAct, lots []*proto.AuctionLot) bool {
	edit := act.GetEdit()
	return act.GetCreate().GetCheckout() != nil || addOf(act).GetUpdate() || edit.GetNoPictures() || edit.GetPledges() != nil ||
		slices.ContainsFunc(lots, func(l *proto.AuctionLot) bool { return len(l.Pledges) > 0 })
}

// dropNewFields leaves a move as version 1 reads it.
func dropNewFields(m move) {
	if create := m.act.GetCreate(); create != nil {
		create.Checkout = nil
	}
	if add := addOf(m.act); add != nil {
		add.Update = false
	}
	if edit := m.act.GetEdit(); edit != nil {
		edit.NoPictures = false
		edit.Pledges = nil
	}
	for _, l := range m.lots {
		l.Pledges = nil
	}
}

// meansOtherSeats reports whether version 2 takes a name in an act for another bidder than version 1 does.
func (v view) meansOtherSeats(m move) bool {
	sharedWithFloor := func(who string) bool { return onFloor(v.seatNamed(who)) }
	readOtherwise := func(text string) bool {
		return v.seatFor(1, text).GetPaddle() != v.seatFor(2, text).GetPaddle() || v.doubtAbout(2, text) != ""
	}
	switch body := m.act.Body.(type) {
	case *proto.AuctionAct_Join:
		return sharedWithFloor(m.Act.Signer)
	case *proto.AuctionAct_Invite_:
		return slices.ContainsFunc(body.Invite.Names, sharedWithFloor)
	case *proto.AuctionAct_Bid_:
		return body.Bid.Bidder != "" && readOtherwise(body.Bid.Bidder)
	case *proto.AuctionAct_Remove:
		return readOtherwise(body.Remove) || (sharedWithFloor(body.Remove) && v.invited(body.Remove))
	default:
		return false
	}
}

// versionFor returns what a step's Rules must say.
func (h *host) versionFor(v view, m move) uint32 {
	switch {
	case ruleset.Has(h.tx, 2) && (v.meansOtherSeats(m) || hasNewFields(m.act, m.lots) || m.survey.GetNewFields()):
		return 2
	case m.act.GetCreate() != nil:
		return 1
	default:
		return 0
	}
}

// Upgrade adds what version 2 keeps to every auction. It is for the entry that puts that version of the cluster's rules in force.
func Upgrade(tx kv.Txn) {
	for state := range kv.Records[proto.AuctionState](tx, states, states.End()) {
		s := &sale{view: view{state, tx}, tx: tx}
		state.Bytes = s.measure()
		kv.Save(tx, states.Text(state.Info.Name), state)
		for seat := range s.seats(0) {
			s.indexName(seat)
		}
		for l := range s.lots(0) {
			for b := range s.bids(l, 0) {
				s.indexBid(l, b.Paddle)
			}
		}
	}
}
