//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/cli/load"
	"github.com/baton/baton/internal/link/wan"
)

const (
	// uplinkRate is in bytes a second, for the works that depend on it: 100 Mbit/s.
	uplinkRate = 12_500_000
	// placedPrefix is at the site, in every work of this file.
	placedPrefix = "wh/"
)

// placedWorks are on names that are placed at a site, which is behind the WAN.
var placedWorks = []work{
	{"placed/new-names", []system{{"Baton", atSite(0, placedNewNames)}, {"etcd", etcdNewNames}}, []goal{{rate, "etcd", 100}}},
	{"placed/kept", []system{{"Baton", atSite(0, placedKept)}, {"etcd", etcdNewNames}}, []goal{{rate, "etcd", 100}}},
	{
		"placed/one-by-one",
		[]system{{"Baton", atSite(0, placedOneByOne)}, {"JetStream", farJetStream}, {"JetStream at the site", loneJetStream}},
		[]goal{{p50, "JetStream", 0.05}, {p50, "JetStream at the site", 1.5}},
	},
	{"placed/move", []system{{"Baton", atSite(uplinkRate, pauseOfAMove)}}, []goal{{outage, "", 1}}},
	{
		"placed/catch-up", []system{{"Baton", atSite(uplinkRate, catchingUp)}, {"the link", rateOfTheLink}},
		[]goal{{rate, "the link", 0.5}, {memory, "", 0}},
	},
	manySites,
	{"placed/no-copy", []system{{"Baton", atSite(0, uplinkBytes(true))}, {"idle", atSite(0, uplinkBytes(false))}}, []goal{{uplink, "idle", 1.1}}},
}

var etcdNewNames = locking(etcdLocks, place{clients: 1, sites: 1, delay: wanDelay}, newNames)

// placedSite is a cluster with one station behind the WAN, which has placedPrefix.
type placedSite struct {
	*batonCluster
	site    string
	station *server
	uplink  *wan.Link
	client  *baton.Client // at the station
}

// atSite measures at a placed site whose uplink has a rate, or with 0 no limit.
func atSite(rate int, measure func(context.Context, *placedSite) (figures, error)) setUp {
	return func(ctx context.Context, s *scope) (trial, error) {
		p, err := startPlacedSite(ctx, s, rate)
		return func(ctx context.Context) (figures, error) { return measure(ctx, p) }, err
	}
}

func startPlacedSite(ctx context.Context, s *scope, rate int) (*placedSite, error) {
	c, err := startBaton(ctx, s)
	if err != nil {
		return nil, err
	}
	p := &placedSite{batonCluster: c, uplink: wan.New(wanDelay)}
	p.uplink.Rate = rate
	s.onClose(p.uplink.Close)
	if _, err := p.uplink.Add("127.0.0.1:0", c.hubs[0].address); err != nil {
		return nil, err
	}
	if p.station, err = c.join(ctx, "station", p.uplink.Addresses, "--listen", "127.0.0.1:0"); err != nil {
		return nil, err
	}
	if p.client, err = c.dial(ctx, p.station.address); err != nil {
		return nil, err
	}
	p.site, _ = p.client.Station()
	return p, c.admin.Place(ctx, placedPrefix, baton.PlaceConfig{Site: p.site})
}

func (p *placedSite) newGroup() *baton.Group { return p.client.Group(p.name(placedPrefix + "group")) }

func placedNewNames(ctx context.Context, p *placedSite) (figures, error) {
	return figuresOf(load.NewNames(ctx, p.window(1), load.Lockers(p.client)[0], p.name(placedPrefix+"lock")))
}

func placedKept(ctx context.Context, p *placedSite) (figures, error) {
	keep := func(ctx context.Context, name string) (func() error, error) {
		_, err := p.client.LockKept(ctx, "cart", []string{name})
		return func() error { return p.client.Unlock(context.WithoutCancel(ctx), "cart", name) }, err
	}
	return figuresOf(load.NewNames(ctx, p.window(1), keep, p.name(placedPrefix+"lock")))
}

func placedOneByOne(ctx context.Context, p *placedSite) (figures, error) {
	return figuresOf(load.InGroup(ctx, p.newGroup(), func(send load.Sender) (load.Result, error) { return load.OneByOne(ctx, p.window(1), send) }))
}

// fill sends so many messages to a new group, and returns it.
func (p *placedSite) fill(ctx context.Context, messages int) (*baton.Group, error) {
	g := p.newGroup()
	if err := g.Create(ctx, baton.GroupConfig{}); err != nil {
		return nil, err
	}
	return g, publish(ctx, g, messages)
}

