package hubside

import (
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/stationside"
)

func TestEveryAgentEndsAfterARestore(t *testing.T) {
	lost := 0
	for seed := range uint64(40) {
		t.Run("", func(t *testing.T) { // a subtest's number is its seed
			w := newWorld(t, seed)
			for range 200 {
				w.step()
			}
			backup := w.hubs.Clone()
			for range 150 {
				w.step()
			}
			deaf := w.sites[seed%3] // the hubs' last answers to it are lost, so it sends those moves again
			w.send(deaf, false)
			w.settle(deaf)
			w.hubs, w.now = backup, w.now+1000
			Restore(w.hubs, w.now)
			w.settle()
			for _, plan := range w.plans {
				if outcome := w.outcomes[plan.Id]; outcome == nil {
					t.Errorf("%s never ends: %v", plan.Id, stationside.LoadLeg(w.home(plan.Id).disk, plan.Id))
				} else if strings.Contains(agent.Explain(outcome), "after the backup") {
					lost++
				}
			}
			w.wantNothingLeft()
		})
	}
	if lost == 0 {
		t.Error("no agent changed sites after a backup")
	}
}

func TestARestoreEndsNoAgentThatTheBackupKnows(t *testing.T) {
	for seed := range uint64(20) {
		t.Run("", func(t *testing.T) {
			w := newWorld(t, seed)
			for range 300 {
				w.step()
			}
			Restore(w.hubs, w.now)
			for range 100 {
				w.step()
			}
			w.settle()
			for _, plan := range w.plans {
				state := w.outcomes[plan.Id].GetState()
				done := state == proto.AgentState_AGENT_STATE_DONE && strings.Count(w.log(plan.Id), "[") == len(plan.Steps)
				if !done && state != proto.AgentState_AGENT_STATE_CANCELLED {
					t.Errorf("%s ended as %v, and logged %q", plan.Id, w.outcomes[plan.Id], w.log(plan.Id))
				}
			}
		})
	}
}

func (w *world) runAgain(id string) {
	w.t.Helper()
	home := w.home(id)
	if count, err := home.Retry(home.disk, w.now, w.owner, &proto.AgentAsk_Retry{Id: id}); count != 1 || err != nil {
		w.t.Fatalf("the retry runs %d agents: %v", count, err)
	}
	delete(w.outcomes, id)
	w.mayRepeat = true
}

func (w *world) restore(backup *kv.Memory) {
	w.hubs = backup
	w.now += 1000
	Restore(w.hubs, w.now)
}

func TestARetryReplacesAVisitorThatARestoreForgot(t *testing.T) {
	w := newWorld(t, 1)
	a, b := w.site("a"), w.site("b")
	backup := w.hubs.Clone()
	id := w.submit(a, proto.AgentDispatch_AGENT_DISPATCH_ITINERARY, "b")
	w.send(a, true)
	w.collect(b)
	w.restore(backup)
	w.settle(b) // so the agent is lost to its home, and still at b
	w.runAgain(id)
	w.send(a, true)
	w.collect(b)
	w.settle()
	if got := w.outcomes[id]; got.GetState() != proto.AgentState_AGENT_STATE_DONE {
		t.Errorf("the retry ends as %v", got)
	}
	w.wantNothingLeft()
}

func TestARetryUsesNoHopAgainAfterARestore(t *testing.T) {
	w := newWorld(t, 1)
	a, b := w.site("a"), w.site("b")
	id := w.submit(a, proto.AgentDispatch_AGENT_DISPATCH_ITINERARY, "b")
	w.send(a, true)
	backup := w.hubs.Clone()
	w.failing = func(string) bool { return true }
	w.settle()
	w.failing = nil
	w.restore(backup)
	w.runAgain(id)
	// Before the retry's move is sent, word comes that the first run is not where the backup has it.
	w.settle(a)
	w.collect(a)
	w.collect(b)
	w.settle()
	w.runAgain(id)
	w.settle()
	if got := w.outcomes[id]; got.GetState() != proto.AgentState_AGENT_STATE_DONE {
		t.Errorf("the second retry ends as %v", got)
	}
}
