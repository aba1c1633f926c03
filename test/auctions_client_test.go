package test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/test/rig"
)

func checkReplayedBids(t *testing.T, r auctionRoom) {
	ctx, owner, config := rig.Context(t), r.client("admin"), baton.AuctionConfig{Lots: []baton.Lot{{ID: "1"}, {ID: "2"}}}
	sale := startAuction(t, owner, "replay", config)
	ann, bob := joinAuction(t, r.client("ann"), "replay"), joinAuction(t, r.client("bob"), "replay")
	signed, err := ann.Sign(ctx, baton.Bid{Lot: "1", Amount: 500})
	auctionOK(t, err)
	first, err := ann.Submit(ctx, signed)
	auctionOK(t, err)
	wantVerdict(t, bob, baton.Bid{Lot: "1", Amount: 900}, baton.BidLeading)
	if again, err := ann.Submit(ctx, signed); err != nil || first.Duplicate || !again.Duplicate || again.ID != first.ID || again.Outcome != baton.BidLeading {
		t.Errorf("a bid got %+v, and its replay %+v, %v", first, again, err)
	}
	envelope, act := new(proto.Signed), new(proto.AuctionAct)
	auctionOK(t, proto.Unmarshal(signed, envelope), proto.Unmarshal(envelope.Payload, act))
	act.GetBid().Lot = "2"
	envelope.Payload, _ = proto.Marshal(act)
	moved, _ := proto.Marshal(envelope)
	if _, err := ann.Submit(ctx, moved); !errors.Is(err, baton.ErrDenied) {
		t.Errorf("on another lot it gives %v", err)
	}
	if _, err := bob.Submit(ctx, signed); !errors.Is(err, baton.ErrDenied) {
		t.Errorf("from another bidder it gives %v", err)
	}
	if lots := auctionItems(t, sale.Lots(ctx)); lots[0].Standing.Bids != 2 || lots[1].Standing.Bids != 0 {
		t.Errorf("the lots are %+v", lots)
	}

	auctionOK(t, sale.Delete(ctx))
	sale = startAuction(t, owner, "replay", config)
	ann = joinAuction(t, r.client("ann"), "replay")
	if _, err := ann.Submit(ctx, signed); !errors.Is(err, baton.ErrConflict) || auctionItems(t, sale.Lots(ctx))[0].Standing.Bids != 0 {
		t.Errorf("in a new auction of the same name it gives %v", err)
	}
}

func checkBidsThatRaceTheClose(t *testing.T, r auctionRoom) {
	ctx, owner := rig.Context(t), r.client("admin")
	sale := startAuction(t, owner, "race", baton.AuctionConfig{Kind: baton.Sealed, Lots: []baton.Lot{{ID: "timed"}, {ID: "hammered"}}})
	var (
		mu                sync.Mutex
		accepted          = map[string][]uint64{}
		receipts          [][]byte
		bidders           errgroup.Group
		everyoneIsBidding sync.WaitGroup
	)
	for _, who := range []string{"ann", "bob", "cat"} {
		a := joinAuction(t, r.client(who), "race")
		for _, lot := range []string{"timed", "hammered"} {
			everyoneIsBidding.Add(1)
			bidders.Go(func() error {
				for amount := int64(1); ; amount++ {
					v, err := a.Bid(ctx, baton.Bid{Lot: lot, Amount: amount})
					if amount == 1 {
						everyoneIsBidding.Done()
					}
					if err != nil || (v.Outcome != baton.BidAccepted && v.Reason != "closed") {
						return errors.Join(err, fmt.Errorf("a bid got %+v", v))
					}
					mu.Lock()
					if receipts = append(receipts, v.Receipt); v.Outcome == baton.BidAccepted {
						accepted[lot] = append(accepted[lot], v.ID)
					}
					if mu.Unlock(); v.Outcome == baton.BidRefused {
						return nil
					}
				}
			})
		}
	}
	everyoneIsBidding.Wait()
	auctionOK(t, sale.Extend(ctx, "timed", baton.Closing{After: 100 * time.Millisecond}), sale.Hammer(ctx, "hammered"), bidders.Wait())
	for _, l := range auctionItems(t, sale.Lots(ctx)) {
		var kept []uint64
		for _, b := range auctionItems(t, sale.Bids(ctx, l.ID)) {
			if kept = append(kept, b.ID); l.ID == "timed" && !b.Time.Before(l.Standing.Closes) {
				t.Errorf("bid %d was taken at %v, and the lot closed at %v", b.ID, b.Time, l.Standing.Closes)
			}
		}
		if slices.Sort(accepted[l.ID]); l.Standing.Status != baton.LotSold || !slices.Equal(kept, accepted[l.ID]) {
			t.Errorf("the lot %+v has the bids %v, and its bidders were told of %v", l, kept, accepted[l.ID])
		}
	}
	auctionOK(t, sale.Close(ctx))
	verifyAuction(t, owner, "race", receipts...)
}

