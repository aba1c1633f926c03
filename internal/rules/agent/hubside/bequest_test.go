package hubside

import (
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/stationside"
	"github.com/baton/baton/internal/rules/identity"
)

// busy takes one random step of a site's ordinary work.
func (w *world) busy(s *site) {
	w.now += int64(10 * time.Millisecond)
	switch n := w.random.IntN(10); {
	case n < 3:
		w.work(s)
	case n < 7:
		w.send(s, n < 6)
	default:
		w.collect(s)
	}
	w.check()
}

// remove has a site hand over to an heir while all go on working, with a restart now and then, and revokes it.
func (w *world) remove(leaving, heir *site) {
	for !leaving.HandOver(leaving.disk, w.now, heir.name) {
		w.check()
		if leaving.CheckOpen() != nil && w.random.IntN(10) == 0 {
			w.restart(leaving)
		}
		for range 3 {
			w.busy(w.sites[w.random.IntN(len(w.sites))])
		}
		w.now += int64(time.Second)
	}
	identity.Change(w.hubs, &proto.Identity{Name: leaving.name, Role: proto.Role_ROLE_STATION, Revoked: true})
	if err := Apply(w.hubs, w.now, &proto.AgentCommand{Site: leaving.name, Abandon: true}, new(Changes)); err != nil {
		w.t.Fatal(err)
	}
}

func TestAnHeirFinishesTheAgentsOfASiteThatLeaves(t *testing.T) {
	inherited := 0
	for seed := range uint64(60) {
		t.Run("", func(t *testing.T) { // a subtest's number is its seed
			w := newWorld(t, seed)
			a, b := w.site("a"), w.site("b")
			pick := func() string { return []string{"", "b", "c"}[w.random.IntN(3)] }
			for range 8 {
				w.submit(a, proto.AgentDispatch(w.random.IntN(3)), pick(), pick(), pick())
				for range 15 {
					w.busy(w.sites[w.random.IntN(len(w.sites))])
				}
			}
			for _, plan := range w.plans {
				if w.outcomes[plan.Id] == nil {
					inherited++
				}
			}
			w.remove(a, b)
			w.settle(a)
			for _, plan := range w.plans {
				outcome := stationside.LoadLeg(b.disk, plan.Id).GetOutcome()
				if outcome.GetState() != proto.AgentState_AGENT_STATE_DONE {
					t.Fatalf("%v ended as %v", plan, outcome)
				}
				// Each step adds one site's name to the state, and one line to the log.
				state, log := w.value(b, outcome.Output), w.log(plan.Id)
				if strings.Count(state, "a")+strings.Count(state, "b")+strings.Count(state, "c") != 3 || strings.Count(log, "[") != 3 {
					t.Errorf("%v gave %q, and logged %q", plan, state, log)
				}
			}
			list, _ := b.List(b.disk, w.now, w.owner, 100)
			if len(list) != len(w.plans) {
				t.Errorf("the heir lists %d of %d agents", len(list), len(w.plans))
			}
			w.wantNothingLeft()
		})
	}
	if inherited == 0 {
		t.Error("no unfinished agent was handed over")
	}
}

func TestAgentsPassFromHeirToHeirButNoStepChangesItsSite(t *testing.T) {
	w := newWorld(t, 0)
	a, b, c := w.site("a"), w.site("b"), w.site("c")
	for _, s := range []*site{a, b} {
		s.Leave(s.disk, w.now, s.worker)
	}
	free, bound, visitor := w.submit(a, 0, ""), w.submit(a, 0, "a"), w.submit(c, 0, "a")
	w.settle()
	w.remove(a, b)
	w.remove(b, c)
	w.settle(a, b)
	if got := w.value(c, w.outcomes[free].GetOutput()); got != ">c" {
		t.Errorf("the agent that could run anywhere gave %q", got)
	}
	for _, id := range []string{bound, visitor} {
		if o := w.outcomes[id]; o.GetState() != proto.AgentState_AGENT_STATE_LOST || !strings.Contains(agent.Explain(o), "a, which was removed") {
			t.Errorf("an agent for the removed site ended as %v", o)
		}
	}
}
