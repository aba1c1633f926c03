package hardship

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/fuzzing"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/auction"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/test/rig"
)

func seeds() int {
	if testing.Short() {
		return 3
	}
	return 50
}

// sign fills what must be signed with a payload of the right kind, and a true signature.
func sign(x *fuzzing.Filler, creds *identity.Creds, incarnation uint64) func(protoreflect.FieldDescriptor, proto.Message) bool {
	return func(field protoreflect.FieldDescriptor, m proto.Message) bool {
		signed, ok := m.(*proto.Signed)
		if !ok {
			return false
		}
		var (
			payload proto.Message
			purpose identity.Purpose
		)
		switch field.Name() {
		case "act", "acts":
			act := &proto.AuctionAct{Auction: "own", Incarnation: incarnation, Nonce: identity.Random(16)}
			x.Fill(act)
			if x.Choose(4) > 0 {
				act.Auction, act.Incarnation, act.Nonce = "own", incarnation, identity.Random(16)
			}
			payload, purpose = act, auction.ForAct
		case "submit":
			plan := new(proto.AgentPlan)
			x.Fill(plan)
			plan.Id = agent.NewID(identity.Random(agent.IDBytes), "hub1")
			payload, purpose = plan, identity.ForAgent
		default:
			order := new(proto.Order)
			x.Fill(order)
			order.Id, order.Made = identity.Random(16), 0
			payload, purpose = order, identity.ForOrder
		}
		sealed, _ := creds.Seal(purpose, payload) // its words are UTF-8
		signed.Signer, signed.Payload, signed.Signature = sealed.GetSigner(), sealed.GetPayload(), sealed.GetSignature()
		return true
	}
}

// FuzzClientFrames has a user or an admin send frames that decode, and that no client would send. The hub must go on,
// and blame nothing on itself. The user must neither disturb nor read what it has no right to.
func FuzzClientFrames(f *testing.F) {
	const secret = "not for strangers"
	c := newCluster(f, 1, 0)
	hub, ctx := c.servers[0], rig.Context(f)
	callers := []string{c.user("eve", "lock:own*", "group:own*", "auction:own*", "agent:own*"), c.enrol("root", "admin")}
	owner, eve := c.dial("", hub), c.dial(callers[0], hub)
	fence, err := owner.LockKept(ctx, "own", []string{"other"})
	need(f, err, owner.Group("other").Create(ctx, baton.GroupConfig{Open: true, History: true}))
	newest, err := owner.Group("other").Publish(ctx, []byte(secret))
	need(f, err, owner.Auction("other").Create(ctx, baton.AuctionConfig{Lots: []baton.Lot{{ID: "own", Title: secret}}}))
	need(f, eve.Group("own").Create(ctx, baton.GroupConfig{Open: true}), eve.Auction("own").Create(ctx, baton.AuctionConfig{Lots: []baton.Lot{{ID: "own"}}}))
	looker := mustLink(f, callers[0], hub, nil)
	look, err := looker.Call(ctx, (&proto.AuctionFrame{Auction: "own", Body: &proto.AuctionFrame_Look_{Look: new(proto.AuctionFrame_Look)}}).Frame())
	need(f, err)
	incarnation := look.GetAuction().GetSnapshot().GetInfo().GetIncarnation()

	fuzzing.Run(f, 100, fuzzing.Choices(seeds(), 1500), func(t *testing.T, choices []byte) {
		ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
		defer cancel()
		x := &fuzzing.Filler{
			Choices: choices, Words: []string{"own", "own", "own", "own2", "", "inbox", "all", "own\x00", "lock:own", "0000000000000000@hub1"},
			Numbers: []uint64{incarnation, uint64(2 * time.Second), uint64(time.Now().UnixNano())},
		}
		who := x.Choose(3) / 2
		if who == 0 { // an admin may do as it likes with these
			x.Words = append(x.Words, "other", "admin", "eve", "hub1")
		}
		var (
			mu      sync.Mutex
			answers []*proto.Frame
			calls   sync.WaitGroup
		)
		heard := func(f *proto.Frame) {
			mu.Lock()
			defer mu.Unlock()
			answers = append(answers, f)
		}
		// Some calls wait for news, and some frames are never answered.
		waiting, enough := context.WithCancel(ctx)
		defer enough()
		l, err := openLink(t, callers[who], hub, heard)
		need(t, err)
		defer l.close()
		x.Special = sign(x, l.creds, incarnation)
		l.Send(attach(uint64(time.Now().UnixNano()), 2*time.Second))
		for n := 0; n < 40 && len(x.Choices) > 0; n++ {
			frame := new(proto.Frame)
			kinds := []string{"group", "group", "auction", "auction", "auction", "agent", "lock_query", "cluster", "identity", "console", "blob", "lock_up"}
			x.Set(frame, kinds[x.Choose(len(kinds))])
			if call := frame.GetAuction(); call != nil && x.Choose(2) == 0 {
				call.Incarnation = 0
				x.Set(call, "act")
			}
			if frame.GetAgent() != nil && x.Choose(4) > 0 {
				x.Set(frame.GetAgent(), "ask")
				frame.GetAgent().GetAsk().Site = ""
			}
			calls.Go(func() {
				if reply, _ := l.Call(waiting, frame); reply != nil {
					heard(reply)
				}
			})
		}
		for range 3 { // by then, most of them have been through the log
			need(t, owner.SetLimit(ctx, "pace", 1))
			_, _ = l.Call(ctx, askStatus()) // a frame may rightly have ended the link
		}
		enough()
		calls.Wait()
		if err := l.Err(); errors.Is(err, fault.Internal) || errors.Is(err, fault.Damaged) {
			t.Errorf("the link ended with %v", err)
		}
		l.close()
		for _, f := range answers {
			encoded, _ := proto.Marshal(f)
			blamed := bytes.Contains(encoded, []byte("\x0a\x08"+fault.Internal)) || bytes.Contains(encoded, []byte("\x0a\x07"+fault.Damaged))
			if blamed || (who == 0 && bytes.Contains(encoded, []byte(secret))) {
				t.Errorf("an answer is %v", f)
			}
		}
		again, err := owner.LockKept(ctx, "own", []string{"other"}, baton.NoWait())
		need(t, err)
		newest, err = owner.Group("other").Publish(ctx, nil, baton.Expect(newest))
		if need(t, err); again != fence {
			t.Errorf("the owner's fence has gone from %d to %d", fence, again)
		}
	})
}

