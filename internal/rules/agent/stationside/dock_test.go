package stationside

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/rules/identity"
)

var (
	module = append([]byte("\x00asm"), make([]byte, blob.InlineSize)...)
	owner  = &proto.Identity{Name: "ann"}
)

// site is a dock with a disk in memory.
type site struct {
	*Dock
	t   *testing.T
	tx  *kv.Memory
	now int64
	ids []string
}

func newSite(t *testing.T) *site {
	s := &site{t: t, tx: new(kv.Memory)}
	s.restart()
	return s
}

func (s *site) restart() { s.Dock = Recover(s.tx, s.now, "lab", nil, 1) }

func newPlan(n int, labels ...string) *proto.AgentPlan {
	return &proto.AgentPlan{
		Id: agent.NewID(binary.BigEndian.AppendUint64(make([]byte, agent.IDBytes-8), uint64(n)), "lab"), Name: "test", Input: blob.Pack(nil),
		Steps: []*proto.AgentStep{{Name: "test", Module: blob.Name(module), Memory: agent.DefaultMemory, Labels: labels}},
	}
}

func (s *site) offer(plan *proto.AgentPlan) ([]*proto.Blob, error) {
	payload, _ := proto.Marshal(plan)
	return s.Submit(s.tx, s.now, &proto.AgentBody{Plan: &proto.Signed{Signer: owner.Name, Payload: payload}}, plan)
}

func (s *site) upload(data []byte) {
	if _, err := blob.Keep(s.tx, s.now, data); err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) submit(labels ...string) string {
	s.upload(module)
	plan := newPlan(len(s.ids), labels...)
	if missing, err := s.offer(plan); missing != nil || err != nil {
		s.t.Fatal(missing, err)
	}
	s.ids = append(s.ids, plan.Id)
	return plan.Id
}

func (s *site) news(id string, offset int) *proto.AgentAnswer_News {
	news, err := s.News(s.tx, owner, &proto.AgentAsk_Follow{Id: id, LogOffset: uint64(offset)})
	if err != nil {
		s.t.Fatal(err)
	}
	return news
}

func done(attempt *proto.AgentAttempt, output []byte) *proto.AgentFrame_Finished {
	return &proto.AgentFrame_Finished{Attempt: attempt, Outcome: &proto.AgentOutcome{State: proto.AgentState_AGENT_STATE_DONE, Output: blob.Pack(output)}}
}

func TestASubmissionNeedsItsModuleAndCountsOnce(t *testing.T) {
	s := newSite(t)
	if missing, err := s.offer(newPlan(0)); len(missing) != 1 || err != nil || s.tx.Len() != 1 {
		t.Fatalf("without its module: %v, %v", missing, err)
	}
	s.Offer(1, "", &proto.WorkerOffer{Slots: 5})
	id := s.submit()
	if _, err := s.offer(newPlan(0)); err != nil || len(s.Flush().Orders) != 1 {
		t.Fatalf("a repeat was not the same agent: %v", err)
	}
	if _, err := s.offer(newPlan(0, "gpu")); !errors.Is(err, fault.Exists) {
		t.Fatalf("another plan with that id: %v", err)
	}
	if err := s.Cancel(s.tx, 0, &proto.Identity{Name: "bob"}, id); !errors.Is(err, fault.Denied) {
		t.Fatalf("another user's cancel: %v", err)
	}
	elsewhere := newPlan(1)
	elsewhere.Id += "2"
	if _, err := s.offer(elsewhere); !errors.Is(err, fault.Invalid) {
		t.Fatalf("another dock's agent: %v", err)
	}
	if text := s.news(s.submit("gpu"), 0).Obstacle; !strings.Contains(text, "--label gpu") {
		t.Fatalf("the obstacle is %q", text)
	}
}

