package main

import (
	"context"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/test/sim/logs/sched"
)

// These bound the calls that are under way at one node.
const (
	mostReads       = 2
	mostProposals   = 3
	mostSubmissions = 6
)

// calls is what the callers at one run of a node are doing.
type calls struct {
	reads, proposals, submissions int       // under way
	lastSubmitted                 [2]uint64 // of each class

	lastBegun, lastDone bool // the calls that show that it has recovered
}

// keepCalling starts calls at random times, until the faults are over.
func (r *running) keepCalling() {
	w := r.node.w
	for !w.calm() {
		// Some come in bursts, and so meet in one entry or one round of heartbeats.
		for range pick(w, 1, 1, 1, 3) {
			r.call()
		}
		pause := w.upTo(w.climate.think)
		if w.oneIn(4) {
			pause = w.upTo(2 * (w.climate.latency + w.climate.sync))
		}
		sched.Sleep(pause)
	}
}

func (r *running) call() {
	c := &r.calls
	switch kind := r.node.w.IntN(3); {
	case kind == 0 && c.reads < mostReads:
		r.spawn(&c.reads, r.read)
	case kind == 1 && c.proposals < mostProposals:
		r.spawn(&c.proposals, r.propose)
	case kind == 2 && c.submissions < mostSubmissions:
		r.submit()
	}
}

func (r *running) spawn(count *int, call func(context.Context) bool) {
	*count++
	r.node.do(func(ctx context.Context, _ *running) {
		call(ctx)
		*count--
	})
}

// padding is the size of a write. A few are too large for a probe, and fewer fill the window for bulk.
func (w *world) padding() int {
	switch {
	case w.oneIn(200):
		return 70 << 10
	case w.oneIn(20):
		return 5 << 10
	}
	return 0
}

func (r *running) read(ctx context.Context) (answered bool) {
	w := r.node.w
	op := w.begin(r.node, false)
	var h head
	err := r.Read(ctx, func(state kv.Reader) error {
		h = loadHead(state)
		return nil
	})
	if err == nil {
		w.answer(op, tip{h.places, h.last})
	}
	return err == nil
}

func (r *running) propose(ctx context.Context) (answered bool) {
	w := r.node.w
	op := w.begin(r.node, true)
	place, err := r.Propose(ctx, pick(w, consensus.Urgent, consensus.Bulk), command(op.id, 0, w.padding()))
	if err == nil {
		w.answer(op, tip{place.(uint64), op.id})
	}
	return err == nil
}

// submit does not wait, and never gives up. So each write must follow the one that was submitted before it, in its class.
func (r *running) submit() {
	w := r.node.w
	c := &r.calls
	class := pick(w, consensus.Urgent, consensus.Bulk)
	op := w.begin(r.node, true)
	done := func(results []any, err error) {
		c.submissions--
		if err == nil {
			w.answer(op, tip{results[0].(uint64), op.id})
		}
	}
	c.submissions++
	if r.Submit(context.Background(), class, done, command(op.id, c.lastSubmitted[class], w.padding())) == nil {
		c.lastSubmitted[class] = op.id
	}
}

// lastCalls has each member write and then read. It reports whether all have, and have no submission left.
func (w *world) lastCalls() bool {
	all := true
	for _, n := range w.members() {
		r := n.running
		if r == nil {
			return false
		}
		c := &r.calls
		all = all && c.lastDone && c.submissions == 0
		if c.lastBegun {
			continue
		}
		c.lastBegun = true
		n.process.Go(func() {
			ctx := context.Background()
			for !r.propose(ctx) || !r.read(ctx) {
				sched.Sleep(100 * time.Millisecond)
			}
			c.lastDone = true
		})
	}
	return all
}
