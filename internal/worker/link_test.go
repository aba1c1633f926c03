package worker

import (
	"context"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/blob"
	"github.com/baton/baton/internal/identity"
	"github.com/baton/baton/internal/proto"
	"github.com/baton/baton/internal/sandbox"
	"github.com/baton/baton/internal/sandbox/tiny"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/wire"
)

func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] == "child" {
		_ = sandbox.Serve(os.Stdin, os.Stdout)
		return
	}
	m.Run()
}

// mockDock is the other end of a one-slot worker's link.
type mockDock struct {
	*wire.Conn
	t       *testing.T
	modules map[string][]byte
	gets    int
}

func newMockDock(t *testing.T) *mockDock {
	dir, err := store.OpenDir(t.TempDir(), "worker")
	if err != nil {
		t.Fatal(err)
	}
	self, err := sandbox.Self()
	if err != nil {
		t.Fatal(err)
	}
	config := Config{Offer: &proto.WorkerOffer{Slots: 1}, Sandbox: []string{self, "child"}, Log: slog.New(slog.DiscardHandler)}
	links, stopped := make(chan *wire.Conn, 1), make(chan error)
	go func() {
		stopped <- ServeInside(t.Context(), config, dir, nil, func(_ context.Context, conn *wire.Conn) { links <- conn })
	}()
	d := &mockDock{Conn: <-links, t: t, modules: map[string][]byte{}}
	t.Cleanup(func() {
		if err := <-stopped; err != nil {
			t.Error(err)
		}
		d.Close()
		_ = dir.Close()
	})
	return d
}

func (d *mockDock) assign(n byte, urgency uint32, module []byte, alter func(*proto.Signed)) *proto.AgentAttempt {
	creds, name := &identity.Creds{Name: "ann", Seed: make([]byte, 32)}, blob.Name(module)
	attempt := &proto.AgentAttempt{Id: agent.NewID(append(make([]byte, agent.IDBytes-1), n), "lab"), Number: 1}
	signed, _ := creds.Seal(identity.ForAgent, &proto.AgentPlan{
		Id: attempt.Id, Urgency: urgency, Input: blob.Pack(nil), Steps: []*proto.AgentStep{{Module: name, Memory: 1 << 20}},
	})
	if d.modules[string(name.Hash)] = module; alter != nil {
		alter(signed)
	}
	body := &proto.AgentBody{Plan: signed, OwnerKey: identity.Public(creds.Key()), Number: uint64(n)}
	d.Send((&proto.AgentFrame{Body: &proto.AgentFrame_Assign_{Assign: &proto.AgentFrame_Assign{Attempt: attempt, Body: body}}}).Frame())
	return attempt
}

// next answers calls until the worker reports something else.
func (d *mockDock) next() *proto.AgentFrame {
	for {
		f, err := d.Receive()
		if err != nil {
			d.t.Fatal(err)
		}
		if f.Id == 0 {
			return f.GetAgent()
		}
		if f.GetBlob() != nil {
			d.gets++
		}
		data := d.modules[string(f.GetBlob().GetGet().GetBlob().GetHash())]
		d.Reply(f, (&proto.BlobFrame{Body: &proto.BlobFrame_Data{Data: data}}).Frame(), nil)
	}
}

func TestWorkerRefusesWhatTheOwnerDidNotSign(t *testing.T) {
	d := newMockDock(t)
	d.assign(1, 0, tiny.Print("a"), func(s *proto.Signed) { s.Signature[0]++ })
	if f := d.next(); !strings.Contains(f.GetFinished().GetOutcome().GetError().GetMessage(), "signature") {
		t.Fatalf("a forged plan gave %v", f)
	}
	d.assign(2, 0, tiny.Print("a"), nil)
	d.modules[string(blob.Name(tiny.Print("a")).Hash)] = tiny.Print("b")
	d.next()
	if f := d.next(); !strings.Contains(f.GetFinished().GetOutcome().GetError().GetMessage(), "does not have that hash") {
		t.Fatalf("other code gave %v", f)
	}
}

func TestWorkerQueuesByPriorityAndGivesBackOnlyWhatWaits(t *testing.T) {
	d, module := newMockDock(t), tiny.Print("a")
	spinner := d.assign(1, 0, tiny.Spin(), nil)
	low, high, recalled := d.assign(2, 10, module, nil), d.assign(3, 90, module, nil), d.assign(4, 99, module, nil)
	for _, attempt := range []*proto.AgentAttempt{spinner, recalled} {
		d.Send((&proto.AgentFrame{Body: &proto.AgentFrame_Recall{Recall: attempt}}).Frame())
	}
	if started, returned := d.next(), d.next(); !proto.Equal(started.GetStarted(), spinner) || !proto.Equal(returned.GetReturned(), recalled) {
		t.Fatalf("got %v and %v", started, returned)
	}
	d.Send((&proto.AgentFrame{Body: &proto.AgentFrame_Stop{Stop: spinner}}).Frame())
	for _, want := range []*proto.AgentAttempt{high, low} {
		gets, started, finished := d.gets, d.next(), d.next().GetFinished()
		if !proto.Equal(started.GetStarted(), want) || string(finished.GetOutcome().GetOutput().GetData()) != "a" {
			t.Fatalf("got %v and %v, want %v", started, finished, want)
		}
		if want == low && d.gets != gets {
			t.Fatal("the module was fetched twice")
		}
	}
}