// publish sends so many messages, and waits for the last.
func publish(ctx context.Context, g *baton.Group, messages int) (err error) {
	data := make([]byte, load.MessageBytes)
	for n := 1; n < messages && err == nil; n++ {
		_, err = g.PublishAsync(ctx, data)
	}
	if err == nil {
		_, err = g.Publish(ctx, data)
	}
	return err
}

// pauseOfAMove is the longest that one message waits, while 100,000 go from the hubs to the site and back.
func pauseOfAMove(ctx context.Context, p *placedSite) (figures, error) {
	if err := p.admin.Place(ctx, placedPrefix, baton.PlaceConfig{}); err != nil {
		return nil, err
	}
	g, err := p.fill(ctx, 100_000)
	if err != nil {
		return nil, err
	}
	var (
		sender  sync.WaitGroup
		longest time.Duration
		failure error
	)
	moving, moved := context.WithCancel(ctx)
	sender.Go(func() {
		for moving.Err() == nil && failure == nil {
			began := time.Now()
			_, failure = g.Publish(ctx, make([]byte, load.MessageBytes))
			longest = max(longest, time.Since(began))
		}
	})
	err = errors.Join(p.admin.Place(ctx, placedPrefix, baton.PlaceConfig{Site: p.site}), p.admin.Place(ctx, placedPrefix, baton.PlaceConfig{}))
	moved()
	sender.Wait()
	return figures{outage: longest.Seconds()}, errors.Join(err, failure, g.Delete(ctx))
}

// catchingUp is the rate at which the hubs get 1,000,000 messages after a cut, and the most memory that the station has meanwhile.
// It fails if a hold at the hubs is lost in that time.
func catchingUp(ctx context.Context, p *placedSite) (figures, error) {
	const messages = 1_000_000
	p.uplink.Cut()
	g, err := p.fill(ctx, messages)
	p.uplink.Mend()
	if err != nil {
		return nil, err
	}
	before := p.uplink.Up.Load()
	for p.uplink.Up.Load() == before && bell.Sleep(ctx, time.Millisecond) { // until the station has dialled again
	}
	began := time.Now()
	hold, err := p.client.Lock(ctx, p.name("lock"))
	if err != nil {
		return nil, err
	}
	most := 0.0
	for {
		places, err := p.admin.Places(ctx)
		resident, unread := p.station.resident()
		if err = errors.Join(err, unread); err != nil {
			return nil, err
		}
		most = max(most, resident)
		if places.Placements[0].Behind == 0 {
			break
		}
	}
	f := figures{rate: messages / time.Since(began).Seconds(), memory: most}
	return f, errors.Join(hold.Release(), g.Delete(ctx))
}

// rateOfTheLink is how many messages the uplink would carry, if they were nothing but their data.
func rateOfTheLink(context.Context, *scope) (trial, error) {
	return func(context.Context) (figures, error) { return figures{rate: uplinkRate / load.MessageBytes}, nil }, nil
}

// uplinkBytes is what crosses the uplink in both directions, for a prefix with no copy: with a sender and a reader at the site, or idle.
func uplinkBytes(busy bool) func(context.Context, *placedSite) (figures, error) {
	return func(ctx context.Context, p *placedSite) (figures, error) {
		if err := p.admin.Place(ctx, placedPrefix, baton.PlaceConfig{Site: p.site, NoCopy: true}); err != nil {
			return nil, err
		}
		g := p.newGroup()
		var perSecond float64
		_, err := load.InGroup(ctx, g, func(send load.Sender) (r load.Result, err error) {
			bell.Sleep(ctx, time.Second) // for the hubs to hear of the group
			window := load.Window{Count: 5 * p.count}
			began, before := time.Now(), p.uplink.Up.Load()+p.uplink.Down.Load()
			if busy {
				r, err = load.Pipeline(ctx, window, send, 16, load.GroupReaders(g.Name(), p.client))
			} else {
				bell.Sleep(ctx, window.Count)
			}
			perSecond = float64(p.uplink.Up.Load()+p.uplink.Down.Load()-before) / time.Since(began).Seconds()
			if busy && err == nil && r.Done == 0 {
				err = fmt.Errorf("no message reached the reader of %s", g.Name())
			}
			return r, err
		})
		return figures{uplink: perSecond}, err
	}
}
