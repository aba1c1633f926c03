package hubside

import (
	"strings"
	"testing"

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
