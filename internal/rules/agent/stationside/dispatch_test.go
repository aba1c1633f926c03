package stationside

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

// model is a worker at the end of a slow link.
type model struct {
	id              WorkerID
	offer           *proto.WorkerOffer
	down            []Order
	up              []func()
	queued, running []Order
}

func (m *model) obey(s *site) {
	order := m.down[0]
	m.down = m.down[1:]
	same := func(o Order) bool { return o.ID == order.ID }
	switch order.Verb {
	case Assign:
		m.queued = append(m.queued, order)
	case Recall:
		if slices.ContainsFunc(m.queued, same) {
			m.up = append(m.up, func() { s.Returned(m.id, attemptOf(order)) })
		}
		m.queued = slices.DeleteFunc(m.queued, same)
	case Stop:
		m.queued, m.running = slices.DeleteFunc(m.queued, same), slices.DeleteFunc(m.running, same)
	}
	m.fill(s)
}

func (m *model) fill(s *site) {
	for !m.offer.Draining && len(m.queued) > 0 && len(m.running) < int(m.offer.Slots) {
		order := m.queued[0]
		m.queued, m.running = m.queued[1:], append(m.running, order)
		m.up = append(m.up, func() { s.Started(s.tx, s.now, m.id, attemptOf(order)) })
	}
}

func (m *model) finish(s *site) {
	order := m.running[0]
	m.running = m.running[1:]
	m.up = append(m.up, func() { s.Finished(s.tx, s.now, m.id, done(attemptOf(order), []byte{byte(m.id)})) })
	m.fill(s)
}

func (m *model) report() {
	m.up[0]()
	m.up = m.up[1:]
}

func attemptOf(o Order) *proto.AgentAttempt { return &proto.AgentAttempt{Id: o.ID, Number: o.Attempt} }

// world is a dock and its workers.
type world struct {
	*site
	models   []*model
	lastID   WorkerID
	outcomes map[string]*proto.AgentOutcome
	recalls  int
}

func (w *world) add(slots uint32, labels []string) {
	w.lastID++
	w.models = append(w.models, &model{id: w.lastID, offer: &proto.WorkerOffer{Slots: slots, Labels: labels}})
	w.Offer(w.lastID, "", w.models[len(w.models)-1].offer)
}

// flush sends the dock's orders, and checks that no final state has changed.
func (w *world) flush() {
	effects := w.Flush()
	for _, order := range effects.Orders {
		if i := slices.IndexFunc(w.models, func(m *model) bool { return m.id == order.Worker }); i >= 0 {
			w.models[i].down = append(w.models[i].down, order)
		}
		if order.Verb == Recall {
			w.recalls++
		}
	}
	for _, id := range effects.Changed {
		outcome := LoadLeg(w.tx, id).Outcome
		if old := w.outcomes[id]; old != nil && !proto.Equal(old, outcome) {
			w.t.Fatalf("%s changed from %v to %v", id, old, outcome)
		}
		w.outcomes[id] = outcome
	}
}

// settle delivers every message, and checks that each agent is in one right place.
func (w *world) settle() {
	for busy := true; busy; {
		w.flush()
		busy = false
		for _, m := range w.models {
			for ; len(m.down) > 0; busy = true {
				m.obey(w.site)
			}
			for ; len(m.up) > 0; busy = true {
				m.report()
			}
		}
	}
	holders, running := map[string]int{}, map[string]bool{}
	for _, m := range w.models {
		for i, order := range slices.Concat(m.running, m.queued) {
			holders[order.ID]++
			running[order.ID] = i < len(m.running)
			if a := w.agents[order.ID]; a == nil || !meets(needs(m.offer.Labels, nil, nil), a.needs) || (m.offer.Draining && !running[order.ID]) {
				w.t.Fatalf("worker %d holds %s, which has ended or does not suit it", m.id, order.ID)
			}
		}
	}
	for id, a := range w.agents {
		for _, m := range w.models {
			if !m.offer.Draining && meets(needs(m.offer.Labels, nil, nil), a.needs) && (holders[id] != 1 || (!running[id] && len(m.running) < int(m.offer.Slots))) {
				w.t.Fatalf("%s is at %d workers, or waits while worker %d has a free slot", id, holders[id], m.id)
			}
		}
	}
}

func (w *world) step(random *rand.Rand) {
	labels := [][]string{nil, nil, {"a"}, {"b"}, {"b", "a"}}[random.IntN(5)]
	m := new(model)
	if len(w.models) > 0 {
		m = w.models[random.IntN(len(w.models))]
	}
	w.now += random.Int64N(100)
	switch n := random.IntN(100); {
	case n < 15:
		w.submit(labels...)
	case n < 45 && len(m.down) > 0:
		m.obey(w.site)
	case n < 70 && len(m.up) > 0:
		m.report()
	case n < 85 && len(m.running) > 0:
		m.finish(w.site)
	case n >= 85 && n < 89 && len(w.models) < 4:
		w.add(1+random.Uint32N(3), labels)
	case n == 89:
		w.models = slices.DeleteFunc(w.models, func(other *model) bool { return other == m })
		for w.Leave(w.tx, w.now, m.id); len(m.up) > 0; { // its last reports come late
			m.report()
		}
	case n == 90 && random.IntN(3) == 0:
		w.models = nil
		w.restart()
	case n > 90 && n < 94 && len(w.ids) > 0:
		if err := w.Cancel(w.tx, w.now, owner, w.ids[random.IntN(len(w.ids))]); err != nil {
			w.t.Fatal(err)
		}
	case n == 94 && m.offer != nil:
		m.offer = &proto.WorkerOffer{Slots: 1 + random.Uint32N(3), Labels: m.offer.Labels, Draining: random.IntN(3) == 0}
		offer := m.offer
		m.up = append(m.up, func() {
			if slices.Contains(w.models, m) {
				w.Offer(m.id, "", offer)
			}
		})
		m.fill(w.site)
	case n == 95 && len(w.ids) > 0:
		if err := w.SetUrgency(w.tx, w.now, owner, w.ids[random.IntN(len(w.ids))], random.Uint32N(101)); err != nil && !errors.Is(err, fault.Conflict) {
			w.t.Fatal(err)
		}
	case n > 96:
		w.settle()
	}
	w.flush()
}

func TestEveryAgentEndsOnceAndNoneWaitsBesideAFreeSlot(t *testing.T) {
	recalls := 0
	for seed := range uint64(100) {
		t.Run("", func(t *testing.T) { // a subtest's number is its seed
			w, random := &world{site: newSite(t), outcomes: map[string]*proto.AgentOutcome{}}, rand.New(rand.NewPCG(seed, 0))
			for range 400 {
				w.step(random)
			}
			w.add(1, []string{"a", "b"})
			for w.settle(); len(w.agents) > 0; w.settle() {
				w.models[slices.IndexFunc(w.models, func(m *model) bool { return len(m.running) > 0 })].finish(w.site)
			}
			for _, id := range w.ids {
				if w.outcomes[id] == nil || !proto.Equal(w.outcomes[id], w.news(id, 0).Outcome) {
					t.Fatalf("%s did not end exactly once", id)
				}
			}
			for Sweep(w.tx, w.now+2*int64(agent.Retention)) {
			}
			if w.tx.Len() != 3 {
				t.Fatalf("%d keys are left; want only the cursor and two totals", w.tx.Len())
			}
			recalls += w.recalls
		})
	}
	if recalls == 0 {
		t.Fatal("no seed had a recall")
	}
}
