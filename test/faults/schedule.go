//go:build linux

package main

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// layout names the seats. A hub or station that is replaced hands its seat on.
type layout struct {
	hubs, sites, workers, clients []string
	// siblings are the warehouse's further stations.
	siblings []string
}

var (
	full = layout{
		[]string{"hubA", "hubB", "hubC"}, []string{"site1", "site2", "site3"},
		[]string{"worker1", "worker2", "worker3"}, []string{"client1", "client2", "client3", "client4", resident, pythons[0], pythons[1]}, nil,
	}
	three = layout{full.hubs, full.sites, full.workers, full.clients, []string{warehouse + "b", warehouse + "c"}}
	small = layout{full.hubs[:1], full.sites[:2], full.workers[:2], []string{"client1", "client2", resident}, nil}
	// sleepers are the machines that may sleep. Their wall clocks are never set back, since that could hide a sleep.
	sleepers = []string{"client1", "client2", pythons[0], "site1"}
)

func (l layout) servers() []string { return slices.Concat(l.hubs, l.sites, l.siblings, l.workers) }
func (l layout) all() []string     { return slices.Concat(l.servers(), l.clients) }

// stations returns the warehouse's.
func (l layout) stations() []string { return append([]string{warehouse}, l.siblings...) }

// These targets stand for whichever hub leads when the fault begins, and for the one in the next seat.
const leader, follower = "leader", "follower"

// fault is one line of a schedule.
type fault struct {
	At, For time.Duration
	Kind    string
	Targets []string
	// Peers are the other side of a fault in the network. The default is everyone else.
	Peers []string
	// Amount is a delay, a step of a clock, the period of a flap, or the drift in each second.
	Amount time.Duration
	// To is for a move.
	To destination
}

func (f fault) String() string {
	if f.To.Prefix != "" {
		return fmt.Sprintf("%-10s %v", f.Kind, f.To)
	}
	text := fmt.Sprintf("%-10s %s", f.Kind, cmp.Or(strings.Join(f.Targets, ","), "the rest"))
	if len(f.Peers) > 0 {
		text += " | " + strings.Join(f.Peers, ",")
	}
	if f.Amount != 0 {
		text += fmt.Sprint(" by ", f.Amount)
	}
	if f.For != 0 {
		text += fmt.Sprint(" for ", f.For)
	}
	return text
}

// maxDrift is the most that a clock may gain or lose in a second, by docs/guides/locks.md.
const maxDrift = 20 * time.Millisecond

// dealer draws faults.
type dealer struct{ *rand.Rand }

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return (least + time.Duration(random.Int64N(int64(most-least)))).Round(time.Millisecond)
}

func (d dealer) one(of ...string) string { return of[d.IntN(len(of))] }

// length is often shorter than every timeout, and often longer than a station's lease and a client's together.
func (d dealer) length() time.Duration {
	return between(d.Rand, 50*time.Millisecond, []time.Duration{time.Second, 4 * time.Second, 12 * time.Second}[d.IntN(3)])
}

func (d dealer) process() []string {
	return []string{d.one(leader, d.one(full.hubs...), d.one(full.sites...), d.one(full.sites...), d.one(full.workers...), d.one(full.clients...), d.one(full.clients...))}
}

func (d dealer) crowd() []string {
	return [][]string{full.hubs, full.sites, full.servers(), {leader, follower}}[d.IntN(4)]
}

// split chooses the two sides of a fault in the network.
func (d dealer) split() fault {
	site := d.IntN(len(full.sites))
	return []fault{
		{Targets: d.process()},
		{Targets: []string{leader}, Peers: full.hubs},
		{Targets: []string{leader}, Peers: []string{follower}},
		{Targets: []string{full.sites[site]}, Peers: full.hubs},
		{Targets: []string{full.sites[site], full.workers[site], d.one(full.clients...)}},
		{Targets: []string{leader, full.sites[site], full.workers[site], d.one(full.clients...)}},
		{Targets: full.clients},
	}[d.IntN(7)]
}

func (d dealer) draw(kind string) fault {
	f := fault{Targets: d.process()}
	switch kind {
	case "kill-many", "stop-many", "term-many":
		f.Targets = d.crowd()
	case "kill-all", "stop-all":
		f.Targets = full.all()
	case "sleep":
		f.Targets = []string{d.one(sleepers...)}
	case "partition", "cut", "silence":
		f = d.split()
	case "one-way":
		if f = d.split(); d.IntN(2) == 0 {
			f.Targets, f.Peers = f.Peers, f.Targets
		}
	case "flap", "delay":
		f = d.split()
		f.Amount = between(d.Rand, 50*time.Millisecond, 900*time.Millisecond)
	case "step":
		f.Targets = [][]string{f.Targets, f.Targets, full.hubs}[d.IntN(3)]
		f.Amount = between(d.Rand, time.Millisecond, []time.Duration{5 * time.Second, time.Minute, time.Hour}[d.IntN(3)])
		if !slices.Contains(sleepers, f.Targets[0]) && d.IntN(2) == 0 {
			f.Amount = -f.Amount
		}
	case "drift":
		f.Targets = slices.DeleteFunc(full.all(), func(string) bool { return d.IntN(2) == 0 })
		f.Amount = maxDrift * time.Duration(1-2*d.IntN(2))
	}
	switch f.Kind = kind; {
	case kind == "add-remove" || kind == "remove-add":
		f.Targets = []string{d.one(leader, d.one(full.hubs...))}
	case kind == "drift" || kind == "silence" || (kind == "step" && slices.Contains(sleepers, f.Targets[0])): // these are never undone
	default:
		f.For = d.length()
	}
	return f
}

// orphanLife is for how long the hubs must stay up to free the locks of clients that died with their stations.
// Without such a lull, the locks would stand idle for the rest of a run.
const orphanLife = 10 * time.Second

// schedule deals every kind of fault before it repeats any. They overlap, in waves, with lulls in which the clients catch up.
func schedule(seed uint64, duration time.Duration) (faults []fault) {
	d := dealer{rand.New(rand.NewPCG(seed, 0))}
	var deck []string
	for at := time.Second; at < duration; {
		end := at
		for range 1 + d.IntN(6) {
			if len(deck) == 0 {
				deck = append(slices.Sorted(maps.Keys(kinds)), "kill", "kill", "stop", "partition")
				d.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
			}
			f := d.draw(deck[0])
			if f.At, f.For, deck = at, min(f.For, duration-at), deck[1:]; at < duration {
				faults = append(faults, f)
			}
			if end = max(end, at+f.For); f.Kind == "kill-all" {
				end += orphanLife
			}
			at += between(d.Rand, 0, 2*time.Second)
		}
		at = max(at, end) + between(d.Rand, 500*time.Millisecond, 4*time.Second)
	}
	return inOrder(append(faults, placedSchedule(seed, duration)...))
}

func inOrder(faults []fault) []fault {
	slices.SortStableFunc(faults, func(a, b fault) int { return cmp.Compare(a.At, b.At) })
	return faults
}
