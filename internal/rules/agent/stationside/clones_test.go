package stationside

import (
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

func TestAnAgentFailsWithoutACloneThatItNeeds(t *testing.T) {
	const failure = "1 of 2 clones did not succeed; north, at lab, ended as failed: it exited with code 3"
	for name, c := range map[string]struct {
		needsAll             bool
		northExit, mergeExit uint32
		state, why           string
		exit                 uint32
	}{
		"all succeed":         {needsAll: true, state: "done"},
		"one fails":           {needsAll: true, northExit: 3, state: "failed", why: failure, exit: 1},
		"the merge fails too": {needsAll: true, northExit: 3, mergeExit: 4, state: "failed", why: "it exited with code 4", exit: 4},
		"partial results":     {northExit: 3, state: "done", why: failure},
	} {
		t.Run(name, func(t *testing.T) {
			s, plan := newSite(t), newPlan(0)
			plan.Dispatch, plan.NeedsEveryClone = proto.AgentDispatch_AGENT_DISPATCH_CLONE, c.needsAll
			plan.Steps = []*proto.AgentStep{{Name: "north", Service: "sh"}, {Name: "south", Service: "sh"}, {Name: "merge", Service: "sh"}}
			_, err := s.offer(plan)
			if err != nil {
				t.Fatal(err)
			}
			finish := func(id string, exit uint32) {
				s.restart() // what became of the clones must be on the disk
				s.Offer(1, "", &proto.WorkerOffer{Slots: 2, Services: []string{"sh"}})
				f := done(&proto.AgentAttempt{Id: id, Number: 1}, []byte(id))
				if f.Outcome.ExitCode = exit; exit != 0 {
					f.Outcome.State = proto.AgentState_AGENT_STATE_FAILED
				}
				s.Finished(s.tx, 0, 1, f)
			}
			finish(agent.CloneID(plan.Id, 0), c.northExit)
			finish(agent.CloneID(plan.Id, 1), 0)
			finish(plan.Id, c.mergeExit)

			list, _ := s.List(s.tx, 0, owner, 10)
			if len(list) != 1 || agent.StateName(list[0].State) != c.state || list[0].Why != c.why || list[0].ExitCode != c.exit {
				t.Errorf("the listing is %v", list)
			}
			news := s.news(plan.Id, 0)
			if string(news.Outcome.GetOutput().GetData()) != plan.Id || strings.Contains(string(news.Log), "partial = true") != (c.exit == 1) {
				t.Errorf("got %v", news)
			}
		})
	}
}
