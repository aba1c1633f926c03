package baton

import (
	"context"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/auction"
)

// Ruling is what has become of a lot, or is expected to.
type Ruling struct {
	Status LotStatus
	// Paddle and Price are for [LotSold]. Where a ruling is expected, a Paddle of 0 matches any buyer.
	Paddle uint64
	Price  int64
}

func (r Ruling) encode() (*proto.AuctionRuling, error) {
	status, known := proto.AuctionStanding_Status_value[strings.ToUpper(string(r.Status))]
	if !known {
		return nil, fault.Invalid.Errorf("%q is not a lot's status; use one such as baton.LotSold", r.Status)
	}
	return &proto.AuctionRuling{Status: proto.AuctionStanding_Status(status), Paddle: r.Paddle, Price: r.Price}, nil
}

func decodeRuling(r *proto.AuctionRuling) Ruling {
	return Ruling{Status: LotStatus(auction.Word(r.GetStatus())), Paddle: r.GetPaddle(), Price: r.GetPrice()}
}

// HammerIf closes one lot of an English auction, if its result is the one expected.
// If a bid or a void has changed that, it fails with [ErrConflict] and the lot stays open.
func (a *Auction) HammerIf(ctx context.Context, lot string, expected Ruling) error {
	if lot == "" {
		return errNoLot
	}
	deed := &proto.AuctionAct_Confirmed_Close{Close: &proto.AuctionAct_Close{Lot: lot}}
	return a.doIf(ctx, &proto.AuctionAct_Confirmed{Deed: deed}, expected)
}

// VoidForecast is a lot before and after a void.
type VoidForecast struct {
	Lot           string
	Before, After Ruling
	// Buyer is the name that goes with After.Paddle.
	Buyer string
}

// ForecastVoid says what voiding a bid would make of its lot, and changes nothing.
func (a *Auction) ForecastVoid(ctx context.Context, bid uint64) (VoidForecast, error) {
	reply, err := a.call(ctx, &proto.AuctionFrame{Body: &proto.AuctionFrame_IfVoided{IfVoided: bid}})
	if err != nil {
		return VoidForecast{}, err
	}
	f := reply.GetForecast()
	if f == nil {
		return VoidForecast{}, errNoOutcome
	}
	return VoidForecast{Lot: f.Lot, Before: decodeRuling(f.Before), After: decodeRuling(f.After), Buyer: f.Buyer}, nil
}

// VoidIf is [Auction.Void], if it leaves the lot as expected. Otherwise it fails with [ErrConflict], and the bid stands.
func (a *Auction) VoidIf(ctx context.Context, bid uint64, why string, expected Ruling) error {
	deed := &proto.AuctionAct_Confirmed_Void{Void: &proto.AuctionAct_Void{Bid: bid, Why: why}}
	return a.doIf(ctx, &proto.AuctionAct_Confirmed{Deed: deed}, expected)
}

// doIf has the hubs do a deed only if it would leave the lot as expected.
func (a *Auction) doIf(ctx context.Context, confirmed *proto.AuctionAct_Confirmed, expected Ruling) (err error) {
	confirmed.Expect, err = expected.encode()
	if err != nil {
		return err
	}
	return a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Confirmed_{Confirmed: confirmed}})
}
