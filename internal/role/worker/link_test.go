package worker

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/run/sandbox"
	"github.com/baton/baton/internal/run/sandbox/tiny"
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
	t         *testing.T
	modules   map[string][]byte
	gets      int
	authority *proto.Authority
}

func newMockDock(t *testing.T, changes ...func(*Config)) *mockDock {
	dir, err := store.OpenDir(t.TempDir(), "worker")
	if err != nil {
		t.Fatal(err)
	}
	self, err := sandbox.Self()
	if err != nil {
		t.Fatal(err)
	}
	config := Config{Name: "bench", Offer: &proto.WorkerOffer{Slots: 1, MinSlots: 1, MaxSlots: 1}, Sandbox: []string{self, "child"}, Log: slog.New(slog.DiscardHandler)}
	for _, change := range changes {
		change(&config)
	}
	authority, err := identity.NewAuthority(time.Now())
	if err != nil {
		t.Fatal(err)
	}
	links, stopped := make(chan *wire.Conn, 1), make(chan error)
	go func() {
		stopped <- ServeInside(t.Context(), config, dir, identity.Pin(authority), func(_ context.Context, conn *wire.Conn) { links <- conn })
	}()
	d := &mockDock{Conn: <-links, t: t, authority: authority, modules: map[string][]byte{}}
	t.Cleanup(func() {
		if err := <-stopped; err != nil {
			t.Error(err)
		}
		d.Close()
		_ = dir.Close()
	})
	return d
}

// enrol makes a key for ann, and has an authority vouch for it.
func (d *mockDock) enrol(by *proto.Authority, role proto.Role, rights ...string) (*identity.Creds, *proto.Endorsement) {
	creds := &identity.Creds{Name: "ann", Seed: make([]byte, 32), Pin: identity.Pin(d.authority)}
	e, err := agent.Endorse(by, &proto.Identity{Name: creds.Name, Role: role, Key: identity.Public(creds.Key()), Rights: rights})
	if err != nil {
		d.t.Fatal(err)
	}
	return creds, e
}