func TestLateResultsAreDroppedAndLossesBounded(t *testing.T) {
	s := newSite(t)
	id := s.submit()
	for n := uint32(1); n <= agent.MaxLosses; n++ {
		at := WorkerID(n)
		s.Offer(at, "", &proto.WorkerOffer{Slots: 1})
		s.Started(s.tx, 0, at, &proto.AgentAttempt{Id: id, Number: n})
		s.Finished(s.tx, 0, at, done(&proto.AgentAttempt{Id: id, Number: n - 1}, nil))
		s.Finished(s.tx, 0, at-1, done(&proto.AgentAttempt{Id: id, Number: n}, nil))
		if news := s.news(id, 0); news.Outcome != nil || news.Attempts != n {
			t.Fatalf("attempt %d: %v", n, news)
		}
		if n%2 == 0 {
			s.Leave(s.tx, 0, at)
		} else {
			s.restart()
		}
	}
	if news := s.news(id, 0); news.Outcome.GetState() != proto.AgentState_AGENT_STATE_LOST {
		t.Fatalf("got %v", news)
	}
}

func TestReportsOfACancelledAttemptDoNotCountForItsRetry(t *testing.T) {
	s := newSite(t)
	s.Offer(1, "", &proto.WorkerOffer{Slots: 1})
	id := s.start(func(*proto.AgentPlan) {})
	old := s.assigned()[0]
	if err := s.Cancel(s.tx, s.now, runner, id); err != nil {
		t.Fatal(err)
	}
	if _, err := s.Retry(s.tx, s.now, runner, &proto.AgentAsk_Retry{Id: id}); err != nil {
		t.Fatal(err)
	}
	again := s.assigned()[0]
	s.Started(s.tx, s.now, 1, old)
	s.Finished(s.tx, s.now, 1, done(old, nil))
	if news := s.news(id, 0); news.Outcome != nil {
		t.Fatalf("the worker has yet to run the retry, and it is %v", news)
	}
	s.Started(s.tx, s.now, 1, again)
	s.Finished(s.tx, s.now, 1, done(again, nil))
	if news := s.news(id, 0); news.Outcome.GetState() != proto.AgentState_AGENT_STATE_DONE || news.Attempts != 1 {
		t.Fatalf("got %v", news)
	}
}

func TestALogIsToldWholeAndAllExpires(t *testing.T) {
	s := newSite(t)
	attempt := &proto.AgentAttempt{Id: s.submit(), Number: 1}
	s.Offer(1, "", &proto.WorkerOffer{Slots: 1})
	s.Started(s.tx, 0, 1, attempt)
	text := bytes.Repeat([]byte("0123456789\n"), 20_000)
	for _, piece := range [][]byte{text[:10], text[10:]} {
		s.Log(s.tx, 1, &proto.AgentFrame_Log{Attempt: attempt, Data: piece})
	}
	s.upload(text)
	s.Finished(s.tx, 0, 1, done(attempt, text))

	Sweep(s.tx, int64(agent.Retention))
	heard := bytes.Clone(text[:3])
	for news := new(proto.AgentAnswer_News); news.Outcome == nil; heard = append(heard, news.Log...) {
		news = s.news(attempt.Id, len(heard))
	}
	if !bytes.Equal(heard, text) || !blob.Has(s.tx, blob.Name(text)) || !blob.Has(s.tx, blob.Name(module)) {
		t.Fatalf("heard %d of %d bytes, or a blob went early", len(heard), len(text))
	}
	Sweep(s.tx, int64(agent.Retention)+1)
	Sweep(s.tx, int64(agent.Retention)+2)
	if s.tx.Len() != 3 || kv.Number(s.tx, kept) != 0 {
		t.Fatalf("%d keys are left; want only the cursor and two totals", s.tx.Len())
	}
}

