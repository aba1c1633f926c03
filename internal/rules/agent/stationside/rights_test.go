package stationside

import (
	"crypto/sha256"
	"errors"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

// withdrawals are the ways in which runner can lose the right to run its plans.
var withdrawals = map[string]*proto.Identity{
	"revoked":        {Name: owner.Name, Rights: runner.Rights, Revoked: true, Revision: 2},
	"denied":         {Name: owner.Name, Revision: 2},
	"enrolled again": {Name: owner.Name, Rights: runner.Rights, Key: []byte("new"), Revision: 2},
}

func asItIs(*proto.AgentPlan) {}

func (s *site) hearOf(id *proto.Identity) {
	s.Receive(s.tx, s.now, &proto.AgentMail{Identities: []*proto.Endorsement{endorse(id)}})
}

// withOneSlot returns a site that has a worker, and has heard of runner.
func withOneSlot(t *testing.T) *site {
	s := newSite(t)
	s.hearOf(runner)
	s.Offer(1, "", &proto.WorkerOffer{Slots: 1})
	return s
}

// begin has the worker start the first of the attempts that it has just been given.
func (s *site) begin() *proto.AgentAttempt {
	attempt := s.assigned()[0]
	s.Started(s.tx, s.now, 1, attempt)
	return attempt
}

// wantBarred checks that nothing starts, even after any pause, and that the agent has failed for want of a right.
func (s *site) wantBarred(id string) {
	s.t.Helper()
	s.now += int64(time.Minute)
	if attempts := s.assigned(); len(attempts) > 0 {
		s.t.Errorf("the worker was given %v", attempts)
	}
	outcome := LoadLeg(s.tx, id).Outcome
	if outcome.GetState() != proto.AgentState_AGENT_STATE_FAILED || !errors.Is(fault.Decode(outcome.Error), fault.Denied) {
		s.t.Errorf("the outcome is %v", outcome)
	}
}

func TestNothingStartsOnceItsOwnerMayNotRunIt(t *testing.T) {
	withRetries := func(plan *proto.AgentPlan) { plan.Steps[0].Retries = 3 }
	// Each case calls withdraw at some point, and returns the agent that must then fail.
	cases := map[string]func(s *site, withdraw func()) string{
		"queued at a worker": func(s *site, withdraw func()) string {
			id := s.start(asItIs)
			s.assigned()
			withdraw()
			if orders := s.Flush().Orders; len(orders) != 1 || orders[0].Verb != Stop {
				s.t.Errorf("the orders are %v", orders)
			}
			return id
		},
		"pausing before a retry": func(s *site, withdraw func()) string {
			id := s.start(withRetries)
			s.Finished(s.tx, s.now, 1, failed(s.begin()))
			withdraw()
			return id
		},
		"failing afterwards": func(s *site, withdraw func()) string {
			id := s.start(withRetries)
			attempt := s.begin()
			withdraw()
			s.Finished(s.tx, s.now, 1, failed(attempt))
			return id
		},
		"cut short afterwards": func(s *site, withdraw func()) string {
			id := s.start(asItIs)
			s.begin()
			withdraw()
			s.restart()
			return id
		},
		"a later step": func(s *site, withdraw func()) string {
			id := s.start(func(plan *proto.AgentPlan) { plan.Steps = append(plan.Steps, plan.Steps[0]) })
			attempt := s.begin()
			withdraw()
			s.Finished(s.tx, s.now, 1, done(attempt, nil))
			return id
		},
		"clones and their merge": func(s *site, withdraw func()) string {
			id := s.start(func(plan *proto.AgentPlan) {
				plan.Dispatch = proto.AgentDispatch_AGENT_DISPATCH_CLONE
				plan.Steps = append(plan.Steps, plan.Steps[0], plan.Steps[0])
			})
			attempt := s.begin()
			withdraw()
			s.Finished(s.tx, s.now, 1, done(attempt, nil))
			return id
		},
		"after another": func(s *site, withdraw func()) string {
			id := s.start(func(plan *proto.AgentPlan) { plan.After = []string{newPlan(9).Id} })
			withdraw()
			return id
		},
	}
	for how, changed := range withdrawals {
		for name, run := range cases {
			t.Run(how+", "+name, func(t *testing.T) {
				s := withOneSlot(t)
				s.wantBarred(run(s, func() { s.hearOf(changed) }))
			})
		}
	}
}

func TestWhatAnOlderReleaseLeftQueuedIsBarredToo(t *testing.T) {
	s := withOneSlot(t)
	id := s.start(asItIs)
	kv.Save(s.tx, endorsements.Text(owner.Name), endorse(withdrawals["revoked"]))
	s.restart()
	s.Offer(1, "", &proto.WorkerOffer{Slots: 1})
	s.wantBarred(id)
}

func TestABarredBatchKeepsWhatRanAndCanBeRetried(t *testing.T) {
	s := withOneSlot(t)
	id := s.start(s.ofLines(10, 2))
	running := s.begin()
	s.hearOf(withdrawals["denied"])
	if attempts := s.assigned(); len(attempts) > 0 || s.show(id).State.Final() {
		t.Fatalf("while a member runs, the worker got %v and the batch is %v", attempts, s.show(id))
	}
	s.Finished(s.tx, s.now, 1, done(running, nil))
	s.wantBarred(id)
	if tally := s.show(id).Tally; tally.Done != 1 || tally.Failures() != 9 {
		t.Fatalf("the tally is %v", tally)
	}

	s.hearOf(&proto.Identity{Name: owner.Name, Rights: runner.Rights, Revision: 3})
	if count, err := s.Retry(s.tx, s.now, runner, &proto.AgentAsk_Retry{Id: id}); count != 9 || err != nil {
		t.Fatal(count, err)
	}
	for attempts := s.assigned(); len(attempts) > 0; attempts = s.assigned() {
		for _, attempt := range attempts {
			s.Finished(s.tx, s.now, 1, done(attempt, nil))
		}
	}
	if status := s.show(id); status.State != proto.AgentState_AGENT_STATE_DONE || status.Tally.Done != 10 {
		t.Errorf("the batch is %v", status)
	}
}

func TestAcceptedWorkOutlivesChangesThatLeaveItsRights(t *testing.T) {
	for how, changed := range map[string]*proto.Identity{
		"other rights": {Name: owner.Name, Rights: []string{"agent:*"}, Revision: 2},
		"suspended":    {Name: owner.Name, Rights: runner.Rights, Revoked: true, Suspended: true, Revision: 2},
		"another user": {Name: "bob", Revoked: true, Revision: 2},
	} {
		s := withOneSlot(t)
		id := s.start(asItIs)
		s.hearOf(changed)
		if outcome := LoadLeg(s.tx, id).Outcome; outcome != nil {
			t.Errorf("%s: the outcome is %v", how, outcome)
		}
	}
}

func TestAcceptedWorkOutlivesItsKeysExpiryButNotItsRevocation(t *testing.T) {
	const lifetime = int64(time.Hour)
	public := []byte("a bearer key")
	hash := sha256.Sum256(public)
	withKey := proto.Clone(runner)
	withKey.BearerKeys = []*proto.BearerKey{{Hash: hash[:], Lifetime: lifetime}}
	for _, c := range []struct {
		name   string
		now    int64
		rights []string
		barred bool
	}{
		{"revoked", lifetime - 1, runner.Rights, true},
		{"expired and dropped", lifetime, runner.Rights, false},
		{"expired, and its identity denied", lifetime, nil, true},
	} {
		s := newSite(t)
		s.hearOf(withKey)
		s.upload(module)
		plan := newPlan(0)
		payload, _ := proto.Marshal(plan)
		body := &proto.AgentBody{Plan: &proto.Signed{Signer: owner.Name, Payload: payload, Bearer: public}, Owner: endorse(withKey)}
		if _, err := s.Submit(s.tx, s.now, body, plan); err != nil {
			t.Fatal(err)
		}
		s.now = c.now
		s.hearOf(&proto.Identity{Name: owner.Name, Rights: c.rights, Revision: 2})
		if outcome := LoadLeg(s.tx, plan.Id).Outcome; (outcome != nil) != c.barred {
			t.Errorf("%s: the outcome is %q", c.name, agent.Explain(outcome))
		}
	}
}
