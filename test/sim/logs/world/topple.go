package main

import (
	"time"

	"github.com/baton/baton/test/sim/logs/sched"
)

// unsettle begins the storm of a restless climate.
func (w *world) unsettle() {
	slow := pick(w, w.nodes...).weather
	slow.slowUntil = w.calmAt
	slow.slowSync = w.spread(500*time.Millisecond, 1500*time.Millisecond)
	for _, n := range w.nodes {
		if n.leads() {
			w.topple(n)
		}
	}
}

// topple is what awaits each new leader in a restless climate. Logs come to differ, and are put right, only where
// one leader follows another, and most of all if each has reached only some of its followers.
func (w *world) topple(leader *node) {
	if !w.climate.restless || !w.stormy() {
		return
	}
	w.took("leaders toppled")
	until := sched.Elapsed() + w.spell(2*time.Second, 4*time.Second)
	for _, c := range w.network.open() {
		if c.node == leader && w.IntN(5) < 2 {
			c.slowUntil = until
		}
	}

	run := leader.process
	fall := func() {
		if leader.process != run || !w.stormy() {
			return
		}
		w.say("! %s is toppled", leader.Name)
		leader.haltFor(w.upTo(100*time.Millisecond), false)
		// A slow disk has the most to forget, and that matters most if others fail with it.
		if leader.weather.isSlow() || w.oneIn(8) {
			w.cutAllPower(leader)
		}
	}
	sched.Later(w.spread(time.Second, 2*time.Second), fall)
	if !w.oneIn(4) {
		leader.weather.endOfNextSync = fall
	}
}