func manyLots(n int) []baton.Lot {
	lots := make([]baton.Lot, n)
	for i := range lots {
		lots[i] = baton.Lot{ID: fmt.Sprint(i + 1), Title: "A lot", Description: strings.Repeat("Good condition. ", 8), Start: 100}
	}
	return lots
}

func checkALargeCatalogue(t *testing.T, r auctionRoom) {
	ctx, owner, lots := rig.Context(t), r.client("admin"), manyLots(2500)
	sale := startAuction(t, owner, "large", baton.AuctionConfig{Lots: lots[2400:]})
	if err := sale.Add(ctx, baton.Closing{}, lots[:2401]...); !errors.Is(err, baton.ErrExists) || len(auctionItems(t, sale.Lots(ctx))) != 100 {
		t.Errorf("a catalogue whose last lot is there already gives %v", err)
	}
	auctionOK(t, sale.Add(ctx, baton.Closing{}, lots[:2400]...))
	receipt := wantVerdict(t, sale, baton.Bid{Lot: "2400", Amount: 100, For: "41"}, baton.BidLeading).Receipt
	auctionOK(t, sale.Close(ctx))
	var results strings.Builder
	auctionOK(t, sale.WriteResults(ctx, &results))
	if rows := auctionRows(t, results.String()); len(rows) != 2500 || rows[2499][3] != "41" {
		t.Errorf("the results have %d rows, and end with %q", len(rows), rows[len(rows)-1])
	}
	if v := verifyAuction(t, owner, "large", receipt); v.Lots != 2500 || v.Sold != 1 {
		t.Errorf("the record has %+v", v)
	}
}

func TestFiftyBidAtOnceWhileTheLeaderIsKilled(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 3, Stations: 2})
	ctx, owner := rig.Context(t), c.Dial(baton.Config{}, c.Stations...)
	sale := startAuction(t, owner, "rush", baton.AuctionConfig{Lots: []baton.Lot{{ID: "1", Start: 100_00}}})
	bidders := make([]*baton.Auction, 50)
	for i := range bidders {
		creds := enrolBidder(c, owner, fmt.Sprint("bidder", i))
		bidders[i] = joinAuction(t, c.Dial(baton.Config{Creds: creds}, c.Stations[i%2]), "rush")
	}

	// Half bid as the leader dies, which is when the first answer comes, and the others when it is dead.
	var (
		leader   = c.Leader()
		verdicts = make([]baton.Verdict, len(bidders))
		rush     errgroup.Group
		killed   = make(chan struct{})
		kill     = sync.OnceFunc(func() { leader.Kill(); close(killed) })
	)
	for i, a := range bidders {
		rush.Go(func() (err error) {
			if i >= len(bidders)/2 {
				<-killed
			}
			defer kill()
			verdicts[i], err = a.Bid(ctx, baton.Bid{Lot: "1", Amount: 100_00})
			return err
		})
	}
	auctionOK(t, rush.Wait(), sale.Close(ctx))

	var (
		leading  []uint64
		receipts [][]byte
	)
	for _, v := range verdicts {
		if receipts = append(receipts, v.Receipt); v.Outcome == baton.BidLeading {
			leading = append(leading, v.Paddle)
		} else if v.Reason != "too_low" {
			t.Errorf("a bid got %+v", v)
		}
	}
	history := auctionItems(t, sale.Watch(ctx, baton.From(1)))
	if len(leading) != 1 || len(history) != 4 || history[2].Standing.Leader != leading[0] || history[2].Standing.Status != baton.LotSold {
		t.Fatalf("the paddles %v were told that they lead, and the history is %+v", leading, history)
	}
	for i, a := range bidders {
		if seen := auctionItems(t, a.Watch(ctx, baton.From(1))); !reflect.DeepEqual(seen, history) {
			t.Errorf("bidder %d saw %+v, not %+v", i, seen, history)
		}
	}
	if v := verifyAuction(t, owner, "rush", receipts...); v.Bids != len(bidders) {
		t.Errorf("the record has %d bids", v.Bids)
	}
}

