package stationside

import (
	"fmt"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

// shortfall says how many of an agent's clones did not succeed, and why the first did not. It is empty if all did.
func shortfall(r kv.Reader, leg *proto.AgentLeg) string {
	var failed []*proto.AgentLeg
	for _, id := range cloneIDs(leg) {
		if clone := LoadLeg(r, id); clone != nil && clone.State != proto.AgentState_AGENT_STATE_DONE {
			failed = append(failed, clone)
		}
	}
	if len(failed) == 0 {
		return ""
	}
	first := failed[0]
	return fmt.Sprintf("%d of %d clones did not succeed; %s, at %s, ended as %s: %s",
		len(failed), leg.Home.Clones, first.StepName, first.Site, agent.StateName(first.State), agent.Explain(first.Outcome))
}

// requireClones fails an agent at its home if its merge succeeded without a clone that it needs. What the merge made is kept.
func (t *trip) requireClones(tx kv.Txn) {
	if !t.plan.GetNeedsEveryClone() || t.Outcome.State != proto.AgentState_AGENT_STATE_DONE {
		return
	}
	why := shortfall(tx, t.AgentLeg)
	if why == "" {
		return
	}
	t.Outcome.State = proto.AgentState_AGENT_STATE_FAILED
	t.Outcome.ExitCode = 1 // which `baton run` exits with, so the merge's own 0 must not stand
	t.Outcome.Error = fault.Encode(fault.Failed.Errorf("%s", why))
	t.note(tx, "the agent fails, since a clone did not succeed; to accept partial results, put partial = true in its [merge]")
}

// cloneResults returns the input of an agent's merge.
func cloneResults(r kv.Reader, leg *proto.AgentLeg) (results []*proto.AgentLeg_Result) {
	for _, id := range cloneIDs(leg) {
		clone := LoadLeg(r, id)
		results = append(results, &proto.AgentLeg_Result{Site: clone.GetSite(), Outcome: clone.GetOutcome()})
	}
	return results
}
