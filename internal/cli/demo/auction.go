package demo

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton"
)

const (
	bidsEach = 8
	// biddingTime ends the bidding even if a bidder is cut off.
	biddingTime = 15 * time.Second
)

var dollars = baton.Currency{Code: "USD", Decimals: 2}

var lots = []baton.Lot{
	{ID: "1", Title: "a pallet of coffee", Start: 40_00},
	{ID: "2", Title: "a ship's bell", Start: 120_00},
	{ID: "3", Title: "a retired forklift", Start: 900_00},
}

// sell runs one auction from its start to its verified record. The bidding is cut short when the show ends.
func (c *cast) sell(ctx, show context.Context) error {
	c.sales++
	auction := c.auctioneer.Auction(fmt.Sprint("sale-", c.sales))
	if err := auction.Create(ctx, baton.AuctionConfig{Currency: dollars.Code, Lots: lots}); err != nil {
		return err
	}
	if err := auction.Start(ctx); err != nil {
		return err
	}
	bidding, hammer := context.WithTimeout(ctx, biddingTime)
	defer hammer()
	var bidders errgroup.Group
	receipts := make([][][]byte, len(c.bidders))
	for i, bidder := range c.bidders {
		bidders.Go(func() (err error) {
			receipts[i], err = c.compete(bidding, show, bidder, auction.Name())
			if bidding.Err() != nil {
				return nil //nolint:nilerr // the hammer has cut the bidder short
			}
			return err
		})
	}
	if err := bidders.Wait(); err != nil {
		return err
	}
	if err := auction.Close(ctx); err != nil {
		return err
	}
	if err := c.audit(ctx, auction, slices.Concat(receipts...)); err != nil {
		return err
	}
	pause(show, 2*time.Second)
	return auction.Delete(ctx)
}

// compete bids at least once, and returns the receipts.
func (c *cast) compete(ctx, show context.Context, bidder *baton.Client, name string) (receipts [][]byte, err error) {
	auction := bidder.Auction(name)
	if err := auction.Join(ctx); err != nil {
		return nil, err
	}
	for range bidsEach {
		lot, err := auction.Lot(ctx, lots[rand.N(len(lots))].ID)
		if err != nil {
			return receipts, err
		}
		verdict, err := auction.Bid(ctx, baton.Bid{Lot: lot.ID, Amount: lot.Standing.NextBid + 5_00*rand.Int64N(8)})
		if err != nil {
			return receipts, err
		}
		if verdict.Outcome == baton.BidLeading {
			c.sale.Store(fmt.Sprintf("In %s, %s leads at $%s for %s.", name, bidder.Name(), dollars.Format(verdict.Standing.Price), lot.Title))
		}
		receipts = append(receipts, verdict.Receipt)
		if !pause(show, 700*time.Millisecond) {
			break
		}
	}
	return receipts, nil
}

// audit checks the results of a closed auction against its record.
func (c *cast) audit(ctx context.Context, auction *baton.Auction, receipts [][]byte) error {
	s := sale{name: auction.Name(), results: map[string]result{}}
	sold := 0
	for lot, err := range auction.Lots(ctx) {
		if err != nil {
			return err
		}
		r := result{Status: string(lot.Standing.Status)}
		if lot.Standing.Status == baton.LotSold {
			r.Winner = lot.Standing.Winner
			r.Price = dollars.Format(lot.Standing.Price)
			sold++
		}
		s.results[lot.ID] = r
	}
	var record bytes.Buffer
	if err := auction.Export(ctx, &record); err != nil {
		return err
	}
	s.record = record.Bytes()
	_, s.flaw = baton.VerifyAuction(bytes.NewReader(s.record), c.auctioneer.Cluster(), receipts...)
	c.checks.addSale(s)
	if c.For != 0 {
		c.tell("%s has closed: %d of %d lots sold, after %d bids", s.name, sold, len(lots), len(receipts))
	}
	return nil
}
