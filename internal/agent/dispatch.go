package agent

import (
	"slices"

	"github.com/baton/baton/internal/proto"
)

// WorkerID names one link of a worker. A worker that connects again is a new one, and holds nothing.
type WorkerID uint64

// Verb is what an Order asks of a worker.
type Verb int

// The verbs.
const (
	Assign Verb = iota // queue the attempt
	Recall             // give it back, unless it has started
	Stop               // drop it, started or not
)

// Order is for a worker, which must get its orders in turn.
type Order struct {
	Worker  WorkerID
	Verb    Verb
	ID      string
	Attempt uint32
}

// Effects are to be carried out once the transaction that caused them is on disk.
type Effects struct {
	Orders []Order
	// Changed lists the agents whose followers may have news.
	Changed []string
}

// live is an agent that has not ended.
type live struct {
	Ticket
	id      string
	labels  []string // sorted
	attempt uint32   // the one that is running, or else the next
	at      *worker  // nil if no worker suits it
	started bool
	wanted  *worker // if it is being recalled, the worker that had a slot for it
}

type worker struct {
	id     WorkerID
	offer  *proto.WorkerOffer
	agents map[string]*live
	demand int64   // the cost of its agents, in milliseconds
	lines  []*line // its agents that have neither started nor been recalled
	// How many agents are being recalled from it, and for it.
	leaving, coming int
}

// line is a worker's waiting agents that need the same labels, in the worker's own order.
type line struct {
	labels []string
	Queue
}

// dispatcher decides which worker holds each agent.
//
// Invariants: an agent is unplaced only if no worker suits it. Once every order has been answered,
// no agent waits at one worker while another that suits it has a free slot.
type dispatcher struct {
	agents   map[string]*live
	unplaced map[string]*live
	workers  []*worker // in order of arrival
	effects  Effects
}

func (w *worker) suits(labels []string) bool {
	return !slices.ContainsFunc(labels, func(label string) bool { return !slices.Contains(w.offer.Labels, label) })
}

func (w *worker) free() int { return int(w.offer.Slots) - len(w.agents) }

// before reports whether a new agent is better off at w than at other.
func (w *worker) before(other *worker) bool {
	if (w.free() > 0) != (other.free() > 0) {
		return w.free() > 0
	}
	return w.demand/int64(w.offer.Slots) < other.demand/int64(other.offer.Slots)
}

// ranked returns agents in the order in which w would run them.
func (w *worker) ranked(agents map[string]*live) []*live {
	list := make([]*live, 0, len(agents))
	for _, a := range agents {
		list = append(list, a)
	}
	slices.SortFunc(list, func(a, b *live) int { return a.Rank(w.offer).compare(b.Rank(w.offer)) })
	return list
}

func (w *worker) line(labels []string) int {
	return slices.IndexFunc(w.lines, func(l *line) bool { return slices.Equal(l.labels, labels) })
}

// settle takes a placed agent out of its line, or ends its recall.
func (a *live) settle() {
	if a.wanted != nil {
		a.at.leaving--
		a.wanted.coming--
		a.wanted = nil
	}
	if i := a.at.line(a.labels); i >= 0 {
		if a.at.lines[i].Remove(a.id); a.at.lines[i].Len() == 0 {
			a.at.lines = slices.Delete(a.at.lines, i, i+1)
		}
	}
}

func (d *dispatcher) order(verb Verb, a *live) {
	d.effects.Orders = append(d.effects.Orders, Order{a.at.id, verb, a.id, a.attempt})
}

func (d *dispatcher) changed(id string) { d.effects.Changed = append(d.effects.Changed, id) }

// place gives an agent that no worker holds to the one that suits it best.
func (d *dispatcher) place(a *live) {
	for _, w := range d.workers {
		if w.suits(a.labels) && (a.at == nil || w.before(a.at)) {
			a.at = w
		}
	}
	w := a.at
	if w == nil {
		d.unplaced[a.id] = a
		return
	}
	delete(d.unplaced, a.id)
	w.agents[a.id] = a
	w.demand += a.Cost.Milliseconds()
	i := w.line(a.labels)
	if i < 0 {
		i, w.lines = len(w.lines), append(w.lines, &line{labels: a.labels})
	}
	w.lines[i].Put(a.id, a.Rank(w.offer))
	d.order(Assign, a)
}

// lift reverses place.
func (d *dispatcher) lift(a *live) {
	delete(d.unplaced, a.id)
	if w := a.at; w != nil {
		a.settle()
		delete(w.agents, a.id)
		w.demand -= a.Cost.Milliseconds()
		a.at, a.started = nil, false
	}
}

// held returns the agent, if the attempt is its current one and is at that worker.
func (d *dispatcher) held(at WorkerID, attempt *proto.AgentAttempt) *live {
	if a := d.agents[attempt.GetId()]; a != nil && a.at != nil && a.at.id == at && a.attempt == attempt.GetNumber() {
		return a
	}
	return nil
}

// balance recalls a waiting agent for each free slot that one suits.
// An agent moves only after its worker has given it back, so a recall never runs it twice.
func (d *dispatcher) balance() {
	for _, idle := range d.workers {
		for idle.free() > idle.coming {
			a := d.surplus(idle)
			if a == nil {
				break
			}
			a.settle()
			a.wanted = idle
			a.at.leaving++
			idle.coming++
			d.order(Recall, a)
		}
	}
}

// surplus returns the next agent that suits idle at the busiest worker that has no slot for it.
func (d *dispatcher) surplus(idle *worker) *live {
	var (
		from *worker
		next *item
	)
	for _, w := range d.workers {
		if w.free()+w.leaving >= 0 || (from != nil && !from.before(w)) {
			continue
		}
		for _, l := range w.lines {
			if first := l.heap.items[0]; idle.suits(l.labels) && (from != w || first.rank.compare(next.rank) < 0) {
				from, next = w, first
			}
		}
	}
	if next == nil {
		return nil
	}
	return d.agents[next.id]
}
