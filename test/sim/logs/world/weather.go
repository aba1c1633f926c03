package main

import (
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/test/sim/logs/sched"
)

// hiccup is the longest that a sync takes, now and then, on a disk that is not slow.
const hiccup = 2 * time.Second

// weather is how a node's disk behaves. It implements disk.Weather.
type weather struct {
	w    *world
	node *node

	slowUntil    time.Duration
	slowSync     time.Duration // at most, until then
	stalledUntil time.Duration
	// endOfNextSync, unless nil, is called just before that would have ended.
	endOfNextSync func()

	failsAfter  int // operations; 0 if it is not going to
	staysFailed bool
	hasFailed   bool // since the node last started
}

func (d *weather) Delay(sync bool) time.Duration {
	stall := max(d.stalledUntil-sched.Elapsed(), 0)
	if !sync {
		if !d.w.oneIn(4) { // most writes only reach memory
			return 0
		}
		return stall + d.w.upTo(d.w.climate.sync)
	}
	delay := stall + d.syncTime()
	if d.endOfNextSync != nil {
		sched.Later(delay-1, d.endOfNextSync)
		d.endOfNextSync = nil
	}
	return delay
}

func (d *weather) syncTime() time.Duration {
	w := d.w
	switch {
	case d.isSlow():
		return d.slowSync/2 + w.upTo(d.slowSync/2)
	case w.stormy() && w.IntN(100) < w.climate.hiccupPercent:
		return w.upTo(hiccup)
	}
	return w.upTo(w.climate.sync)
}

func (d *weather) isSlow() bool { return sched.Elapsed() < d.slowUntil }

func (d *weather) Fails() bool {
	if !d.w.stormy() {
		return false
	}
	if d.failsAfter == 0 {
		return d.hasFailed && d.staysFailed
	}
	d.failsAfter--
	if d.failsAfter > 0 {
		return false
	}
	d.w.say("the disk of %s fails", d.node.Name)
	d.hasFailed = true
	return true
}

func (d *weather) Wrote(state kv.Reader) { d.w.checkState(d.node, state) }

func (d *weather) Installing() { d.w.provoke(d.node, installing) }
