package load

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/baton/baton"
)

// How much is under way at once.
const (
	Messages = 1024
	Bids     = 64
	Agents   = 256
)

// tidyPatience is how long removing a group or an auction may take.
const tidyPatience = 10 * time.Second

// Lockers returns the lockers of Baton's clients.
func Lockers(clients ...*baton.Client) (lockers []Locker) {
	for _, c := range clients {
		lockers = append(lockers, func(ctx context.Context, name string) (func() error, error) {
			hold, err := c.Lock(ctx, name)
			if err != nil {
				return nil, err
			}
			return hold.Release, nil
		})
	}
	return lockers
}

// GroupSender returns a sender to some groups, each in turn.
func GroupSender(groups ...*baton.Group) Sender {
	next := 0
	return func(ctx context.Context, data []byte) (func(context.Context) error, error) {
		next++
		pending, err := groups[next%len(groups)].PublishAsync(ctx, data)
		return func(ctx context.Context) error {
			_, err := pending.Wait(ctx)
			return err
		}, err
	}
}

// GroupReaders returns a reader of a group for each client.
func GroupReaders(name string, clients ...*baton.Client) (readers []Reader) {
	for _, c := range clients {
		readers = append(readers, func(ctx context.Context, take func([]byte) error) error {
			for entry, err := range c.Group(name).Entries(ctx, baton.From(1)) {
				if err == nil && entry.Kind.HasData() {
					err = take(entry.Data)
				}
				if err != nil {
					return err
				}
			}
			return fmt.Errorf("the group %s has ended", name)
		})
	}
	return readers
}

// tidy removes what a measurement made, even if that was interrupted.
func tidy(ctx context.Context, remove func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyPatience)
	defer cancel()
	return remove(ctx)
}

// InGroup measures with a new group, and deletes it.
func InGroup(ctx context.Context, g *baton.Group, measure func(Sender) (Result, error)) (Result, error) {
	if err := g.Create(ctx, baton.GroupConfig{}); err != nil {
		return Result{}, err
	}
	r, err := measure(GroupSender(g))
	return r, errors.Join(err, tidy(ctx, g.Delete))
}

// Bidding counts signed bids that are judged and receipted, each caller on a lot of its own. It deletes the auction.
func Bidding(ctx context.Context, w Window, sale *baton.Auction) (Result, error) {
	config := baton.AuctionConfig{}
	for lot := range Bids {
		config.Lots = append(config.Lots, baton.Lot{ID: strconv.Itoa(lot), Title: "Test lot", Start: 1})
	}
	if err := sale.Create(ctx, config); err != nil {
		return Result{}, err
	}
	var r Result
	err := sale.Start(ctx)
	if err == nil {
		r, err = Repeat(ctx, w, Bids, Timed(func(ctx context.Context, lot, n int) error {
			verdict, err := sale.Bid(ctx, baton.Bid{Lot: strconv.Itoa(lot), Amount: int64(n + 1)})
			if err == nil && verdict.Outcome != baton.BidLeading {
				err = fmt.Errorf("the highest bid on the lot %d was %s", lot, verdict.Outcome)
			}
			return err
		}))
	}
	return r, errors.Join(err, tidy(ctx, sale.Close), tidy(ctx, sale.Delete))
}

// Running counts copies of an agent that are accepted, run and collected.
func Running(ctx context.Context, w Window, c *baton.Client, agent baton.Agent) (Result, error) {
	return Repeat(ctx, w, Agents, Timed(func(ctx context.Context, _, _ int) error {
		_, err := c.Run(ctx, agent)
		return err
	}))
}
