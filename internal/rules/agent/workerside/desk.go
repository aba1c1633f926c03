// Package workerside holds a worker's rules: which waiting step gets the next slot, and how many slots there are.
// It touches only a Desk and a Tuner. It does no I/O and runs nothing: the worker carries out the turns that it returns.
package workerside

import (
	"strings"

	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/lock"
)

// maxGates bounds the sets of locks that one worker asks for at once. Attempts with other sets share one more gate.
const maxGates = 256

// Action is what a Desk wants done with an attempt.
type Action int

// The actions.
const (
	Start   Action = iota // it has a slot
	Ask                   // ask for its locks
	Block                 // it waits for its locks, and not for a slot
	Unblock               // it has them, and waits for a slot again
)

// Turn is an action, and the attempt that it is for.
type Turn struct {
	Action Action
	ID     string
}

// Desk decides which of a worker's attempts run. It holds only ids and ranks, in queues that share the slots among owners.
//
// An attempt with locks asks for them when it is next to run. Its slot is kept for it until Granted or Delayed,
// so that a free lock does not cost it its turn. Of the attempts that want one set, one asks and the rest wait at
// that set's gate, in their order.
//
// Invariant: after Turns, nothing waits for a slot unless all are taken or kept.
type Desk struct {
	// Slots may be changed at any time. Lowering it stops nothing.
	Slots int

	taken   int                         // slots that are in use, or kept for an attempt that asks for its locks
	running map[string]int              // slots that are in use, by the owner in the attempt's rank
	queue   agent.FairQueue             // attempts that wait for a slot
	granted agent.FairQueue             // the same, for those that already have their locks
	lockers map[string]*locker          // by id
	gates   map[string]*agent.FairQueue // by set; there is one while an attempt asks for that set
	turns   []Turn
}

// locker is an attempt that needs locks, and has not started.
type locker struct {
	set          string
	rank         agent.Rank
	in           *agent.FairQueue // nil while it asks
	keepsItsSlot bool
}

// Waiting returns how many attempts wait for a slot.
func (d *Desk) Waiting() int { return d.queue.Len() + d.granted.Len() }

// Has reports whether an attempt has been added, and has neither started nor been removed.
func (d *Desk) Has(id string) bool { return d.lockers[id] != nil || d.queue.Has(id) }

// Add queues an attempt.
func (d *Desk) Add(id string, rank agent.Rank, locks []string) {
	d.queue.Put(id, rank)
	if len(locks) == 0 {
		return
	}
	if d.lockers == nil {
		d.lockers = map[string]*locker{}
		d.gates = map[string]*agent.FairQueue{}
	}
	d.lockers[id] = &locker{set: strings.Join(lock.Set(locks), ","), rank: rank, in: &d.queue}
}

// Adjust changes the rank of an attempt, unless it has started.
func (d *Desk) Adjust(id string, rank agent.Rank) {
	in := &d.queue
	if l := d.lockers[id]; l != nil {
		l.rank = rank
		in = l.in
	}
	if in != nil && in.Has(id) {
		in.Put(id, rank)
	}
}

// Remove forgets an attempt that has not started, and reports whether there was one.
func (d *Desk) Remove(id string) bool {
	l := d.lockers[id]
	switch {
	case l == nil:
		return d.queue.Remove(id)
	case l.in == nil:
		d.passGate(l)
	default:
		l.in.Remove(id)
	}
	delete(d.lockers, id)
	return true
}

// Done frees the slot of an attempt that started. Owner is the one in its rank.
func (d *Desk) Done(owner string) {
	d.taken--
	if d.running[owner] <= 1 {
		delete(d.running, owner)
		return
	}
	d.running[owner]--
}

// Delayed gives up the slot that was kept for an attempt whose locks have not come at once.
func (d *Desk) Delayed(id string) {
	if l := d.lockers[id]; l != nil && l.keepsItsSlot {
		l.keepsItsSlot = false
		d.taken--
		d.turns = append(d.turns, Turn{Block, id})
	}
}

// Granted puts an attempt that has its locks ahead of all that have none, since others may be waiting for those.
func (d *Desk) Granted(id string) {
	if l := d.lockers[id]; l != nil && l.in == nil {
		if !l.keepsItsSlot {
			d.turns = append(d.turns, Turn{Unblock, id})
		}
		d.passGate(l)
		l.in = &d.granted
		l.in.Put(id, l.rank)
	}
}

// passGate ends an attempt's asking, and lets the next at its gate ask.
func (d *Desk) passGate(l *locker) {
	if l.keepsItsSlot {
		l.keepsItsSlot = false
		d.taken--
	}
	gate := d.gates[l.set]
	if gate.Len() == 0 {
		delete(d.gates, l.set)
		return
	}
	next, _ := gate.Take(d.running)
	d.lockers[next].in = nil
	d.turns = append(d.turns, Turn{Ask, next})
}

// Turns fills the free slots, and returns what is to be done, in order. Call it after each change.
func (d *Desk) Turns() []Turn {
	for d.taken < d.Slots && d.Waiting() > 0 {
		from := &d.granted
		if from.Len() == 0 {
			from = &d.queue
		}
		id, rank := from.Take(d.running)
		if l := d.lockers[id]; l != nil && from == &d.queue {
			d.approach(id, l)
			continue
		}
		delete(d.lockers, id)
		d.start(id, rank.Owner)
	}
	turns := d.turns
	d.turns = nil
	return turns
}

func (d *Desk) start(id, owner string) {
	if d.running == nil {
		d.running = map[string]int{}
	}
	d.running[owner]++
	d.taken++
	d.turns = append(d.turns, Turn{Start, id})
}

// approach brings an attempt whose turn has come to the gate of its set. It asks for its locks if nobody else is
// asking for that set, and otherwise waits there.
func (d *Desk) approach(id string, l *locker) {
	if d.gates[l.set] == nil && len(d.gates) >= maxGates {
		l.set = ""
	}
	l.in = d.gates[l.set]
	if l.in != nil {
		l.in.Put(id, l.rank)
		d.turns = append(d.turns, Turn{Block, id})
		return
	}
	d.gates[l.set] = new(agent.FairQueue)
	l.keepsItsSlot = true
	d.taken++
	d.turns = append(d.turns, Turn{Ask, id})
}
