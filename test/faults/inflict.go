//go:build linux

package main

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/link/wan"
	"github.com/baton/baton/test/faults/history"
)

// blow is a fault as it lands, with its seats resolved.
type blow struct {
	fault
	*cluster
	targets, peers []*process
}

// kinds carry out each kind of fault, and return once they have undone it.
var kinds = map[string]func(context.Context, blow){
	"kill": ending(syscall.SIGKILL), "kill-many": ending(syscall.SIGKILL), "kill-all": ending(syscall.SIGKILL),
	"term": ending(syscall.SIGTERM), "term-many": ending(syscall.SIGTERM),
	"stop": stop, "stop-many": stop, "stop-all": stop, "sleep": sleep,
	"partition": func(ctx context.Context, b blow) { during(ctx, b.For, b.bothWays(), (*wan.Way).Stall) },
	"one-way":   func(ctx context.Context, b blow) { during(ctx, b.For, b.ways(b.targets, b.peers), (*wan.Way).Stall) },
	"cut":       func(ctx context.Context, b blow) { during(ctx, b.For, b.bothWays(), (*wan.Way).Cut) },
	"flap":      flap, "delay": delay, "silence": silence,
	"step": step, "drift": drift,
	"add-remove": replace, "remove-add": replace,
}

// inflict carries out a schedule, and returns when its time is up and every fault has been undone.
// A change of hubs or stations may still be under way.
func (c *cluster) inflict(ctx context.Context, faults []fault, duration time.Duration) {
	var blows sync.WaitGroup
	defer blows.Wait()
	start := time.Now()
	for _, f := range faults {
		if !bell.Sleep(ctx, time.Until(start.Add(f.At))) {
			return
		}
		blows.Go(func() {
			b := c.aim(ctx, f)
			c.say("%v", b.fault)
			for _, table := range []map[string]func(context.Context, blow){kinds, placedKinds, siteKinds} {
				if strike := table[f.Kind]; strike != nil {
					strike(ctx, b)
				}
			}
		})
	}
	bell.Sleep(ctx, time.Until(start.Add(duration)))
}

// aim finds who is in each seat. A side that is not given is everyone who is not on the other.
func (c *cluster) aim(ctx context.Context, f fault) blow {
	if slices.Contains(f.Targets, leader) || slices.Contains(f.Peers, leader) {
		i := slices.Index(c.hubs, c.leader(ctx))
		seats := map[string]string{leader: c.hubs[i], follower: c.hubs[(i+1)%len(c.hubs)]}
		f.Targets, f.Peers = substitute(f.Targets, seats), substitute(f.Peers, seats)
	}
	if slices.Contains(f.Targets, siteLeader) || slices.Contains(f.Peers, siteLeader) {
		stations := c.stations()
		i := slices.Index(stations, c.siteLeader(ctx))
		seats := map[string]string{siteLeader: stations[i], siteFollower: stations[(i+1)%len(stations)]}
		f.Targets, f.Peers = substitute(f.Targets, seats), substitute(f.Peers, seats)
	}
	side := func(own, other []string) (processes []*process) {
		for _, seat := range c.all() {
			if slices.Contains(own, seat) || (len(own) == 0 && !slices.Contains(other, seat)) {
				processes = append(processes, c.seated(seat))
			}
		}
		return processes
	}
	return blow{f, c, side(f.Targets, f.Peers), side(f.Peers, f.Targets)}
}

func substitute(targets []string, seats map[string]string) (resolved []string) {
	for _, target := range targets {
		resolved = append(resolved, cmp.Or(seats[target], target))
	}
	return resolved
}

// during begins something for each victim, and ends it after d.
func during[T any](ctx context.Context, d time.Duration, victims []T, begin func(T) (end func())) {
	var ends []func()
	for _, v := range victims {
		ends = append(ends, begin(v))
	}
	bell.Sleep(ctx, d)
	var ending sync.WaitGroup // one may have to wait for a process to exit
	for _, end := range ends {
		ending.Go(end)
	}
	ending.Wait()
}

func ending(signal syscall.Signal) func(context.Context, blow) {
	return func(ctx context.Context, b blow) {
		during(ctx, b.For, b.targets, func(p *process) func() { return p.end(ctx, signal) })
	}
}

func stop(ctx context.Context, b blow) { during(ctx, b.For, b.targets, (*process).stop) }

// sleep is a stop that the monotonic clock does not count.
func sleep(ctx context.Context, b blow) {
	during(ctx, b.For, b.targets, func(p *process) func() {
		resume := p.stop()
		return func() {
			p.clock.Slept.Add(int64(b.For))
			resume()
		}
	})
}

func (b blow) ways(from, to []*process) (ways []*wan.Way) {
	for _, sender := range from {
		for _, receiver := range to {
			ways = append(ways, b.way(sender.host, receiver.host))
		}
	}
	return ways
}

func (b blow) bothWays() []*wan.Way {
	return append(b.ways(b.targets, b.peers), b.ways(b.peers, b.targets)...)
}

// flap stalls and cuts by turns, with a moment's peace after each.
func flap(ctx context.Context, b blow) {
	end := time.Now().Add(b.For)
	for i := 0; time.Now().Before(end) && ctx.Err() == nil; i++ {
		during(ctx, b.Amount, b.bothWays(), []func(*wan.Way) func(){(*wan.Way).Stall, (*wan.Way).Cut}[i%2])
		bell.Sleep(ctx, b.Amount)
	}
}

func delay(ctx context.Context, b blow) {
	during(ctx, b.For, b.bothWays(), func(w *wan.Way) func() { return w.Delay(b.Amount) })
}

func silence(_ context.Context, b blow) {
	for _, way := range b.bothWays() {
		way.Silence()
	}
}

// step sets wall clocks, and sets them right again if the fault has a length.
func step(ctx context.Context, b blow) {
	by := func(p *process, d time.Duration) {
		e := history.Event{Kind: history.Stepped, Client: p.name, At: history.Now()}
		p.clock.Offset.Add(int64(d))
		e.Until = history.Now()
		b.history.Add(e)
	}
	during(ctx, b.For, b.targets, func(p *process) func() {
		by(p, b.Amount)
		return func() {
			if b.For > 0 {
				by(p, -b.Amount)
			}
		}
	})
}

// drift makes some clocks as fast as is allowed, and the rest as slow, or the reverse.
func drift(_ context.Context, b blow) {
	for _, p := range b.targets {
		p.clock.Drift.Store(b.Amount.Microseconds())
	}
	for _, p := range b.peers {
		p.clock.Drift.Store(-b.Amount.Microseconds())
	}
}
