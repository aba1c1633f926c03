//go:build linux

package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/baton/baton"
	"github.com/baton/baton/test/faults/history"
)

// bidder bids in whichever auction is running, and looks at the results once that has closed.
func (c *client) bidder() func(context.Context) error {
	var sale *baton.Auction
	ceiling := int64(0)
	return func(ctx context.Context) (err error) {
		if sale == nil {
			sale, err = c.joinAuction(ctx)
			ceiling = 0
			return err
		}
		ceiling += 500 // so that some bids lead, some are outbid, and some are too low
		bid := baton.Bid{Lot: pick(history.Lots), Amount: 100 + rand.N(ceiling), Exact: oneIn(4)}
		signed, err := sale.Sign(ctx, bid)
		if err != nil {
			return err
		}
		e := history.Event{Kind: history.Bid, ID: c.newID(), Name: sale.Name(), Lot: bid.Lot, Amount: bid.Amount}
		for again := true; again; again = oneIn(4) {
			verdict, err := sale.Submit(ctx, signed)
			if err != nil {
				return err
			}
			e.Number, e.Text, e.Receipt = verdict.ID, string(verdict.Outcome), verdict.Receipt
			c.Add(e)
		}
		if e.Number == 0 { // the whole auction has closed
			err, sale = c.noteResults(ctx, sale), nil
		}
		return err
	}
}

// joinAuction returns nil if none is running.
func (c *client) joinAuction(ctx context.Context) (*baton.Auction, error) {
	all, err := c.Auctions(ctx)
	i := slices.IndexFunc(all, func(info baton.AuctionInfo) bool { return info.State == "running" })
	if err != nil || i < 0 {
		return nil, err
	}
	sale := c.Auction(all[i].Name)
	if err := sale.Join(ctx); errors.Is(err, baton.ErrConflict) { // it has closed since
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return sale, nil
}

func (c *client) noteResults(ctx context.Context, sale *baton.Auction) error {
	for lot, err := range sale.Lots(ctx) {
		if err != nil {
			return err
		}
		e := history.Event{Kind: history.Result, Name: sale.Name(), Lot: lot.ID, Text: string(lot.Standing.Status)}
		if lot.Standing.Status == baton.LotSold {
			e.Number, e.Amount = lot.Standing.Leader, lot.Standing.Price
		}
		c.Add(e)
	}
	return nil
}
