//go:build linux

package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/test/faults/history"
)

// saleTime is when an auction's first lot closes by the clock. The hammer ends what is left a little later.
const saleTime = 5 * time.Second

// holdAuctions runs one auction after another, half of them English, and adds each one's record to the history.
func (c *cluster) holdAuctions(ctx context.Context) {
	kinds := []baton.AuctionKind{baton.English, baton.Sealed, baton.English, baton.Vickrey, baton.English, baton.Reverse}
	for i := 0; ctx.Err() == nil; i++ {
		name := fmt.Sprint("sale", i+1)
		if err := c.holdAuction(ctx, c.admin.Auction(name), kinds[i%len(kinds)]); err != nil && ctx.Err() == nil {
			c.history.Add(history.Event{Kind: history.Failed, Text: fmt.Sprintf("the auction %s: %v", name, err)})
			bell.Sleep(ctx, saleTime)
		}
	}
}

func (c *cluster) holdAuction(ctx context.Context, sale *baton.Auction, kind baton.AuctionKind) error {
	config := baton.AuctionConfig{Kind: kind, Closes: baton.Closing{After: saleTime}, Stagger: time.Second, SoftClose: time.Second}
	for _, id := range history.Lots {
		config.Lots = append(config.Lots, baton.Lot{ID: id, Title: "Lot " + id})
	}
	c.history.Add(history.Event{Kind: history.Opened, Name: sale.Name()})
	if err := sale.Create(ctx, config); err != nil {
		return err
	}
	if err := sale.Start(ctx); err != nil {
		return err
	}
	bell.Sleep(ctx, saleTime+2*time.Second)
	if err := sale.Close(ctx); err != nil {
		return err
	}
	var record strings.Builder
	if err := sale.Export(ctx, &record); err != nil {
		return err
	}
	c.history.Add(history.Event{Kind: history.Exported, Name: sale.Name(), Text: c.admin.Cluster(), Record: record.String()})
	return nil
}
