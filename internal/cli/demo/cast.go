package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
)

// cast is the demo's users. They know the cluster only through the client library.
type cast struct {
	*demo
	robots                                     [5]*baton.Client
	pickers                                    [6]*baton.Client
	bidders                                    [3]*baton.Client
	auctioneer, dispatcher, archivist, auditor *baton.Client

	mu      sync.Mutex
	clients []*baton.Client
	sales   int // for the auctioneer alone
}

// enrol gives each actor an identity with only the rights that it needs, and a connection.
func (c *cast) enrol(ctx context.Context) error {
	var all errgroup.Group
	sites, hubs := c.cluster.entrances(), addresses(c.cluster.hubs)
	add := func(client **baton.Client, name string, at []string, rights ...string) {
		all.Go(func() (err error) {
			*client, err = c.user(ctx, name, at, rights)
			return err
		})
	}
	for i := range c.robots {
		add(&c.robots[i], fmt.Sprint("robot-", i+1), startingAt(sites, i), "lock:*", "group:"+fleet)
	}
	for i := range c.bidders {
		add(&c.bidders[i], fmt.Sprint("bidder-", i+1), startingAt(sites, i), "auction:*")
	}
	add(&c.auctioneer, "auctioneer", hubs, "auction:*")
	add(&c.dispatcher, "dispatcher", startingAt(sites, 2), "agent:"+service, "group:"+fleet)
	add(&c.archivist, "archivist", startingAt(sites, 1), "group:"+fleet)
	add(&c.auditor, "auditor", hubs, "sub:"+picksOf("*"))
	if err := all.Wait(); err != nil {
		return err
	}
	if err := c.dispatcher.Group(fleet).Create(ctx, baton.GroupConfig{Open: true, History: true, MaxCount: 10_000}); err != nil {
		return err
	}
	all.Go(func() error { return c.openStores(ctx) })
	for _, member := range append(c.robots[:], c.archivist) {
		all.Go(func() error { return member.Group(fleet).Join(ctx) })
	}
	return all.Wait()
}

func (c *cast) user(ctx context.Context, name string, at, rights []string) (*baton.Client, error) {
	token, err := c.admin.CreateToken(ctx, baton.TokenConfig{Name: name, Role: "user", Allow: rights})
	if err != nil {
		return nil, err
	}
	return c.logIn(ctx, token, name, at)
}

func (c *cast) logIn(ctx context.Context, token, name string, at []string) (*baton.Client, error) {
	config := baton.Config{Creds: filepath.Join(c.cluster.dir, name+".creds"), Stations: at, TTL: 3 * time.Second}
	if _, err := baton.LoginAs(ctx, token, name, config); err != nil {
		return nil, err
	}
	client, err := baton.Dial(ctx, config)
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.clients = append(c.clients, client)
	}
	return client, err
}

func (c *cast) dismiss() {
	var closing sync.WaitGroup
	for _, client := range c.clients {
		closing.Go(func() { _ = client.Close() }) // what it has not sent would go with the directory anyway
	}
	closing.Wait()
}

// start has each actor repeat its part until the show ends. Parts that end in a check go on to it, for as long as work lasts.
func (c *cast) start(work, show context.Context, acting *sync.WaitGroup) {
	repeat := func(who *baton.Client, ctx context.Context, part func(context.Context, *baton.Client) error) {
		acting.Go(func() {
			for {
				err := part(ctx, who)
				if err != nil && ctx.Err() == nil && !passing(err) {
					c.mishap(fmt.Sprintf("%s has given up: %v", who.Name(), err))
					return
				}
				if !pause(show, 300*time.Millisecond) {
					return
				}
			}
		})
	}
	for _, robot := range c.robots {
		repeat(robot, show, c.roam)
		repeat(robot, show, listenToFleet)
	}
	for _, picker := range c.pickers {
		repeat(picker, show, c.pick)
	}
	for _, site := range c.cluster.sites {
		repeat(c.auditor, show, func(ctx context.Context, auditor *baton.Client) error { return c.followPicks(ctx, auditor, site.name) })
	}
	repeat(c.archivist, show, archive)
	repeat(c.dispatcher, show, c.takeStock)
	repeat(c.dispatcher, work, c.tour)
	repeat(c.auctioneer, work, func(ctx context.Context, _ *baton.Client) error { return c.sell(ctx, show) })
}

// passing reports whether a fault, or an admin's hand, explains an error.
func passing(err error) bool {
	return errors.Is(err, baton.ErrUnavailable) || errors.Is(err, baton.ErrLost) || errors.Is(err, baton.ErrCancelled) ||
		errors.Is(err, context.DeadlineExceeded)
}

// persist repeats a call for as long as faults explain its failures.
func persist(ctx context.Context, call func() error) error {
	var backoff bell.Backoff
	for {
		err := call()
		if !passing(err) {
			return err
		}
		if !backoff.Sleep(ctx) {
			return err
		}
	}
}

// pause waits for about d, and reports whether ctx is still live.
func pause(ctx context.Context, d time.Duration) bool { return bell.Sleep(ctx, d/2+rand.N(d)) }
