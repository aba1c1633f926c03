//go:build linux

package main

// With -three, the warehouse has three stations. They meet faults of their own, and keep being replaced.

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/test/faults/history"
)

// These targets stand for whichever of the warehouse's stations leads when the fault begins, and for the one in the next seat.
const siteLeader, siteFollower = "site-leader", "site-follower"

// The ways in which a station is replaced, as in docs/operations/maintenance.md.
const (
	newDisk    = "new-disk"    // it loses its disk, and starts again under its old name
	newMachine = "new-machine" // it loses its disk, another is added, and it is revoked
	swap       = "swap"        // another is added, and it is revoked while it runs
)

// siteKinds are like kinds, but only for a warehouse of three.
var siteKinds = map[string]func(context.Context, blow){newDisk: reseat, newMachine: reseat, swap: reseat, "alone-lose": alone}

// threeSchedule is schedule for a warehouse of three.
func threeSchedule(seed uint64, duration time.Duration) []fault {
	d := dealer{rand.New(rand.NewPCG(seed, 2))}
	faults := schedule(seed, duration)
	cuts := 0
	for i, f := range faults {
		switch {
		case strings.HasPrefix(f.Kind, "alone"):
			faults[i].Kind = []string{"alone-lose", "alone-boot", "alone-lose", "alone"}[cuts%4]
			cuts++
		case strings.HasSuffix(f.Kind, "-all"):
			faults[i].Targets = three.all()
		case slices.Contains(f.Targets, warehouse) && len(f.Targets)+len(f.Peers) > 1 && d.IntN(3) > 0:
			faults[i].Targets = slices.Concat(f.Targets, three.siblings)
		}
	}

	for at := 2 * time.Second; at < duration; {
		f := d.withinSite()
		f.At, f.For = at, min(f.For, duration-at)
		faults = append(faults, f)
		at += f.For/2 + between(d.Rand, time.Second, 12*time.Second)
	}
	ways := []string{newMachine, newDisk, swap}
	for i, at := d.IntN(len(ways)), 30*time.Second; at < duration; i++ {
		faults = append(faults, fault{Kind: ways[i%len(ways)], Targets: d.station(), At: at})
		at += between(d.Rand, 10*time.Second, 40*time.Second)
	}
	return inOrder(faults)
}

func (d dealer) station() []string { return []string{d.one(siteLeader, d.one(three.stations()...))} }

// withinSite draws a fault among the warehouse's stations.
func (d dealer) withinSite() fault {
	kind := d.one("kill", "kill", "term", "stop", "step", "partition", "partition", "one-way", "cut", "flap", "delay", "silence")
	f := d.draw(kind)
	switch kind {
	case "step":
		f.Targets, f.For = d.station(), d.length()
	case "kill", "term", "stop":
		f.Targets = [][]string{d.station(), d.station(), d.station(), {siteLeader, siteFollower}}[d.IntN(4)]
	default:
		sides := [][2][]string{
			{d.station(), three.stations()},
			{three.stations(), d.station()},
			{{siteLeader}, {siteFollower}},
			{{siteLeader, resident}, nil},
			{{siteLeader}, three.hubs},
			{three.stations(), three.stations()},
		}[d.IntN(6)]
		f.Targets, f.Peers = sides[0], sides[1]
	}
	return f
}

// siteLeader returns the seat of the station that leads the warehouse, or the first if none can say at once.
// It reads their metrics, since a client would learn of the proxies, and turn to them as a stranger.
func (c *cluster) siteLeader(ctx context.Context) string {
	for _, seat := range c.stations() {
		patience, cancel := context.WithTimeout(ctx, leaderPatience)
		metrics, _ := c.scrape(patience, seat) // the next may lead
		cancel()
		if strings.Contains(metrics, "baton_site_is_leader 1") {
			return seat
		}
	}
	return c.stations()[0]
}

// awaitThree waits until the hubs show that the seated stations, and no others, lead or vote.
func (c *cluster) awaitThree() error {
	return c.insist(func(ctx context.Context, admin *baton.Client) error {
		status, err := admin.Status(ctx)
		if err != nil {
			return err
		}
		for _, seat := range c.stations() {
			name := c.seated(seat).name
			votes := func(n baton.Node) bool { return n.Name == name && (n.Seat == "leader" || n.Seat == "voter") }
			if !slices.ContainsFunc(status.Nodes, votes) {
				return fmt.Errorf("%s has no vote yet: %w", name, baton.ErrUnavailable)
			}
		}
		return nil
	})
}

// reseat replaces a station, beside later faults and for as long as it must. It does nothing while the last replacement is
// under way, since a site of three bears the loss of only one disk.
func reseat(_ context.Context, b blow) {
	if !b.reseating.TryLock() {
		b.say("the last station has yet to be replaced, so %s stays", b.Targets[0])
		return
	}
	old := b.seated(b.Targets[0])
	b.history.Add(history.Event{Kind: history.Leaving, Name: old.name})
	if b.Kind != swap {
		old.retire(syscall.SIGKILL)
	}
	b.replacements.Go(func() {
		defer b.reseating.Unlock()
		if err := b.replaceStation(b.Targets[0], b.Kind); err != nil && b.ctx.Err() == nil {
			b.find("errors", "replacing %s: %v", old.name, err)
		}
	})
}

func (c *cluster) replaceStation(seat, way string) error {
	old := c.seated(seat)
	if way != swap {
		if err := os.RemoveAll(filepath.Join(c.dir, old.name)); err != nil {
			return err
		}
	}
	name, m := old.name, old.machine
	if way != newDisk {
		name, m = fmt.Sprint(seat, "-", c.reseated.Load()+2), c.spare(c.siteMachines, c.stations())
	}
	token, err := c.tokenFor(baton.TokenConfig{Name: name, Role: "station", Site: warehouse})
	if err != nil {
		return err
	}
	next := c.seat(seat, name, m)
	c.serve(next, "station", "--join", strings.Join(rotated(c.hubMachines, 0), ","), "--token", token)
	if err := next.ready(c.ctx); err != nil {
		return err
	}
	if way != newDisk {
		if err := c.remove(old); err != nil {
			return err
		}
	}
	if err := c.awaitThree(); err != nil {
		return err
	}
	c.history.Add(history.Event{Kind: history.Replaced, Name: old.name})
	c.say("%s has replaced %s", name, old.name)
	c.reseated.Add(1)
	return nil
}

// loseLeader takes the disk of the station that leads the warehouse. If a replacement is under way, it only kills that station.
func (c *cluster) loseLeader(ctx context.Context) {
	seat := c.siteLeader(ctx)
	c.say("%s leads, and is lost", seat)
	old := c.seated(seat)
	restart := old.end(ctx, syscall.SIGKILL)
	reseat(ctx, blow{fault: fault{Kind: []string{newDisk, newMachine}[c.reseated.Load()%2], Targets: []string{seat}}, cluster: c})
	bell.Sleep(ctx, time.Second)
	restart()
}
