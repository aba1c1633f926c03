package stationside

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
)

// runner is an owner who may run modules.
var runner = &proto.Identity{Name: owner.Name, Rights: []string{"agent:wasm"}, Revision: 1}

func endorse(id *proto.Identity) *proto.Endorsement {
	encoded, _ := proto.Marshal(id)
	return &proto.Endorsement{Identity: encoded}
}

// start submits a plan that has been changed.
func (s *site) start(change func(*proto.AgentPlan)) string {
	s.t.Helper()
	s.upload(module)
	plan := newPlan(len(s.ids))
	change(plan)
	payload, _ := proto.Marshal(plan)
	body := &proto.AgentBody{Plan: &proto.Signed{Signer: owner.Name, Payload: payload}, Owner: endorse(runner)}
	if missing, err := s.Submit(s.tx, s.now, body, plan); missing != nil || err != nil {
		s.t.Fatal(missing, err)
	}
	s.ids = append(s.ids, plan.Id)
	return plan.Id
}

// ofLines makes a plan a batch, whose lines are the numbers from 1.
func (s *site) ofLines(count int, atOnce uint32) func(*proto.AgentPlan) {
	return func(plan *proto.AgentPlan) {
		var lines []string
		for n := range count {
			lines = append(lines, strconv.Itoa(n+1))
		}
		joined, _ := agent.JoinLines(lines)
		name, _ := blob.Keep(s.tx, s.now, joined)
		plan.Batch = &proto.AgentBatch{Lines: name, Count: uint32(count), AtOnce: atOnce}
		plan.Steps[0].Args = [][]byte{[]byte("<{}>")}
	}
}

// assigned advances the dock, and returns the attempts that it has given out since it was last asked.
func (s *site) assigned() (attempts []*proto.AgentAttempt) {
	s.Advance(s.tx, s.now, nil)
	for _, order := range s.Flush().Orders {
		if order.Verb == Assign {
			attempts = append(attempts, attemptOf(order))
		}
	}
	return attempts
}

func failed(attempt *proto.AgentAttempt) *proto.AgentFrame_Finished {
	return &proto.AgentFrame_Finished{Attempt: attempt, Outcome: &proto.AgentOutcome{State: proto.AgentState_AGENT_STATE_FAILED, ExitCode: 3}}
}

func (s *site) show(id string) *proto.AgentStatus {
	s.t.Helper()
	status, err := s.Show(s.tx, s.now, owner, id)
	if err != nil {
		s.t.Fatal(err)
	}
	return status
}

// lines returns those of the agents that a search finds, and "batch" for a batch.
func (s *site) lines(batch string, state proto.AgentState, limit uint32) string {
	list, _, err := s.Search(s.tx, s.now, owner, &proto.AgentAsk_Search{Limit: limit, State: &state, Batch: batch})
	if err != nil {
		s.t.Fatal(err)
	}
	var lines []string
	for _, status := range list {
		if status.Tally != nil {
			status.Line = []byte("batch")
		}
		lines = append(lines, string(status.Line))
	}
	return strings.Join(lines, " ")
}

func TestALargeBatchMakesOnlyAFewAgentsAtATime(t *testing.T) {
	s := newSite(t)
	s.Offer(1, "", &proto.WorkerOffer{Slots: 2})
	id := s.start(s.ofLines(10_000, 0))
	first := s.assigned()
	if len(first) < 3 || len(first) > 8 || s.Census().Queued != 10_000 {
		t.Fatalf("%d agents were given out, and the census is %+v", len(first), s.Census())
	}
	last := s.show(agent.MemberID(id, 10_000))
	if last.State != proto.AgentState_AGENT_STATE_QUEUED || string(last.Programs[0].Args[0]) != "<10000>" {
		t.Errorf("the last is %v", last)
	}
	s.Finished(s.tx, s.now, 1, done(first[0], nil))
	s.Finished(s.tx, s.now, 1, failed(first[1]))
	s.Started(s.tx, s.now, 1, first[2])
	for _, row := range []struct {
		batch string
		state proto.AgentState
		want  string
	}{
		{"", proto.AgentState_AGENT_STATE_FAILED, "2"},
		{"", proto.AgentState_AGENT_STATE_RUNNING, "3 batch"},
		{id, proto.AgentState_AGENT_STATE_DONE, "1"},
		{id, proto.AgentState_AGENT_STATE_QUEUED, "4 5 6 7"},
	} {
		if got := s.lines(row.batch, row.state, 4); got != row.want {
			t.Errorf("a search for %v in %q found %q; want %q", row.state, row.batch, got, row.want)
		}
	}
	if err := s.Cancel(s.tx, s.now, owner, id); err != nil {
		t.Fatal(err)
	}
	want := &proto.AgentTally{Total: 10_000, Done: 1, Failed: 1, Cancelled: 9998}
	if got := s.show(id).Tally; !proto.Equal(got, want) || len(s.assigned()) > 0 || len(s.agents) > 0 {
		t.Errorf("after a cancel it has %v", got)
	}
}

