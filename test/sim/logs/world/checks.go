package main

import (
	"encoding/binary"
	"fmt"
	"maps"

	"github.com/anishathalye/porcupine"

	"github.com/baton/baton/internal/base/kv"
)

// These are package consensus's own records in the state. The first begins with the applied index.
var progressKey, rosterKey = kv.Table("raft/p"), kv.Table("raft/r")

// history is all that the checks have seen.
type history struct {
	commands map[uint64]head   // the first that any node reached with so many commands
	states   map[uint64]string // the first that any node wrote at an index
	ops      []*op
	moment   int64 // counts calls and answers, since many happen at one time
}

// op is a read or a write.
type op struct {
	id       uint64
	node     *node
	writes   bool
	called   int64
	answered int64 // 0 if it never was
	saw      tip
}

// tip is the end of a ledger: what a read sees, and what a write makes.
type tip struct{ places, last uint64 }

func (o *op) String() string {
	if o.writes {
		return fmt.Sprintf("write %d at %s", o.id, o.node.Name)
	}
	return fmt.Sprintf("read %d at %s", o.id, o.node.Name)
}

func (w *world) begin(n *node, writes bool) *op {
	h := &w.history
	h.moment++
	o := &op{id: uint64(len(h.ops) + 1), node: n, writes: writes, called: h.moment}
	h.ops = append(h.ops, o)
	w.say("%v begins", o)
	return o
}

func (w *world) answer(o *op, saw tip) {
	w.history.moment++
	o.answered = w.history.moment
	o.saw = saw
	w.say("%v is answered: place %d", o, saw.places)
	if o.writes {
		w.took("writes acknowledged")
	} else {
		w.took("reads answered")
	}
	w.provoke(o.node, answering)
}

func appliedIndex(state kv.Reader) uint64 {
	progress := state.Get(progressKey)
	if progress == nil {
		return 0
	}
	return binary.BigEndian.Uint64(progress)
}

// checkCommand is called for each command that a node has applied. That includes those that it applies again after a crash.
func (w *world) checkCommand(n *node, h head) {
	first, seen := w.history.commands[h.commands]
	switch {
	case !seen:
		w.history.commands[h.commands] = h
		if h.command != h.last && h.command != sweepID {
			w.took("commands committed twice")
		}
	case first != h:
		w.fail("agreement", "%s applied write %d as command %d of the log, where write %d had been applied; the ledgers are %+v and %+v",
			n.Name, h.command, h.commands, first.command, h, first)
	}
}

// checkState is called with each state that a node writes or installs. It also sees entries that hold no command.
func (w *world) checkState(n *node, state kv.Reader) {
	index := appliedIndex(state)
	summary := string(state.Get(progressKey)) + string(state.Get(rosterKey)) + string(state.Get(headKey))
	first, seen := w.history.states[index]
	if !seen {
		w.history.states[index] = summary
	} else if first != summary {
		w.fail("agreement", "%s has another state at entry %d than was first written there: %x, not %x", n.Name, index, summary, first)
	}
}

// caughtUp reports whether the members have applied the same entries, and no chore is due.
func (w *world) caughtUp() bool {
	members := w.members()
	first := members[0].disk.Peek()
	for _, n := range members[1:] {
		if appliedIndex(n.disk.Peek()) != appliedIndex(first) {
			return false
		}
	}
	return !loadHead(first).sweepIsDue()
}

func (w *world) checkEnd() {
	members := w.members()
	final := members[0].disk.Peek()
	want := records(final)
	for _, n := range members {
		state := n.disk.Peek()
		w.checkKept(n, state)
		if !maps.Equal(records(state), want) {
			w.fail("agreement", "%s and %s have different states at entry %d", members[0].Name, n.Name, appliedIndex(state))
		}
	}
	w.checkLinearizable(final)
	if w.climate.voters(len(members)) == 1 {
		w.took("runs that ended with one voter")
	}
}

func records(state kv.Reader) map[string]string {
	all := map[string]string{}
	for key, value := range state.Scan(kv.Key{}, kv.Key{0xff}) {
		all[string(key)] = string(value)
	}
	return all
}

func (w *world) checkKept(n *node, state kv.Reader) {
	for _, o := range w.history.ops {
		if !o.writes || o.answered == 0 {
			continue
		}
		if place := placeOf(state, o.id); place != o.saw.places {
			w.fail("lost", "%v was acknowledged with place %d, and in the end %s gives it place %d", o, o.saw.places, n.Name, place)
		}
	}
}

// ledgerModel is a ledger on one machine. Its state is a tip, and an operation's input is its op.
var ledgerModel = porcupine.Model{
	Init: func() any { return tip{} },
	Step: func(state, input, _ any) (legal bool, next any) {
		o := input.(*op)
		if o.writes {
			return o.saw.places == state.(tip).places+1, o.saw
		}
		return o.saw == state, state
	},
}

// checkLinearizable learns from the final state whether each write that had no answer took effect, and where.
// It may have done so at any time after its call.
func (w *world) checkLinearizable(final kv.Reader) {
	var operations []porcupine.Operation
	for _, o := range w.history.ops {
		if place := placeOf(final, o.id); o.answered == 0 && place != 0 {
			w.took("writes that took effect with no answer")
			o.saw = tip{place, o.id}
			o.answered = w.history.moment + 1
		}
		if o.answered != 0 {
			operations = append(operations, porcupine.Operation{Input: o, Call: o.called, Return: o.answered})
		}
	}
	if !porcupine.CheckOperations(ledgerModel, operations) {
		w.fail("reads", "the reads and writes are not linearizable%s", w.history.staleRead())
	}
}

// staleRead describes a read that missed what an earlier call had seen, if there is one.
func (h *history) staleRead() string {
	for _, read := range h.ops {
		for _, earlier := range h.ops {
			inTurn := read.answered != 0 && earlier.answered != 0 && earlier.answered < read.called
			if inTurn && !read.writes && read.saw.places < earlier.saw.places {
				return fmt.Sprintf(": %v saw %d places, after %v had seen %d", read, read.saw.places, earlier, earlier.saw.places)
			}
		}
	}
	return ""
}