func TestADeadlineSurvivesARestart(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	ctx, owner := rig.Context(t), c.Dial(baton.Config{}, c.Hubs...)
	sale := startAuction(t, owner, "timed", baton.AuctionConfig{Lots: []baton.Lot{{ID: "later"}}, Closes: baton.Closing{After: time.Hour}})
	standing := func(lot string) baton.Standing {
		l, err := sale.Lot(ctx, lot)
		auctionOK(t, err)
		return l.Standing
	}
	later := standing("later").Closes

	// The hub must die before the lot's time. If this machine is too slow for that, the next lot gets longer.
	lot := ""
	for grace := 500 * time.Millisecond; lot == ""; grace *= 2 {
		earliest := time.Now().Add(grace)
		auctionOK(t, sale.Add(ctx, baton.Closing{After: grace}, baton.Lot{ID: grace.String()}))
		closes := standing(grace.String()).Closes
		if c.Hubs[0].Kill(); time.Now().Before(earliest) {
			lot = grace.String()
		}
		rig.Until(t, "the lot's time has passed", func() bool { return time.Now().After(closes) })
		rig.Restart(c.Hubs[0])
	}
	wantVerdict(t, sale, baton.Bid{Lot: lot, Amount: 100}, baton.BidLeading)
	events := auctionItems(t, sale.Watch(ctx, baton.From(1), baton.NoFollow()))
	if e := events[len(events)-2]; e.Kind != baton.EventExtended || e.Standing.Lot != lot || e.Standing.Closes.Sub(e.Time) != 30*time.Second {
		t.Errorf("a lot whose time passed in the outage has the event %+v", e)
	}
	if now := standing("later").Closes; !now.Equal(later) {
		t.Errorf("a lot that was to close at %v now closes at %v", later, now)
	}
	auctionOK(t, sale.Add(ctx, baton.Closing{After: time.Millisecond}, baton.Lot{ID: "next"}))
	rig.Until(t, "the restarted hub closes a lot by its time", func() bool { return standing("next").Status == baton.LotUnsold })
	auctionOK(t, sale.Close(ctx))
	verifyAuction(t, owner, "timed")
}

// BenchmarkAuctionSize shows that a bid costs the same in the largest auction as in the smallest.
func BenchmarkAuctionSize(b *testing.B) {
	c := rig.NewCluster(b, rig.Layout{Hubs: 1})
	owner := c.Dial(baton.Config{}, c.Hubs...)
	for _, size := range []int{1, 100_000} {
		b.Run(fmt.Sprint(size, " lots"), func(b *testing.B) {
			began := time.Now()
			sale := startAuction(b, owner, fmt.Sprint("size", size), baton.AuctionConfig{Lots: manyLots(size)})
			created, amount := time.Since(began), int64(100)
			for ; b.Loop(); amount++ {
				wantVerdict(b, sale, baton.Bid{Lot: fmt.Sprint(1 + amount*7919%int64(size)), Amount: amount}, baton.BidLeading)
			}
			began = time.Now()
			auctionOK(b, sale.Close(rig.Context(b)))
			b.ReportMetric(created.Seconds(), "s/create")
			b.ReportMetric(time.Since(began).Seconds(), "s/close")
			began = time.Now()
			verifyAuction(b, owner, sale.Name())
			b.ReportMetric(time.Since(began).Seconds(), "s/export+verify")
			auctionOK(b, sale.Delete(rig.Context(b)))
		})
	}
}
