// Bidding has ten robots bid for a stream of tasks in one standing reverse auction.
// Each bids its distance from the task, so the nearest gets it, and drives there.
//
// Start "baton serve" in one terminal, and in another:
//
//	go run ./examples/bidding
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton"
)

const (
	auctionName = "fleet-example"
	robots      = 10
	tasks       = 20
	// The robots and the tasks are in one aisle, this many metres long.
	aisle = 100
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	admin, err := baton.Dial(ctx, baton.Config{})
	if err != nil {
		return err
	}
	defer admin.Close()
	if err := admin.Auction(auctionName).Delete(ctx); err != nil && !errors.Is(err, baton.ErrNotFound) { // that of an earlier run
		return err
	}
	// An auction that starts with no lots stays open. Each lot that is added waits at most 30 s for its bids.
	auction := admin.Auction(auctionName)
	if err := auction.Create(ctx, baton.AuctionConfig{Kind: baton.Reverse, Closes: baton.Closing{After: 30 * time.Second}}); err != nil {
		return err
	}
	if err := auction.Start(ctx); err != nil {
		return err
	}

	fleet, ctx := errgroup.WithContext(ctx)
	for i := range robots {
		fleet.Go(func() error {
			robot, err := enrol(ctx, admin, fmt.Sprint(auctionName, "/robot-", i))
			if err != nil {
				return err
			}
			defer robot.Close()
			return work(ctx, robot, int64(i*aisle/robots))
		})
	}
	fleet.Go(func() error { return dispatch(ctx, auction) })
	return fleet.Wait()
}

// enrol gives a robot an identity whose only right is this auction. A real robot does this once, with "baton login".
func enrol(ctx context.Context, admin *baton.Client, name string) (*baton.Client, error) {
	token, err := admin.CreateToken(ctx, baton.TokenConfig{Name: name, Role: "user", Allow: []string{"auction:" + auctionName}})
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "fleet-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	config := baton.Config{Creds: filepath.Join(dir, "robot.creds")}
	if _, err := baton.Login(ctx, token, config); err != nil {
		return nil, err
	}
	return baton.Dial(ctx, config)
}

// work is one robot's life. It ends when the auction does.
func work(ctx context.Context, robot *baton.Client, position int64) error {
	auction := robot.Auction(auctionName)
	if err := auction.Join(ctx); err != nil {
		return err
	}
	var place int64
	for event, err := range auction.Watch(ctx, baton.From(1)) {
		switch {
		case err != nil:
			return err
		case event.Kind == baton.EventAdded:
			if place, err = strconv.ParseInt(event.Lot.Description, 10, 64); err != nil {
				return err
			}
			if _, err := auction.Bid(ctx, baton.Bid{Lot: event.Lot.ID, Amount: max(place-position, position-place)}); err != nil {
				return err
			}
		case event.Kind == baton.EventLotClosed && event.Standing.Winner == robot.Name():
			position = place
		}
	}
	return nil
}

// dispatch offers one task after another, and brings the hammer down as soon as every robot has bid.
func dispatch(ctx context.Context, auction *baton.Auction) error {
	offered, place := 0, 0
	for event, err := range auction.Watch(ctx, baton.From(1)) {
		if err != nil {
			return err
		}
		switch lot := event.Standing; {
		case event.Kind == baton.EventBid && lot.Bids == robots:
			err = auction.Hammer(ctx, lot.Lot)
		case event.Kind == baton.EventLotClosed:
			fmt.Printf("%s at %d m: %s, from %d m away, of %d bids\n", lot.Lot, place, lot.Winner, lot.Price, lot.Bids)
			fallthrough
		case event.Kind == baton.EventStarted:
			if offered++; offered > tasks {
				return auction.Close(ctx)
			}
			place = offered * 37 % aisle
			err = auction.Add(ctx, baton.Closing{}, baton.Lot{ID: fmt.Sprint("task-", offered), Description: strconv.Itoa(place)})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
