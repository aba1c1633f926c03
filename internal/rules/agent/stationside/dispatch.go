package stationside

import (
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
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
	Adjust             // change its urgency
)

// Order is for a worker, which must get its orders in turn.
type Order struct {
	Worker  WorkerID
	Verb    Verb
	ID      string
	Attempt uint32
	Urgency uint32
}

// Effects are to be carried out once the transaction that caused them is on disk.
type Effects struct {
	Orders []Order
	// Changed lists the legs of which there may be news.
	Changed []string
	// Post says that there may be something to tell the hubs.
	Post bool
	// Waits lists what held legs have begun or ceased to wait for, in order.
	Waits []WaitChange
}

// live is a leg whose step is queued or running at this site.
type live struct {
	agent.Ticket
	id      string
	base    string   // as in its leg
	needs   []string // sorted
	attempt uint32   // the one that is running, or else the next
	number  uint32   // of that attempt, in orders and reports
	at      *worker  // nil if no worker suits it, or it pauses before a retry
	atHome  bool     // it is no visitor
	started bool
	since   int64   // when it started
	blocked bool    // it waits for locks, and so for no slot
	wanted  *worker // if it is being recalled, the worker that had a slot for it, or else its own
}

// waitsAtWorker reports whether a worker has the agent, has not started it, and has not been asked to give it back.
func (a *live) waitsAtWorker() bool { return a.at != nil && !a.started && a.wanted == nil }

// worker is a dock's view of one worker, and of the agents that it has given to it.
type worker struct {
	id     WorkerID
	name   string
	offer  *proto.WorkerOffer
	has    []string // the needs that it meets
	agents map[string]*live
	demand int64   // the cost of its agents, in milliseconds
	lines  []*line // its agents that wait for a slot, and have not been recalled
	// How many agents are being recalled from it and for it, and how many are blocked.
	leaving, coming, blocked int
	// The seconds that its steps took and were declared to cost, in which older steps count for less.
	took, cost float64
	// stopped is the highest number of an attempt that it was told to stop. Later numbers count on from there, since a
	// retry can bring that attempt back while reports of the stopped one are still on their way.
	stopped uint32
}

// line is a worker's waiting agents that have the same needs, in the worker's own order.
type line struct {
	needs []string
	agent.Queue
}

// dispatcher decides which worker holds each agent.
//
// Invariants: an agent is unplaced only if no worker suits it. Once every order has been answered,
// no agent waits for a slot at one worker while another that suits it has a free one.
type dispatcher struct {
	agents   map[string]*live
	unplaced map[string]*live
	// stranded are the unplaced for which another station of the site has yet to be sought.
	stranded map[string]*live
	workers  []*worker // in order of arrival
	effects  Effects
	// closing stops all placing, whatever the workers offer.
	closing bool
}

// needs returns, in order, the flags of a worker that has these things.
func needs(labels, services, dirs []string) (flags []string) {
	for _, label := range labels {
		flags = append(flags, "--label "+label)
	}
	for _, service := range services {
		if service != "" {
			flags = append(flags, "--service "+service+"=COMMAND")
		}
	}
	for _, dir := range dirs {
		name, _ := agent.SplitDir(dir)
		flags = append(flags, "--dir "+name+"=PATH")
	}
	slices.Sort(flags)
	return slices.Compact(flags)
}

func meets(has, needs []string) bool {
	return !slices.ContainsFunc(needs, func(need string) bool { return !slices.Contains(has, need) })
}

func (w *worker) suits(needs []string) bool { return !w.offer.Draining && meets(w.has, needs) }

// free returns how many slots the worker has to spare. It is negative if agents wait for one.
func (w *worker) free() int { return int(w.offer.Slots) - len(w.agents) + w.blocked }

// measure counts a step that succeeded. About the last ten decide the pace.
func (w *worker) measure(cost, took time.Duration) {
	const kept = 0.9
	w.cost = kept*w.cost + cost.Seconds()
	w.took = kept*w.took + took.Seconds()
}

// pace is the time that the worker takes for each second of declared cost. It starts at 1.
func (w *worker) pace() float64 {
	const prior = 0.01
	return (w.took + prior) / (w.cost + prior)
}

// finish is how many seconds the worker would take for its demand and one more step.
func (w *worker) finish(cost time.Duration) float64 {
	secondsPerSlot := float64(w.demand) / 1000 / float64(w.offer.Slots)
	return (secondsPerSlot + cost.Seconds()) * w.pace()
}

// before reports whether a new step is better off at w than at other.
func (w *worker) before(other *worker, cost time.Duration) bool {
	if (w.free() > 0) != (other.free() > 0) {
		return w.free() > 0
	}
	return w.finish(cost) < other.finish(cost)
}

