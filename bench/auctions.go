//go:build linux

package main

import (
	"context"
	"crypto/ed25519"
	"errors"
	"runtime"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/cli/load"
)

const (
	// largeCatalogue is as many lots as an auction may have.
	largeCatalogue = 100_000
	// knockEvery is how often a new lock is asked for beside it.
	knockEvery = 5 * time.Millisecond

	longest metric = "ms at most"
)

// bidSignatures does the signature work of bids and nothing else, on every processor.
// A bid is signed by its bidder and checked by a hub, which then signs a receipt.
func bidSignatures(_ context.Context, s *scope) (trial, error) {
	public, private, err := ed25519.GenerateKey(nil)
	message := make([]byte, load.MessageBytes)
	return func(ctx context.Context) (figures, error) {
		return figuresOf(load.Repeat(ctx, s.window(1), runtime.GOMAXPROCS(0), load.Timed(func(context.Context, int, int) error {
			bid := ed25519.Sign(private, message)
			if !ed25519.Verify(public, message, bid) {
				return errors.New("a signature does not hold")
			}
			ed25519.Sign(private, bid)
			return nil
		})))
	}, err
}

// locksBesideCatalogue times one user's waits for new locks while another makes the largest of auctions.
// The requests come at a steady pace, whether or not the last has been granted, so a stall counts for all that it delays.
func locksBesideCatalogue(ctx context.Context, s *scope) (trial, error) {
	c, station, seller, err := batonSite(ctx, s, 0)
	if err == nil {
		err = c.newUser(ctx)
	}
	if err != nil {
		return nil, err
	}
	other, err := c.dial(ctx, station.address)
	var config baton.AuctionConfig
	for lot := range largeCatalogue {
		config.Lots = append(config.Lots, baton.Lot{ID: strconv.Itoa(lot), Title: "Test lot", Start: 1})
	}
	return func(ctx context.Context) (figures, error) {
		sale := seller.Auction(s.name("sale"))
		began := time.Now()
		r, err := knockDuring(ctx, s, load.Lockers(other)[0], func() error { return sale.Create(ctx, config) })
		took := time.Since(began)
		f, err := figuresOf(r, errors.Join(err, sale.Delete(ctx)))
		f[longest] = r.Wait(1).Seconds() * 1000
		f[acceptance] = took.Seconds()
		return f, err
	}, err
}

// knockDuring takes and releases new locks for as long as some work lasts, and returns the waits.
func knockDuring(ctx context.Context, s *scope, lock load.Locker, work func() error) (load.Result, error) {
	var (
		tasks errgroup.Group
		waits []*time.Duration
	)
	done := make(chan struct{})
	tasks.Go(func() error {
		defer close(done)
		return work()
	})
	pace := time.NewTicker(knockEvery)
	defer pace.Stop()
	for {
		select {
		case <-done:
			err := tasks.Wait()
			var r load.Result
			for _, wait := range waits {
				r.Waits = append(r.Waits, *wait)
			}
			slices.Sort(r.Waits)
			return r, err
		case asked := <-pace.C:
			name, wait := s.name("lock"), new(time.Duration)
			waits = append(waits, wait)
			tasks.Go(func() error {
				release, err := lock(ctx, name)
				if err != nil {
					return err
				}
				*wait = time.Since(asked)
				return release()
			})
		}
	}
}