func TestOpenRefusesBadPlans(t *testing.T) {
	authority, _ := identity.NewAuthority(time.Now())
	creds := &identity.Creds{Name: "ann", Seed: make([]byte, 32), Pin: identity.Pin(authority)}
	endorsement, _ := agent.Endorse(authority, &proto.Identity{Name: "ann", Key: identity.Public(creds.Key()), Rights: []string{"agent:wasm", "lock:a"}})
	open := func(change func(*proto.AgentPlan), pin []byte) error {
		plan := newPlan(0)
		change(plan)
		signed, _ := creds.Seal(identity.ForAgent, plan)
		_, err := agent.Open(&proto.AgentBody{Plan: signed, Owner: endorsement}, pin)
		return err
	}
	if err := open(func(*proto.AgentPlan) {}, creds.Pin); err != nil {
		t.Fatal(err)
	}
	if err := open(func(*proto.AgentPlan) {}, []byte("another cluster")); !errors.Is(err, fault.Denied) {
		t.Fatal(err)
	}
	for want, change := range map[string]func(*proto.AgentPlan){
		"agent's id":    func(p *proto.AgentPlan) { p.Id = "1@lab" },
		"0 steps":       func(p *proto.AgentPlan) { p.Steps = nil },
		"urgency":       func(p *proto.AgentPlan) { p.Urgency = 101 },
		"16 MiB":        func(p *proto.AgentPlan) { p.Input.Size = agent.MaxState + 1 },
		"have the hash": func(p *proto.AgentPlan) { p.Input.Size, p.Input.Data = 1, []byte("x") },
		"64 MiB":        func(p *proto.AgentPlan) { p.Steps[0].Module.Size = agent.MaxModule + 1 },
		"give one of":   func(p *proto.AgentPlan) { p.Steps[0].Module = nil },
		"negative":      func(p *proto.AgentPlan) { p.Steps[0].Timeout = -1 },
		"memory":        func(p *proto.AgentPlan) { p.Steps[0].Memory = 512 },
		"NAME=VALUE":    func(p *proto.AgentPlan) { p.Steps[0].Env = [][]byte{[]byte("=x")} },
		"zero byte":     func(p *proto.AgentPlan) { p.Steps[0].Args = [][]byte{{0}} },
		"agent:scan":    func(p *proto.AgentPlan) { p.Steps[0].Module, p.Steps[0].Service = nil, "scan" },
		"lock:b":        func(p *proto.AgentPlan) { p.Steps[0].Locks = []string{"a", "b"} },
		"/out is taken": func(p *proto.AgentPlan) { p.Steps[0].Dirs = []string{"logs:/x/../out/"} },
		"BATON_":        func(p *proto.AgentPlan) { p.Steps[0].Env = [][]byte{[]byte("BATON_FENCE=9")} },
		"two steps":     func(p *proto.AgentPlan) { p.Steps = append(p.Steps, p.Steps[0]) },
		"label name":    func(p *proto.AgentPlan) { p.Steps[0].Labels = []string{""} },
	} {
		if err := open(change, creds.Pin); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEqualAgentsKeepTheirOrderAcrossARestartAndAClockStep(t *testing.T) {
	s := newSite(t)
	s.upload(module)
	var want []string
	for n := 30; n > 0; n-- { // so that ids and times both run against the order of arrival
		if s.now = int64(n); n%10 == 0 {
			s.restart()
		}
		plan := newPlan(n)
		if _, err := s.offer(plan); err != nil {
			t.Fatal(err)
		}
		want = append(want, plan.Id)
	}
	s.restart()
	s.Offer(1, "", &proto.WorkerOffer{Slots: 1, Ageing: 1})
	for i, order := range s.Flush().Orders {
		if status, _ := s.Show(s.tx, s.now, owner, want[i]); order.ID != want[i] || status.Position != uint32(i+1) {
			t.Fatalf("number %d is %s; want %v", i, order.ID, status)
		}
	}
}

func TestTheFasterWorkerGetsMoreAndEstimatesFollowSpeed(t *testing.T) {
	s := newSite(t)
	for _, at := range []WorkerID{1, 2} { // they take 1 s and 4 s for each declared second
		s.Offer(at, "", &proto.WorkerOffer{Slots: 1, Labels: []string{fmt.Sprint(at)}})
		finished := done(&proto.AgentAttempt{Id: s.submit(fmt.Sprint(at)), Number: 1}, nil)
		finished.Took = int64(at*at) * int64(time.Second)
		s.Finished(s.tx, 0, at, finished)
	}
	s.Flush()
	for range 50 {
		s.submit()
	}
	counts := map[WorkerID]int{}
	for _, order := range s.Flush().Orders {
		counts[order.Worker]++
	}
	list, more := s.List(s.tx, 0, owner, 50)
	if last := time.Duration(list[49].Start); counts[1] != 40 || counts[2] != 10 || !more || last != 39*time.Second {
		t.Fatalf("the workers got %v, and the last starts after %v; want 40, 10 and 39s", counts, last)
	}
	if list, _ := s.List(s.tx, 0, &proto.Identity{Name: "bob"}, 50); len(list) != 0 {
		t.Fatalf("another user sees %v", list)
	}
}