// ranked returns agents in the order in which w would run them.
func (w *worker) ranked(agents map[string]*live) []*live {
	list := make([]*live, 0, len(agents))
	for _, a := range agents {
		list = append(list, a)
	}
	slices.SortFunc(list, func(a, b *live) int {
		if order := a.Rank(w.offer).Compare(b.Rank(w.offer)); order != 0 {
			return order
		}
		return strings.Compare(a.id, b.id)
	})
	return list
}

// line returns the index of the line for these needs, or -1.
func (w *worker) line(needs []string) int {
	return slices.IndexFunc(w.lines, func(l *line) bool { return slices.Equal(l.needs, needs) })
}

// settle takes a placed agent out of its line, or ends its recall or its wait for locks.
func (a *live) settle() {
	if a.blocked {
		a.at.blocked--
		a.blocked = false
	}
	if a.wanted != nil {
		a.at.leaving--
		a.wanted.coming--
		a.wanted = nil
	}
	if i := a.at.line(a.needs); i >= 0 {
		a.at.lines[i].Remove(a.id)
		if a.at.lines[i].Len() == 0 {
			a.at.lines = slices.Delete(a.at.lines, i, i+1)
		}
	}
}

func (d *dispatcher) order(verb Verb, a *live) {
	if verb == Stop {
		a.at.stopped = max(a.at.stopped, a.number)
	}
	d.effects.Orders = append(d.effects.Orders, Order{a.at.id, verb, a.id, a.number, a.Urgency})
}

func (d *dispatcher) changed(id string) { d.effects.Changed = append(d.effects.Changed, id) }

// place gives an agent that no worker holds to the one that suits it best.
func (d *dispatcher) place(a *live) {
	for _, w := range d.workers {
		if d.closing || !w.suits(a.needs) {
			continue
		}
		if a.at == nil || w.before(a.at, a.Cost) {
			a.at = w
		}
	}
	w := a.at
	if w == nil {
		d.unplaced[a.id] = a
		d.stranded[a.id] = a
		return
	}
	delete(d.unplaced, a.id)
	delete(d.stranded, a.id)
	w.agents[a.id] = a
	w.demand += a.Cost.Milliseconds()
	a.number = w.stopped + a.attempt
	a.joinLine()
	d.order(Assign, a)
}

// joinLine puts a placed agent in its line, or moves it to its present rank there.
func (a *live) joinLine() {
	w := a.at
	i := w.line(a.needs)
	if i < 0 {
		i = len(w.lines)
		w.lines = append(w.lines, &line{needs: a.needs})
	}
	w.lines[i].Put(a.id, a.Rank(w.offer))
}

// recall asks for an agent that has not started. It moves only once it has been given back, so it never runs twice.
func (d *dispatcher) recall(a *live, to *worker) {
	a.settle()
	a.wanted = to
	a.at.leaving++
	to.coming++
	d.order(Recall, a)
}

// lift reverses place.
func (d *dispatcher) lift(a *live) {
	delete(d.unplaced, a.id)
	delete(d.stranded, a.id)
	if w := a.at; w != nil {
		a.settle()
		delete(w.agents, a.id)
		w.demand -= a.Cost.Milliseconds()
		a.at = nil
		a.started = false
	}
}

// held returns the agent, if the attempt is its current one and is at that worker.
func (d *dispatcher) held(at WorkerID, attempt *proto.AgentAttempt) *live {
	a := d.agents[attempt.GetId()]
	if a == nil || a.at == nil {
		return nil
	}
	if a.at.id != at || a.number != attempt.GetNumber() {
		return nil
	}
	return a
}

// balance recalls a waiting agent for each free slot that one suits.
func (d *dispatcher) balance() {
	for _, idle := range d.workers {
		for idle.free() > idle.coming {
			a := d.surplus(idle)
			if a == nil {
				break
			}
			d.recall(a, idle)
		}
	}
}

// surplus returns the next agent that suits idle at the busiest worker that has no slot for it.
func (d *dispatcher) surplus(idle *worker) *live {
	var (
		from     *worker
		next     string
		nextRank agent.Rank
	)
	for _, w := range d.workers {
		overloaded := w.free()+w.leaving < 0
		busiestYet := from == nil || from.before(w, 0)
		if !overloaded || !busiestYet {
			continue
		}
		for _, l := range w.lines {
			id, rank := l.First()
			bestYet := from != w || rank.Compare(nextRank) < 0
			if idle.suits(l.needs) && bestYet {
				from = w
				next = id
				nextRank = rank
			}
		}
	}
	if from == nil {
		return nil
	}
	return d.agents[next]
}
