package main

import (
	"context"
	"slices"
	"time"

	"github.com/baton/baton/test/sim/logs/sched"
)

// faultKind is one kind of trouble.
type faultKind struct {
	name    string
	percent int // of the seeds have it
	// strike may do nothing, if its victim is down or the moment is wrong.
	strike func(w *world, victim *node)
}

var faults = []faultKind{
	{"power cut", 50, (*world).cutPower},
	{"power cut for all", 10, (*world).cutAllPower},
	{"kill", 10, func(_ *world, n *node) { n.halt(true) }},
	{"clean stop", 10, (*world).stopCleanly},
	{"pause", 10, (*world).pause},

	{"slow disk", 15, (*world).slowDisk},
	{"stalled disk", 10, (*world).stallDisk},
	{"failing disk", 15, (*world).failDisk},

	{"isolation", 10, (*world).isolate},
	{"split", 10, (*world).split},
	{"another majority", 30, (*world).changeMajority},
	{"one-way cut", 15, (*world).cutOneWay},
	{"broken connections", 15, (*world).breakConnections},
	{"slow connections", 15, (*world).slowConnections},
	{"silent connections", 10, (*world).silenceConnections},

	{"clock set", 10, (*world).setClock},
	{"hand-over", 15, (*world).handOver},
	{"change of members", 25, (*world).changeMembers},
	{"machine lost", 10, (*world).loseMachine},
	{"new address", 10, (*world).move},
}

// keepStriking brings faults at random times, for as long as the storm lasts.
func (w *world) keepStriking() {
	sched.Later(w.upTo(w.climate.faultEvery), func() {
		if w.stormy() {
			w.strike(w.victim())
			w.keepStriking()
		}
	})
}

// moment is a kind of delicate moment at a node. At random times, faults would seldom meet one.
type moment int

const (
	elected moment = iota
	newTerm
	newMembers
	installing
	answering
	moments
)

// provoke may bring faults just after a delicate moment, mostly at that node.
func (w *world) provoke(n *node, m moment) {
	if !w.stormy() || w.IntN(100) >= w.climate.provokePercent[m] {
		return
	}
	if w.oneIn(4) {
		n = w.victim()
	}
	// What the moment has begun takes a few packets and syncs.
	delay := w.upTo(pick(w, w.climate.latency, 4*w.climate.latency, w.climate.sync, time.Second))
	for range 1 + w.IntN(3) {
		sched.Later(delay, func() {
			if w.stormy() {
				w.strike(n)
			}
		})
	}
}

// victim picks a node, and more often one that leads.
func (w *world) victim() *node {
	present := w.present()
	for _, n := range present {
		if n.leads() && w.oneIn(3) {
			return n
		}
	}
	return pick(w, present...)
}

func (w *world) strike(victim *node) {
	f := pick(w, w.climate.faults...)
	w.took("faults")
	w.say("! %s, at %s", f.name, victim.Name)
	f.strike(w, victim)
}

func (w *world) cutPower(n *node) { n.halt(false) }

// cutAllPower brings the nodes back one after another, so that a bare majority is alone for a while.
func (w *world) cutAllPower(*node) {
	var downtime time.Duration
	gap := 500 * time.Millisecond
	for _, i := range w.Perm(len(w.nodes)) {
		if n := w.nodes[i]; n.process != nil {
			downtime += w.upTo(gap)
			gap = 2 * time.Second
			n.haltFor(downtime, false)
		}
	}
}

func (w *world) stopCleanly(n *node) {
	n.do(func(ctx context.Context, r *running) {
		_ = r.HandOver(ctx) // it stops either way
		_ = r.Close()
	})
}

func (w *world) handOver(n *node) {
	n.do(func(ctx context.Context, r *running) { _ = r.HandOver(ctx) })
}

func (w *world) pause(n *node) {
	if n.process != nil {
		n.process.Pause(w.spell(10*time.Millisecond, 8*time.Second))
	}
}

func (w *world) setClock(n *node) {
	size := w.spread(time.Millisecond, time.Hour)
	n.clockError = pick(w, -size, 0, size)
}

func (w *world) slowDisk(n *node) {
	n.weather.slowUntil = sched.Elapsed() + w.spell(2*time.Second, storm)
	n.weather.slowSync = w.spread(200*time.Millisecond, 4*time.Second)
}

func (w *world) stallDisk(n *node) {
	n.weather.stalledUntil = sched.Elapsed() + w.spell(100*time.Millisecond, 8*time.Second)
}

func (w *world) failDisk(n *node) {
	n.weather.failsAfter = 1 + w.IntN(10)
	n.weather.staysFailed = w.oneIn(2)
}

// outage returns when a fault of the network ends.
func (w *world) outage() time.Duration {
	return sched.Elapsed() + w.spell(200*time.Millisecond, 8*time.Second)
}

func (w *world) isolate(n *node) {
	w.divide(w.outage(), func(other *node) bool { return other == n })
}

func (w *world) split(*node) {
	sides := w.Uint64()
	w.divide(w.outage(), func(n *node) bool { return sides>>(n.ID%64)&1 == 1 })
}

// changeMajority mends every cut, and then leaves only a bare majority in touch. One after another,
// such majorities have as few nodes in common as can be.
func (w *world) changeMajority(*node) {
	clear(w.network.cuts)
	members := w.members()
	w.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	majority := members[:len(members)/2+1]
	w.divide(w.calmAt, func(n *node) bool { return slices.Contains(majority, n) })
}

func (w *world) divide(until time.Duration, side func(*node) bool) {
	for _, from := range w.nodes {
		for _, to := range w.nodes {
			if side(from) != side(to) {
				w.network.cut(from, to, until)
			}
		}
	}
}

// cutOneWay holds up what goes to or from a node, on one of its links or on all.
func (w *world) cutOneWay(n *node) {
	others := w.present()
	if w.oneIn(2) {
		others = []*node{pick(w, others...)}
	}
	until := w.outage()
	outward := w.oneIn(2)
	for _, other := range others {
		if outward {
			w.network.cut(n, other, until)
		} else {
			w.network.cut(other, n, until)
		}
	}
}

// someConnections calls harm with some of the open ends of a node's connections, here or at the other node.
func (w *world) someConnections(n *node, harm func(*conn)) {
	share := pick(w, 1, 2, 4)
	for _, c := range w.network.open() {
		if (c.node == n || c.peer.node == n) && w.oneIn(share) {
			harm(c)
		}
	}
}

func (w *world) breakConnections(n *node) { w.someConnections(n, (*conn).sever) }

func (w *world) slowConnections(n *node) {
	w.someConnections(n, func(c *conn) { c.slowUntil = w.outage() })
}

func (w *world) silenceConnections(n *node) {
	w.someConnections(n, func(c *conn) { c.deaf = true })
}