// FuzzNodeFrames has a station or a worker with a true certificate do the same. They are trusted with their own
// site's work, but nothing that they send may stop a hub, as a command that the log cannot apply would.
func FuzzNodeFrames(f *testing.F) {
	c := newCluster(f, 1, 0)
	hub, owner := c.servers[0], c.dial("", c.servers[0])
	enrol := func(role proto.Role) *node.Self {
		name := identity.RoleName(role)
		dir, err := store.OpenDir(f.TempDir(), name)
		need(f, err)
		defer dir.Close()
		self, err := node.Load(rig.Context(f), dir, role, node.Joining{Addresses: []string{hub.address}, Token: c.token(name, name)}, c.log(name))
		need(f, err)
		need(f, self.Certify(rig.Context(f), nil, self.AskCluster))
		return self
	}
	station, worker := enrol(proto.Role_ROLE_STATION), enrol(proto.Role_ROLE_WORKER)
	links := []struct {
		self  *node.Self
		route wire.Route
		kinds []string
	}{
		{station, wire.ControlRoute, []string{"feed", "feed", "feed", "lock_query", "identity", "cluster", "auction"}},
		{station, wire.BulkRoute, []string{"group", "group", "agent", "agent", "blob", "auction", "console"}},
		{worker, wire.WorkerRoute, []string{"agent", "agent", "blob"}},
	}
	fuzzing.Run(f, 100, fuzzing.Choices(seeds(), 1000), func(t *testing.T, choices []byte) {
		ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
		defer cancel()
		x := &fuzzing.Filler{
			Choices: choices, Words: []string{"own", "station", "station", "admin", "", "all", "own\x00", "0000000000000000@station"},
			Numbers: []uint64{uint64(2 * time.Second), uint64(time.Now().UnixNano())},
		}
		kind := links[x.Choose(len(links))]
		for range 3 { // since most links are soon ended
			conn, err := wire.Dial(ctx, hub.address, kind.route, kind.self.DialConfig(node.AnyHub))
			need(t, err)
			for id := range uint64(1 + x.Choose(12)) {
				frame := &proto.Frame{Id: (1 + id) << 32}
				x.Set(frame, kind.kinds[x.Choose(len(kind.kinds))])
				conn.Send(frame)
			}
			_, _ = conn.CallOnce(ctx, new(proto.Frame)) // it is refused, once the others have been read
		}
		served := make(chan error, 1)
		go func() { served <- owner.SetLimit(ctx, "pace", 1) }()
		select {
		case err := <-served:
			need(t, err)
		case <-hub.ended:
			t.Fatalf("the hub has stopped: %v", hub.err)
		}
	})
}
