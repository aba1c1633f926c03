package auction

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/ruleset"
)

func (v view) bidKey(l *lot, id uint64) kv.Key { return v.part(bidsPart).Number(l.Number).Number(id) }

// liveBid returns an accepted bid that has not been voided, and its lot.
func (v view) liveBid(id uint64) (*lot, *proto.AuctionBidView, error) {
	l := v.lotAt(kv.Number(v.r, v.part(bidLotsPart).Number(id)))
	if l == nil {
		return nil, nil, fault.NotFound.Errorf("the auction %q has no accepted bid %d; see `baton auction bids`", v.Info.Name, id)
	}
	b := kv.Load[proto.AuctionBidView](v.r, v.bidKey(l, id))
	if b == nil || b.Voided {
		return nil, nil, fault.Conflict.Errorf("bid %d has been voided already", id)
	}
	return l, b, nil
}

// strike works a loaded lot out again without one of its bids, at a time on the auction's clock. It stores nothing,
// so the same code makes a void and foretells one.
func (v view) strike(l *lot, id uint64, clock int64) {
	wasBought := bought(l)
	l.Bids--
	v.replay(l, id)
	switch {
	case l.Status == proto.AuctionStanding_OPEN || l.Status == proto.AuctionStanding_WITHDRAWN:
		// It stays so.
	case wasBought && !bought(l) && l.Due > clock:
		// Only the struck bid closed it, and its time has not come.
		l.Status = proto.AuctionStanding_OPEN
	default:
		l.Status = v.resultWithout(l, id)
	}
}

// void strikes out a bid, and works the lot out again from the accepted bids that remain.
func (s *sale) void(void *proto.AuctionAct_Void) error {
	l, struck, err := s.liveBid(void.Bid)
	if err != nil {
		return err
	}
	struck.Voided = true
	kv.Save(s.tx, s.bidKey(l, struck.Id), struck)
	s.restate(l, struck.Paddle)

	wasOpen := l.Status == proto.AuctionStanding_OPEN
	former := l.Leader
	s.strike(l, struck.Id, s.clock())
	if l.Status == proto.AuctionStanding_OPEN && !wasOpen {
		s.Info.OpenLots++
		s.schedule(l, l.Due)
	}
	s.announceBid(proto.AuctionEvent_VOIDED, l, struck)
	s.tell(struck.Paddle, "your bid %d on lot %q has been voided: %s", struck.Id, l.Lot.Id, void.Why)
	switch {
	case l.Leader == former:
	case l.Status == proto.AuctionStanding_SOLD:
		s.tellWinner(l)
	case l.Status == proto.AuctionStanding_OPEN:
		s.tell(l.Leader, "a bid has been voided, so you lead on lot %q at %s", l.Lot.Id, s.money(l.Price))
	}
	return nil
}

func (v view) lastVoidKey(l *lot, paddle uint64) kv.Key {
	return v.part(voidsPart).Number(l.Number).Number(paddle)
}

// keepReason stores why a bid was just voided, where a page that was closed at the time will find it.
func (h *host) keepReason(v view, void *proto.AuctionAct_Void) {
	if !ruleset.Has(h.tx, 2) {
		return
	}
	l := v.lotAt(kv.Number(h.tx, v.part(bidLotsPart).Number(void.Bid)))
	if l == nil { // the transaction has failed
		return
	}
	if struck := kv.Load[proto.AuctionBidView](h.tx, v.bidKey(l, void.Bid)); struck != nil {
		struck.Why = void.Why
		kv.Save(h.tx, v.bidKey(l, void.Bid), struck)
		kv.SetNumber(h.tx, v.lastVoidKey(l, struck.Paddle), void.Bid)
	}
}

// lastVoided returns the last of the viewer's bids on a lot to have been voided, or nil.
func (v Viewer) lastVoided(l *lot) *proto.AuctionBidView {
	id := kv.Number(v.r, v.lastVoidKey(l, v.seat.Paddle))
	if id == 0 {
		return nil
	}
	struck := kv.Load[proto.AuctionBidView](v.r, v.bidKey(l, id))
	if struck != nil {
		struck.HasAmount = true
	}
	return struck
}

// IfVoided returns, to staff, what voiding a bid at a time would make of its lot.
// It names a buyer only for a lot that has closed, whose amounts staff can see anyway.
func (v Viewer) IfVoided(bid uint64, now int64) (*proto.AuctionForecast, error) {
	if err := v.Staff(); err != nil {
		return nil, err
	}
	if v.closed() || v.ending() {
		return nil, v.errClosed()
	}
	l, _, err := v.liveBid(bid)
	if err != nil {
		return nil, err
	}
	forecast := &proto.AuctionForecast{Lot: l.Lot.Id, Before: rulingOf(l)}
	v.strike(l, bid, v.clockAt(now))
	forecast.After = rulingOf(l)
	forecast.Buyer = v.label(forecast.After.Paddle)
	return forecast, nil
}
