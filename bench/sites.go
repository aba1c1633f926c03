//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/cli/load"
	"github.com/baton/baton/internal/link/wan"
)

const (
	idleProcessor  metric = "ms of processor a second, idle"
	idleMemory     metric = "MB, idle"
	stormProcessor metric = "s of processor, catching up"
	stormMemory    metric = "MB, catching up"

	// backlog is how many messages each site orders while it is cut off.
	backlog = 1000
	// longCut outlasts the stations' leases at the hubs.
	longCut = 8 * time.Second
	// askEvery is the pause between two looks at how far the copies are behind.
	askEvery = 250 * time.Millisecond
)

// manySites measures the three hubs together. Ten times the sites may cost them ten times as much.
var manySites = work{
	"sites",
	[]system{{"100 sites", storm(100)}, {"10 sites", storm(10)}},
	[]goal{
		{idleProcessor, "10 sites", 10}, {idleMemory, "10 sites", 10},
		{stormProcessor, "10 sites", 10}, {stormMemory, "10 sites", 10}, {outage, "10 sites", 10},
	},
}

// estate is a cluster whose sites all share one uplink, and each have a placed group.
type estate struct {
	*batonCluster
	uplink *wan.Link
	groups []*baton.Group
}

// storm cuts all sites off, and brings them back at once. Each trial has a cluster of its own, since an idle one of
// this size would slow the other.
func storm(sites int) setUp {
	return func(_ context.Context, outer *scope) (trial, error) {
		return func(ctx context.Context) (figures, error) {
			s := &scope{lab: outer.lab}
			defer s.close()
			e, err := startEstate(ctx, s, sites)
			if err != nil {
				return nil, err
			}
			measured := figures{}
			if err := e.idle(ctx, measured); err != nil {
				return nil, err
			}
			if err := e.workCutOff(ctx); err != nil {
				return nil, err
			}
			return measured, e.catchUp(ctx, measured)
		}, nil
	}
}

func startEstate(ctx context.Context, s *scope, sites int) (*estate, error) {
	c, err := startBaton(ctx, s)
	if err != nil {
		return nil, err
	}
	e := &estate{batonCluster: c}
	if e.uplink, err = c.link(wanDelay, c.hubs[0].address, c.hubs[1].address, c.hubs[2].address); err != nil {
		return nil, err
	}
	for i := range sites {
		first := i % len(c.hubs)
		hubs := slices.Concat(e.uplink.Addresses[first:], e.uplink.Addresses[:first])
		station, err := c.join(ctx, "station", hubs, "--listen", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		client, err := c.dial(ctx, station.address)
		if err != nil {
			return nil, err
		}
		site, _ := client.Station()
		e.groups = append(e.groups, client.Group(site+"/orders"))
	}
	return e, e.place(ctx)
}

// place gives each site the prefix that is its name, and creates its group.
func (e *estate) place(ctx context.Context) error {
	placing, ctx := errgroup.WithContext(ctx)
	placing.SetLimit(25)
	for _, g := range e.groups {
		placing.Go(func() error {
			site, _, _ := strings.Cut(g.Name(), "/")
			if err := e.admin.Place(ctx, site+"/", baton.PlaceConfig{Site: site}); err != nil {
				return err
			}
			return g.Create(ctx, baton.GroupConfig{})
		})
	}
	return placing.Wait()
}

// usage returns the seconds of processor time that the hubs have had, and their megabytes of memory.
func (e *estate) usage() (seconds, megabytes float64, err error) {
	for _, hub := range e.hubs {
		process, err := procfs.NewProc(hub.Pid())
		if err != nil {
			return 0, 0, err
		}
		stat, err := process.Stat()
		if err != nil {
			return 0, 0, err
		}
		seconds += stat.CPUTime()
		megabytes += float64(stat.ResidentMemory()) / 1e6
	}
	return seconds, megabytes, nil
}

func (e *estate) idle(ctx context.Context, measured figures) error {
	bell.Sleep(ctx, 2*time.Second) // for the last placements to settle
	began := time.Now()
	before, _, err := e.usage()
	bell.Sleep(ctx, 2*e.count)
	after, megabytes, unread := e.usage()
	measured[idleProcessor] = 1000 * (after - before) / time.Since(began).Seconds()
	measured[idleMemory] = megabytes
	return errors.Join(err, unread)
}

func (e *estate) workCutOff(ctx context.Context) error {
	e.uplink.Cut()
	began := time.Now()
	for _, g := range e.groups {
		if err := publish(ctx, g, backlog); err != nil {
			return err
		}
	}
	bell.Sleep(ctx, longCut-time.Since(began))
	return nil
}

// catchUp mends the uplink, and measures until the hubs' copies have every site's backlog.
//
// Reading them is left out of the measure: a first read asks the group's site, which takes several trips over the WAN.
func (e *estate) catchUp(ctx context.Context, measured figures) error {
	before, _, err := e.usage()
	if err != nil {
		return err
	}
	began := time.Now()
	e.uplink.Mend()
	isBehind := func(p baton.Placement) bool { return p.Behind != 0 }
	for behind := true; behind; {
		bell.Sleep(ctx, askEvery)
		places, err := e.admin.Places(ctx)
		seconds, megabytes, unread := e.usage()
		if err := errors.Join(err, unread); err != nil {
			return err
		}
		measured[stormProcessor] = seconds - before
		measured[stormMemory] = max(measured[stormMemory], megabytes)
		behind = slices.ContainsFunc(places.Placements, isBehind)
	}
	measured[outage] = time.Since(began).Seconds()
	return e.checkCopies(ctx)
}

func (e *estate) checkCopies(ctx context.Context) error {
	reader, err := e.dial(ctx, e.hubs[0].address)
	if err != nil {
		return err
	}
	reading, ctx := errgroup.WithContext(ctx)
	for _, g := range e.groups {
		reading.Go(func() error { return checkBacklog(ctx, reader.Group(g.Name())) })
	}
	return reading.Wait()
}

func checkBacklog(ctx context.Context, g *baton.Group) error {
	messages := 0
	for entry, err := range g.Entries(ctx, baton.From(1), baton.NoFollow()) {
		if err != nil {
			return err
		}
		if len(entry.Data) == load.MessageBytes {
			messages++
		}
		if messages == backlog {
			return nil
		}
	}
	return fmt.Errorf("the copy of %s has %d of %d messages", g.Name(), messages, backlog)
}
