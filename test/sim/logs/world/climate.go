package main

import (
	"fmt"
	"time"
)

// climate is what a seed fixes for its whole run. Each has only some kinds of fault, since a rare bug often needs
// several of one kind, and none of another.
type climate struct {
	members      int // at first
	mostVoters   int // 0 for the hubs' log, in which every member votes
	logBytes     int64
	latency      time.Duration // of a packet, at most
	sync         time.Duration // of a healthy disk, at most
	think        time.Duration // between the calls at a node, at most
	preemptOneIn int

	// In a restless climate, one disk is slow throughout, no leader lasts, and other faults are few.
	restless       bool
	faults         []faultKind
	faultEvery     time.Duration // at most
	provokePercent [moments]int  // how many of each kind bring faults
	hiccupPercent  int           // of all syncs in the storm are slow
	downtime       time.Duration // of a node that has stopped, at most
}

func (w *world) newClimate() climate {
	c := climate{
		members:       pick(w, 1, 2, 3, 3, 3, 3, 3, 5),
		mostVoters:    pick(w, 0, 0, 3, 5),
		logBytes:      pick[int64](w, 512, 2<<10, 16<<10, 64<<20),
		latency:       w.spread(100*time.Microsecond, 200*time.Millisecond),
		sync:          w.spread(100*time.Microsecond, 100*time.Millisecond),
		think:         w.spread(100*time.Millisecond, 2*time.Second),
		preemptOneIn:  pick(w, 8, 64, 1024),
		faultEvery:    w.spread(time.Second, 4*time.Second),
		downtime:      pick(w, 100*time.Millisecond, time.Second, 4*time.Second),
		hiccupPercent: pick(w, 0, 0, 3, 20),
		provokePercent: [moments]int{
			elected:    pick(w, 0, 50, 80, 100),
			newTerm:    pick(w, 0, 0, 30),
			newMembers: pick(w, 0, 20, 50),
			installing: pick(w, 0, 50, 80),
			answering:  pick(w, 0, 0, 3),
		},
	}
	if c.members == 3 && w.IntN(3) > 0 || c.members == 5 && w.oneIn(4) {
		c.restless = true
		c.latency = min(c.latency, 20*time.Millisecond)
		c.downtime = 400 * time.Millisecond
		c.faultEvery = 2 * storm
		c.hiccupPercent = 0
		c.provokePercent = [moments]int{}
	}
	hasAll := w.oneIn(8)
	for len(c.faults) == 0 {
		for _, f := range faults {
			if hasAll || w.IntN(100) < f.percent {
				c.faults = append(c.faults, f)
			}
		}
	}
	return c
}

// voters returns how many of so many members should come to vote.
func (c climate) voters(members int) int {
	if c.mostVoters == 0 {
		return members
	}
	voters := min(members, c.mostVoters)
	if voters%2 == 0 {
		voters--
	}
	return voters
}

func (c climate) String() string {
	text := fmt.Sprintf("%d members, %d voters, a log of %d bytes, packets in %v, syncs in %v, calls every %v, and every %v one of:",
		c.members, c.voters(c.members), c.logBytes, c.latency, c.sync, c.think, c.faultEvery)
	for _, f := range c.faults {
		text += " " + f.name + ";"
	}
	if c.restless {
		text += " it is restless"
	}
	return text
}
