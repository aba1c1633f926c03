package agent

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"strings"
	"testing"

	"github.com/baton/baton/internal/blob"
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/identity"
	"github.com/baton/baton/internal/kv"
	"github.com/baton/baton/internal/proto"
)

var (
	module = []byte("\x00asm")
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
	s.Dock = Recover(s.tx, 0, "lab")
	return s
}

func newPlan(n int, labels ...string) *proto.AgentPlan {
	return &proto.AgentPlan{
		Id: NewID(binary.BigEndian.AppendUint64(make([]byte, IDBytes-8), uint64(n)), "lab"), Input: blob.Pack(nil),
		Steps: []*proto.AgentStep{{Module: blob.Name(module), Memory: DefaultMemory, Labels: labels}},
	}
}

func (s *site) offer(plan *proto.AgentPlan) ([]*proto.Blob, error) {
	payload, _ := proto.Marshal(plan)
	return s.Submit(s.tx, s.now, &proto.Signed{Signer: owner.Name, Payload: payload}, nil, plan)
}

func (s *site) upload(data []byte) {
	err := blob.Upload(s.t.Context(), func(_ context.Context, f *proto.Frame) (*proto.Frame, error) {
		return blob.Answer("", f.GetBlob(), nil, func(c *proto.BlobCommand) (*proto.BlobProgress, error) { return blob.Apply(s.tx, s.now, c) })
	}, blob.Name(data), data)
	if err != nil {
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

func (s *site) news(id string, attempt uint32, offset int) *proto.AgentFrame_News {
	news, err := s.News(s.tx, owner, &proto.AgentFrame_Follow{Attempt: &proto.AgentAttempt{Id: id, Number: attempt}, LogOffset: uint64(offset)})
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
	if missing, err := s.offer(newPlan(0)); len(missing) != 1 || err != nil || s.tx.Len() != 0 {
		t.Fatalf("without its module: %v, %v", missing, err)
	}
	s.Arrive(1, &proto.WorkerOffer{Slots: 5})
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
	if _, err := s.offer(elsewhere); !errors.Is(err, fault.NotFound) {
		t.Fatalf("another dock's agent: %v", err)
	}
	if text := s.news(s.submit("gpu"), 1, 0).Obstacle; !strings.Contains(text, "--label gpu") {
		t.Fatalf("the obstacle is %q", text)
	}
}

func TestLateResultsAreDroppedAndLossesBounded(t *testing.T) {
	s := newSite(t)
	id := s.submit()
	for n := uint32(1); n <= MaxLosses; n++ {
		at := WorkerID(n)
		s.Arrive(at, &proto.WorkerOffer{Slots: 1})
		s.Started(s.tx, at, &proto.AgentAttempt{Id: id, Number: n})
		s.Finished(s.tx, 0, at, done(&proto.AgentAttempt{Id: id, Number: n - 1}, nil))
		s.Finished(s.tx, 0, at-1, done(&proto.AgentAttempt{Id: id, Number: n}, nil))
		if news := s.news(id, n, 0); news.Outcome != nil || news.Attempt != n {
			t.Fatalf("attempt %d: %v", n, news)
		}
		if n%2 == 0 {
			s.Leave(s.tx, 0, at)
		} else {
			s.Dock = Recover(s.tx, 0, "lab")
		}
	}
	if news := s.news(id, 1, 0); news.Outcome.GetState() != proto.AgentState_AGENT_STATE_LOST {
		t.Fatalf("got %v", news)
	}
}

func TestALogIsToldWholeAndAllExpires(t *testing.T) {
	s := newSite(t)
	attempt := &proto.AgentAttempt{Id: s.submit(), Number: 1}
	s.Arrive(1, &proto.WorkerOffer{Slots: 1})
	s.Started(s.tx, 1, attempt)
	text := bytes.Repeat([]byte("0123456789\n"), 20_000)
	for _, piece := range [][]byte{text[:10], text[10:]} {
		s.Log(s.tx, 1, &proto.AgentFrame_Log{Attempt: attempt, Data: piece})
	}
	s.upload(text)
	s.Finished(s.tx, 0, 1, done(attempt, text))

	Sweep(s.tx, int64(Retention))
	heard := bytes.Clone(text[:3])
	for news := new(proto.AgentFrame_News); news.Outcome == nil; heard = append(heard, news.Log...) {
		news = s.news(attempt.Id, 1, len(heard))
	}
	if !bytes.Equal(heard, text) || !blob.Has(s.tx, blob.Name(text)) || !blob.Has(s.tx, blob.Name(module)) {
		t.Fatalf("heard %d of %d bytes, or a blob went early", len(heard), len(text))
	}
	Sweep(s.tx, int64(Retention)+1)
	Sweep(s.tx, int64(Retention)+2)
	if s.tx.Len() != 2 || kv.Number(s.tx, kept) != 0 {
		t.Fatalf("%d keys are left; want only the two totals", s.tx.Len())
	}
}

func TestOpenRefusesBadPlans(t *testing.T) {
	creds := &identity.Creds{Name: "ann", Seed: make([]byte, 32)}
	open := func(change func(*proto.AgentPlan), pin []byte) error {
		plan := newPlan(0)
		change(plan)
		signed, _ := creds.Seal(identity.ForAgent, plan)
		_, err := Open(signed, identity.Public(creds.Key()), pin)
		return err
	}
	if err := open(func(*proto.AgentPlan) {}, nil); err != nil {
		t.Fatal(err)
	}
	if err := open(func(*proto.AgentPlan) {}, []byte("another cluster")); !errors.Is(err, fault.Denied) {
		t.Fatal(err)
	}
	for want, change := range map[string]func(*proto.AgentPlan){
		"agent's id":    func(p *proto.AgentPlan) { p.Id = "1@lab" },
		"0 steps":       func(p *proto.AgentPlan) { p.Steps = nil },
		"urgency":       func(p *proto.AgentPlan) { p.Urgency = 101 },
		"16 MiB":        func(p *proto.AgentPlan) { p.Input.Size = MaxState + 1 },
		"have the hash": func(p *proto.AgentPlan) { p.Input.Size, p.Input.Data = 1, []byte("x") },
		"64 MiB":        func(p *proto.AgentPlan) { p.Steps[0].Module.Size = MaxModule + 1 },
		"needs a hash":  func(p *proto.AgentPlan) { p.Steps[0].Module = nil },
		"negative":      func(p *proto.AgentPlan) { p.Steps[0].Timeout = -1 },
		"memory":        func(p *proto.AgentPlan) { p.Steps[0].Memory = 512 },
		"NAME=VALUE":    func(p *proto.AgentPlan) { p.Steps[0].Env = [][]byte{[]byte("=x")} },
		"zero byte":     func(p *proto.AgentPlan) { p.Steps[0].Args = [][]byte{{0}} },
		"label name":    func(p *proto.AgentPlan) { p.Steps[0].Labels = []string{""} },
	} {
		if err := open(change, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
