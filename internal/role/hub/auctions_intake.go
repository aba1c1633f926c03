package hub

// This file stores the lots of a large catalogue in small commands, so that others come between them.
// Whoever needs the auction does that work, so it goes on if the hub that took the act has died.

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/rules/auction"
)

// fillTime is about how long auction.FillLots take. Between distant hubs a command stores that many for each such part of
// a round trip, since everybody waits that long anyway.
const fillTime = 3 * time.Millisecond

var errFilling = errors.New("the auction's lots are being stored")

// fill returns once this hub knows of no lot of an auction that is still to be stored.
func (x *auctions) fill(ctx context.Context, name string) error {
	for {
		filling := false
		err := x.hub.replica.View(func(r kv.Reader) error {
			filling = auction.Filling(r, name)
			return nil
		})
		if err != nil || !filling {
			return err
		}
		if err := x.fillSome(ctx, name); err != nil {
			return err
		}
	}
}

func (x *auctions) fillSome(ctx context.Context, name string) error {
	select {
	case x.filling <- struct{}{}:
		defer func() { <-x.filling }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	parts := max(1, uint64(x.hub.replica.Farthest()/fillTime))
	fill := &proto.AuctionCommand_Fill{Auction: name, Lots: parts * auction.FillLots}
	_, err := x.propose(ctx, consensus.Bulk, &proto.AuctionCommand{Body: &proto.AuctionCommand_Fill_{Fill: fill}})
	bell.Sleep(ctx, fillTime) // or small hubs would have no processor to spare for those others
	return err
}

// read shows look the auction of a call as its caller may see it, in a current state that has all of its lots.
func (x *auctions) read(ctx context.Context, call *proto.AuctionFrame, look func(kv.Reader, auction.Viewer) error) error {
	for {
		err := x.hub.replica.Read(ctx, func(r kv.Reader) error {
			v, err := auction.View(r, call.Caller, call.Auction, call.Incarnation)
			if err != nil {
				return err
			}
			if v.Intake != nil {
				return errFilling
			}
			return look(r, v)
		})
		if !errors.Is(err, errFilling) {
			return err
		}
		if err := x.fill(ctx, call.Auction); err != nil {
			return err
		}
	}
}
