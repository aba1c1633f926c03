package hardship

import (
	"errors"
	"fmt"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/test/rig"
)

func TestAsRoomRunsShortTheLargestAuctionsStopFirst(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, 0)
	ctx, client := rig.Context(t), c.dial("", c.servers[0])
	large, small := client.Auction("large"), client.Auction("small")
	image := append([]byte("GIF89a"), noise(0, 3<<20)...)
	picture, err := large.Upload(ctx, image)
	need(t, err)
	need(t, large.Create(ctx, baton.AuctionConfig{Lots: []baton.Lot{{ID: "1", Pictures: []baton.Picture{picture}}}}), large.Start(ctx))
	need(t, small.Create(ctx, baton.AuctionConfig{Lots: []baton.Lot{{ID: "1"}}}), small.Start(ctx))
	signed, err := large.Sign(ctx, baton.Bid{Lot: "1", Amount: 500})
	need(t, err)
	_, err = large.Submit(ctx, signed)
	need(t, err)

	leave(store.Reserve+1<<20, c.servers...)
	added := 0
	rig.Until(t, "the large auction takes no more lots", func() bool {
		added++
		return errors.Is(large.Add(ctx, baton.Closing{}, baton.Lot{ID: fmt.Sprint("more-", added)}), baton.ErrFull)
	})
	_, err = small.Upload(ctx, append(image, 0)) // it would no longer be small
	wantError(t, err, baton.ErrFull, "the largest groups and auctions")
	_, err = large.Bid(ctx, baton.Bid{Lot: "1", Amount: 900})
	wantError(t, err, baton.ErrFull, "nearly full disk")
	if v, err := small.Bid(ctx, baton.Bid{Lot: "1", Amount: 500}); err != nil || v.Outcome != baton.BidLeading {
		t.Errorf("a bid in the small auction gives %+v, %v", v, err)
	}
	if v, err := large.Submit(ctx, signed); err != nil || !v.Duplicate {
		t.Errorf("the repeat of a bid that was taken gives %+v, %v", v, err)
	}
	need(t, large.HammerIf(ctx, "1", baton.Ruling{Status: baton.LotSold, Price: 5}), large.Close(ctx), large.Delete(ctx))
}
