package main

import (
	"context"
	"slices"
	"time"

	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/test/sim/logs/sched"
)

const (
	mostMembers = 5
	// mostNodes bounds all that there are in one run.
	mostNodes = 10
)

// stage is how far the operator has got with a node.
type stage int

const (
	joining stage = iota
	joined
	leaving
	left
)

func (s stage) String() string { return [...]string{"joining", "a member", "leaving", "removed"}[s] }

func (w *world) nodesWhere(match func(*node) bool) []*node {
	return slices.DeleteFunc(slices.Clone(w.nodes), func(n *node) bool { return !match(n) })
}

// present returns the nodes that are up, or will be again. One that is removed runs until it is told so.
func (w *world) present() []*node { return w.nodesWhere(func(n *node) bool { return !n.gone }) }

// members returns the nodes that the operator wants.
func (w *world) members() []*node {
	return w.nodesWhere(func(n *node) bool { return n.stage <= joined })
}

// settled reports whether every change has been answered, and each member is up and knows just the members,
// with the same voters, and as many as there should be.
func (w *world) settled() bool {
	members := w.members()
	if members[0].running == nil {
		return false
	}
	roster := members[0].running.status.Members
	if len(roster) != len(members) || countVoters(roster) != w.climate.voters(len(members)) {
		return false
	}
	for _, m := range roster {
		if n := w.nodes[m.ID-1]; n.stage != joined || m.Address != n.Address {
			return false
		}
	}
	for _, n := range members {
		if n.running == nil || !slices.Equal(n.running.status.Members, roster) {
			return false
		}
	}
	return !slices.ContainsFunc(w.nodes, func(n *node) bool { return n.stage == leaving })
}

func countVoters(members []consensus.Member) (count int) {
	for _, m := range members {
		if m.Voter {
			count++
		}
	}
	return count
}

func (w *world) found() {
	n := w.newNode()
	n.stage = joined
	n.start(func(config consensus.Config) error { return consensus.Found(config.Shard, config.Self, nil) })
}

func (w *world) join() {
	n := w.newNode()
	n.start(nil)
	w.insist(n, joined, func(ctx context.Context, r *running) error { return r.AddLearner(ctx, n.Member) })
}

func (w *world) remove(n *node) {
	n.stage = leaving
	w.insist(n, left, func(ctx context.Context, r *running) error { return r.RemoveMember(ctx, n.Name) })
}

// insist asks one node after another for a change, until one has made it.
func (w *world) insist(n *node, goal stage, change func(context.Context, *running) error) {
	if n.stage >= goal {
		return
	}
	asked := pick(w, w.present()...)
	pause := w.spread(250*time.Millisecond, 2*time.Second)
	if asked.running == nil || len(asked.running.status.Members) == 0 {
		pause = 10 * time.Millisecond
	} else {
		asked.do(func(ctx context.Context, r *running) {
			if change(ctx, r) == nil && n.stage < goal {
				w.say("%s says that %s is %s", asked.Name, n.Name, goal)
				n.stage = goal
			}
		})
	}
	sched.Later(pause, func() { w.insist(n, goal, change) })
}

// changeMembers adds a member or removes the victim, whatever other changes are under way.
func (w *world) changeMembers(victim *node) {
	count := len(w.members())
	switch {
	case w.moved || w.awaitsLostMachine():
	case victim.stage == joined && count > 1 && w.oneIn(2):
		w.took("removals")
		w.remove(victim)
	case count < mostMembers && len(w.nodes) < mostNodes:
		w.took("additions")
		w.join()
	}
}

// loseMachine takes a member away for good, disk and all, and has it replaced. The others must be a majority that
// knows itself to be one, so no other change may be under way.
func (w *world) loseMachine(victim *node) {
	if w.moved || !w.settled() || victim.stage != joined || len(w.members()) < 3 || len(w.nodes) == mostNodes {
		return
	}
	w.took("machines lost")
	victim.gone = true
	victim.halt(false)
	w.remove(victim)
	if w.oneIn(2) {
		w.join()
	}
}

func (w *world) awaitsLostMachine() bool {
	return slices.ContainsFunc(w.nodes, func(n *node) bool { return n.gone && n.stage == leaving })
}

// move starts a node at another address. It must still reach a peer, so only one moves, and no member changes after that.
func (w *world) move(n *node) {
	if w.moved || !w.settled() || n.stage != joined {
		return
	}
	w.took("new addresses")
	w.moved = true
	n.halt(true)
	n.Address += "-new"
}
