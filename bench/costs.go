//go:build linux

package main

// These works show what a feature costs its user, and what one user's load costs another.

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/cli/load"
	"github.com/baton/baton/internal/rules/group/clientside"
)

// theirRate is how much of its own work a neighbour gets done.
const theirRate metric = "a second for the neighbour"

// farMessages keeps a client's whole window of messages in flight, from a site whose round trip to the hubs is 300 ms.
func farMessages(keyed bool) setUp {
	return func(ctx context.Context, s *scope) (trial, error) {
		c, err := startBaton(ctx, s)
		if err != nil {
			return nil, err
		}
		station, err := c.station(ctx, 150*time.Millisecond, 0)
		if err != nil {
			return nil, err
		}
		client, err := c.dial(ctx, station.address)
		if err != nil {
			return nil, err
		}
		g := client.Group(s.name("group"))
		sent := 0
		send := func(ctx context.Context, data []byte) (func(context.Context) error, error) {
			var options []baton.PublishOption
			if sent++; keyed {
				options = append(options, baton.Key("line#"+strconv.Itoa(sent)))
			}
			pending, err := g.PublishAsync(ctx, data, options...)
			return func(ctx context.Context) error {
				_, err := pending.Wait(ctx)
				return err
			}, err
		}
		return func(ctx context.Context) (figures, error) {
			return figuresOf(load.Pipeline(ctx, s.window(3), send, clientside.Window, nil))
		}, g.Create(ctx, baton.GroupConfig{})
	}
}

// neighbour prepares some load of a user's, and returns one step of it and how many callers take those at once.
type neighbour func(ctx context.Context, c *batonCluster, station *server) (callers int, step func(context.Context) error, err error)

// beside times one user's waits for new locks, while another loads the same station.
func beside(prepare neighbour) setUp {
	return func(ctx context.Context, s *scope) (trial, error) {
		c, station, client, err := batonSite(ctx, s, 0)
		if err != nil {
			return nil, err
		}
		if err := c.newUser(ctx); err != nil {
			return nil, err
		}
		callers, step, err := prepare(ctx, c, station)
		return func(ctx context.Context) (figures, error) {
			var (
				both         errgroup.Group
				ours, theirs load.Result
			)
			both.Go(func() (err error) {
				theirs, err = load.Repeat(ctx, s.window(2), callers, load.Timed(func(ctx context.Context, _, _ int) error { return step(ctx) }))
				return err
			})
			both.Go(func() (err error) {
				ours, err = steadyLocks(ctx, s.window(2), client, s.name("lock"))
				return err
			})
			err := both.Wait()
			f, _ := figuresOf(ours, nil)
			f[theirRate] = theirs.Rate()
			return f, err
		}, err
	}
}

// steadyLocks asks for a new lock every 5 ms, whether or not the last has come. One caller that waited for each would
// ask least when the waits are longest, and so hide them.
func steadyLocks(ctx context.Context, w load.Window, client *baton.Client, prefix string) (load.Result, error) {
	const callers = 64
	ticks := time.NewTicker(5 * time.Millisecond)
	defer ticks.Stop()
	return load.Repeat(ctx, w, callers, func(ctx context.Context, caller, n int) (time.Duration, error) {
		select {
		case <-ticks.C:
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
		asked := time.Now()
		hold, err := client.Lock(ctx, fmt.Sprint(prefix, "/", caller, "/", n))
		waited := time.Since(asked)
		if err != nil {
			return waited, err
		}
		return waited, hold.Release()
	})
}

func nobody(context.Context, *batonCluster, *server) (int, func(context.Context) error, error) {
	return 1, func(context.Context) error {
		time.Sleep(10 * time.Millisecond)
		return nil
	}, nil
}

// largeMessages keeps eight messages of 1 MiB in flight, which is all that a client allows.
func largeMessages(ctx context.Context, c *batonCluster, station *server) (int, func(context.Context) error, error) {
	client, err := c.dial(ctx, station.address)
	if err != nil {
		return 0, nil, err
	}
	g := client.Group(c.name("group"))
	data := make([]byte, baton.MaxMessage)
	_, _ = rand.Read(data) // it never fails
	return 8, func(ctx context.Context) error {
		_, err := g.Publish(ctx, data)
		return err
	}, g.Create(ctx, baton.GroupConfig{MaxCount: 100})
}

// listings has 64 callers list 2,000 held locks, again and again.
func listings(ctx context.Context, c *batonCluster, station *server) (int, func(context.Context) error, error) {
	const held = 2000
	client, err := c.dial(ctx, station.address)
	if err != nil {
		return 0, nil, err
	}
	var taking errgroup.Group
	taking.SetLimit(100)
	for i := range held {
		taking.Go(func() error {
			_, err := client.Lock(ctx, fmt.Sprint("held/", i))
			return err
		})
	}
	return 64, func(ctx context.Context) error {
		list, err := client.Locks(ctx, "held/")
		if err == nil && len(list) != held {
			return errors.New("a listing lacks some locks")
		}
		return err
	}, taking.Wait()
}