func TestABatchKeepsToItsLimitAndItsUrgencyAcrossARestart(t *testing.T) {
	s := newSite(t)
	id := s.start(s.ofLines(7, 2))
	if err := s.SetUrgency(s.tx, s.now, owner, id, 90); err != nil {
		t.Fatal(err)
	}
	var order []string
	for range 4 {
		s.restart()
		s.Offer(1, "", &proto.WorkerOffer{Slots: 5})
		round := s.assigned()
		if len(round) > 2 {
			t.Fatalf("%d are under way", len(round))
		}
		for _, attempt := range round {
			status := s.show(attempt.Id)
			order = append(order, string(status.Line)+":"+strconv.Itoa(int(status.Urgency)))
			s.Finished(s.tx, s.now, 1, done(attempt, nil))
		}
		s.assigned()
	}
	if got := strings.Join(order, " "); got != "1:90 2:90 3:90 4:90 5:90 6:90 7:90" || s.show(id).State != proto.AgentState_AGENT_STATE_DONE {
		t.Errorf("it ran %s, and is %v", got, s.show(id))
	}
}

func TestEachRetryWaitsTwiceAsLongEvenAcrossARestart(t *testing.T) {
	s := newSite(t)
	s.Offer(1, "", &proto.WorkerOffer{Slots: 1})
	id := s.start(func(plan *proto.AgentPlan) { plan.Steps[0].Retries = 11 })
	var pauses []int64
	for attempt := s.assigned()[0]; ; attempt = s.assigned()[0] {
		s.Finished(s.tx, s.now, 1, failed(attempt))
		if s.show(id).State.Final() {
			break
		}
		s.restart()
		s.Offer(1, "", &proto.WorkerOffer{Slots: 1})
		due := s.Advance(s.tx, s.now, nil)
		pauses = append(pauses, (due-s.now)/int64(time.Second))
		s.now = due - 1
		if early := s.assigned(); early != nil || !strings.HasPrefix(s.show(id).Why, "pausing for") {
			t.Fatalf("it ran early, or is %v", s.show(id))
		}
		s.now = due
	}
	if !slices.Equal(pauses, []int64{1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300}) {
		t.Errorf("it paused for %v seconds", pauses)
	}
}

func TestAnAgentWaitsForAllThatItComesAfter(t *testing.T) {
	s := newSite(t)
	a, b := newPlan(100).Id, newPlan(101).Id
	succeeded := func(output string) Ending { return Ending{Outcome: done(nil, []byte(output)).Outcome} }
	after := func(plan *proto.AgentPlan) { plan.After = []string{a, b} }
	id := s.start(after)
	s.Ended(s.tx, s.now, Wait{owner.Name, b, true}, succeeded("second"))
	s.restart()
	if waits := s.Flush().Waits; !slices.Equal(waits, []WaitChange{{Wait{owner.Name, a, true}, true}}) || s.show(id).Why != "waiting for the end of "+a {
		t.Fatalf("after a restart it waits for %v", waits)
	}
	s.Offer(1, "", &proto.WorkerOffer{Slots: 1})
	if s.assigned() != nil {
		t.Fatal("it started early")
	}
	s.Ended(s.tx, s.now, Wait{owner.Name, a, true}, succeeded("first "))
	if input := LoadLeg(s.tx, id).Input.Data; len(s.assigned()) != 1 || string(input) != "first second" {
		t.Fatalf("its input is %q", input)
	}

	for want, ending := range map[string]Ending{
		b + ", which ended as failed: it exited with code 3": {Outcome: failed(nil).Outcome},
		b + ", but it has expired":                           {Failure: fault.NotFound.Errorf("it has expired")},
		b + ", which is not ann's":                           {Owner: "bob", Outcome: succeeded("secret").Outcome},
	} {
		id := s.start(after)
		s.Ended(s.tx, s.now, Wait{owner.Name, b, true}, ending)
		if status := s.show(id); status.State != proto.AgentState_AGENT_STATE_CANCELLED || !strings.HasSuffix(status.Why, want) || len(s.waiters) > 0 {
			t.Errorf("got %v, want %q", status, want)
		}
	}
}