func (d *mockDock) assign(n byte, urgency uint32, module []byte, alter func(*proto.AgentFrame_Assign)) *proto.AgentAttempt {
	creds, owner := d.enrol(d.authority, proto.Role_ROLE_USER, "agent:wasm")
	name := blob.Name(module)
	attempt := &proto.AgentAttempt{Id: agent.NewID(append(make([]byte, agent.IDBytes-1), n), "lab"), Number: 1}
	signed, _ := creds.Seal(identity.ForAgent, &proto.AgentPlan{
		Id: attempt.Id, Name: "test", Input: blob.Pack(nil), Steps: []*proto.AgentStep{{Name: "test", Module: name, Memory: 1 << 20}},
	})
	assign := &proto.AgentFrame_Assign{
		Attempt: attempt, Body: &proto.AgentBody{Plan: signed, Owner: owner},
		Leg: &proto.AgentLeg{Id: attempt.Id, Owner: creds.Name, Urgency: urgency, Arrived: int64(n), Input: blob.Pack(nil)},
	}
	if d.modules[string(name.Hash)] = module; alter != nil {
		alter(assign)
	}
	d.Send((&proto.AgentFrame{Body: &proto.AgentFrame_Assign_{Assign: assign}}).Frame())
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
	other, _ := identity.NewAuthority(time.Now())
	for want, alter := range map[string]func(*proto.AgentFrame_Assign){
		"signature is not that of": func(a *proto.AgentFrame_Assign) { a.Body.Plan.Signature[0]++ },
		"does not vouch":           func(a *proto.AgentFrame_Assign) { _, a.Body.Owner = d.enrol(other, proto.Role_ROLE_ADMIN) },
		"vouch for the key": func(a *proto.AgentFrame_Assign) {
			_, admin := d.enrol(d.authority, proto.Role_ROLE_ADMIN)
			a.Body.Owner.Identity = admin.Identity
		},
		"lacks the right agent:wasm": func(a *proto.AgentFrame_Assign) { _, a.Body.Owner = d.enrol(d.authority, proto.Role_ROLE_USER) },
		"for another agent":          func(a *proto.AgentFrame_Assign) { a.Leg.Id += "2" },
		"first input":                func(a *proto.AgentFrame_Assign) { a.Leg.Input = blob.Pack([]byte("other")) },
	} {
		d.assign(1, 0, tiny.Print("a"), alter)
		f := d.next()
		if f.GetStarted() != nil {
			f = d.next()
		}
		if !strings.Contains(f.GetFinished().GetOutcome().GetError().GetMessage(), want) {
			t.Errorf("got %v, want %q", f, want)
		}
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
	low, high, recalled := d.assign(2, 10, module, nil), d.assign(3, 5, module, nil), d.assign(4, 99, module, nil)
	d.Send((&proto.AgentFrame{Body: &proto.AgentFrame_Adjust_{Adjust: &proto.AgentFrame_Adjust{Attempt: high, Urgency: 90}}}).Frame())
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

func TestWorkerObeysEachOrderOfAnAdminOnce(t *testing.T) {
	d := newMockDock(t)
	f, err := d.Receive()
	if err != nil {
		t.Fatal(err)
	}
	d.Reply(f, nil, nil)
	offers := make(chan *proto.WorkerOffer, 8)
	var receiver sync.WaitGroup
	defer receiver.Wait()
	defer d.Close()
	receiver.Go(func() { _ = d.Serve(func(f *proto.Frame) { offers <- f.GetAgent().GetOffer() }) })
	order := func(role proto.Role, nonce []byte, slots uint32) error {
		creds, e := d.enrol(d.authority, role)
		signed, _ := creds.Seal(agent.ForWorker, &proto.WorkerOrder{
			Worker: "bench", Nonce: nonce, Body: &proto.WorkerOrder_Slots_{Slots: &proto.WorkerOrder_Slots{Min: slots, Max: slots}},
		})
		_, err := d.Call(t.Context(), (&proto.AgentFrame{Body: &proto.AgentFrame_Order_{Order: &proto.AgentFrame_Order{Order: signed, Admin: e}}}).Frame())
		return err
	}
	first := f.GetAgent().GetOffer().Nonce
	if err := order(proto.Role_ROLE_USER, first, 9); !errors.Is(err, fault.Denied) {
		t.Fatalf("a user's order gave %v", err)
	}
	if err := errors.Join(order(proto.Role_ROLE_ADMIN, first, 4), order(proto.Role_ROLE_ADMIN, first, 4)); err != nil || len(offers) != 1 {
		t.Fatalf("an order and its repeat gave %d offers: %v", len(offers), err)
	}
	if err := order(proto.Role_ROLE_ADMIN, (<-offers).Nonce, 2); err != nil || (<-offers).Slots != 2 {
		t.Fatal(err)
	}
	if err := order(proto.Role_ROLE_ADMIN, first, 4); !errors.Is(err, fault.Conflict) {
		t.Fatalf("an old order gave %v", err)
	}
}

// The goroutine that starts an attempt may be held up for any time before it reports the start.
func TestAnAttemptSaysNothingBeforeItsStartIsReported(t *testing.T) {
	db, err := store.OpenDB(vfs.NewMem(), "queue", slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	ours, dock := wire.Pipe()
	defer dock.Close()
	w := &worker{scratch: t.TempDir(), bodies: db.Local(), remover: newRemover()}
	defer w.remover.close()
	l := &link{worker: w, Peer: wire.NewPeer(ours, 0), active: map[string]*attempt{}}
	defer l.Close()
	activate := func(id string) *attempt { // it fails as soon as it runs, since its input is not the plan's
		a := &attempt{link: l, plan: new(proto.AgentPlan), step: new(proto.AgentStep), AgentFrame_Assign: &proto.AgentFrame_Assign{
			Attempt: &proto.AgentAttempt{Id: id}, Leg: &proto.AgentLeg{Input: blob.Pack([]byte(id))},
		}}
		l.change(func(tx kv.Txn) { l.activate(tx, a) })
		return a
	}
	defer close(activate("held up").slot)
	for range 20 {
		close(activate("reported").slot)
		if f, err := dock.Receive(); err != nil || f.GetAgent().GetFinished().GetAttempt().GetId() != "reported" {
			t.Fatalf("got %v: %v", f, err)
		}
	}
}

func TestSlotsRiseWithABacklogAndFallUnderPressure(t *testing.T) {
	proc := t.TempDir()
	d := newMockDock(t, func(c *Config) { c.Offer.MaxSlots, c.proc = 2, os.DirFS(proc) })
	numbers := map[string]byte{}
	for n := range byte(100) {
		numbers[d.assign(n, 0, tiny.Print("a"), nil).Id] = n
	}
	nextOffer := func(refill bool) uint32 {
		for {
			if f := d.next(); f.GetOffer() != nil {
				return f.GetOffer().Slots
			} else if f.GetFinished() != nil && refill {
				d.assign(numbers[f.GetFinished().Attempt.Id], 0, tiny.Print("a"), nil)
			}
		}
	}
	if slots := nextOffer(true); slots != 2 {
		t.Fatalf("a backlog led to %d slots", slots)
	}
	if err := os.WriteFile(filepath.Join(proc, "loadavg"), []byte("9999.0 1.0 1.0 9999/9999 1"), 0o600); err != nil {
		t.Fatal(err)
	}
	if slots := nextOffer(false); slots != 1 {
		t.Fatalf("pressure led to %d slots", slots)
	}
}
