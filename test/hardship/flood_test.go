package hardship

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/coder/websocket"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/station"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/test/rig"
)

// siege is a station, someone who floods it, and someone who must not notice.
type siege struct {
	*cluster
	t        *testing.T
	ctx      context.Context
	site     *server
	eve, ann string // credentials
}

func newSiege(t *testing.T) *siege {
	c := newCluster(t, 1, 1)
	s := &siege{cluster: c, t: t, ctx: rig.Context(t), site: c.servers[1], eve: c.user("eve", everything...), ann: c.user("ann", everything...)}
	need(t, c.dial(s.ann, s.site).Group("ann").Create(s.ctx, baton.GroupConfig{History: true}))
	return s
}

// othersAreServed has a new client use each service.
func (s *siege) othersAreServed() {
	s.t.Helper()
	ann, ctx := s.connect(baton.Config{Creds: s.ann}, s.site), rig.Context(s.t) // however long the flood took to raise
	defer ann.Close()
	_, publishErr := ann.Group("ann").Publish(ctx, []byte("hello"))
	_, readErr := history(ctx, ann.Group("ann"))
	_, statusErr := ann.Status(ctx)
	_, submitErr := ann.Submit(ctx, baton.Agent{Service: "echo", Input: noise(1, inputSize)})
	need(s.t, takeATurn(ctx, ann, "ann"), publishErr, readErr, statusErr, submitErr)
}

// refusals counts the errors of one kind and wording.
type refusals struct {
	text  string
	count atomic.Int64
}

func (r *refusals) note(err error) {
	if errors.Is(err, fault.Full) && strings.Contains(err.Error(), r.text) {
		r.count.Add(1)
	}
}

func (r *refusals) await(t *testing.T, least int) {
	t.Helper()
	rig.Until(t, fmt.Sprint(least, " are refused"), func() bool { return r.count.Load() >= int64(least) })
}

// calls makes so many at once on each of several links, and leaves them under way until the test ends.
func (s *siege) calls(links, each int, refused *refusals, call func(n int) *proto.Frame) {
	var running sync.WaitGroup
	s.t.Cleanup(running.Wait)
	for i := range links {
		l := mustLink(s.t, s.eve, s.site, nil)
		for j := range each {
			running.Go(func() {
				for again := true; again; {
					reply, err := l.Call(s.ctx, call(i*each+j))
					refused.note(err)
					again = reply.GetLockQuery() != nil // the hubs answer an observer after a while, even with no news
				}
			})
		}
	}
}

func TestAFloodFromOneIdentityIsRefused(t *testing.T) {
	t.Parallel()
	base := newSiege(t)
	for _, flood := range []struct {
		name  string
		heavy bool
		run   func(*siege)
	}{
		{"connections", true, floodOfConnections},
		{"calls", true, floodOfCalls},
		{"large calls", true, floodOfLargeCalls},
		{"waits", true, floodOfWaits},
		{"subscriptions", true, floodOfSubscriptions},
		{"unfinished packets", true, floodOfUnfinishedPackets},
		{"answers never read", true, floodOfUnreadAnswers},
		{"uploads", false, floodOfUploads},
	} {
		t.Run(flood.name, func(t *testing.T) {
			if flood.heavy && testing.Short() {
				t.Skip("it is too slow under the race detector")
			}
			s := *base
			s.t, s.ctx, s.eve = t, rig.Context(t), base.user(flood.name, everything...)
			flood.run(&s)
			s.othersAreServed()
		})
	}
}

func floodOfConnections(s *siege) {
	var dialling errgroup.Group
	dialling.SetLimit(16)
	for range station.MaxUserLinks {
		dialling.Go(func() error {
			l, err := openLink(s.t, s.eve, s.site, nil)
			if err == nil {
				s.t.Cleanup(l.close)
			}
			return err
		})
	}
	need(s.t, dialling.Wait())
	_, err := openLink(s.t, s.eve, s.site, nil)
	wantError(s.t, err, fault.Full, "1024 connections")
}

func floodOfCalls(s *siege) {
	onLink, inAll := &refusals{text: "on this link"}, &refusals{text: "this identity has 1024 requests"}
	wait := func(n int) *proto.Frame { return observe(1, fmt.Sprint("nobody", n)) }
	s.calls(1, 300, onLink, wait)
	onLink.await(s.t, 1)
	s.calls(6, 200, inAll, wait)
	inAll.await(s.t, 1)
}

// Each call follows an agent that no worker will take, and so stays under way with its padding.
func floodOfLargeCalls(s *siege) {
	refused := &refusals{text: "64 MiB"}
	id, err := s.dial(s.eve, s.site).Submit(s.ctx, baton.Agent{Service: "echo"})
	need(s.t, err)
	follow := &proto.AgentAsk_Follow{Id: id}
	first, err := mustLink(s.t, s.eve, s.site, nil).Call(s.ctx, (&proto.AgentAsk{Body: &proto.AgentAsk_Follow_{Follow: follow}}).Frame())
	need(s.t, err)
	follow.Obstacle = first.GetAgent().GetAnswer().GetNews().GetObstacle()
	padded := (&proto.AgentAsk{Caller: strings.Repeat("x", 1<<20), Body: &proto.AgentAsk_Follow_{Follow: follow}}).Frame()
	s.calls(2, 36, refused, func(int) *proto.Frame { return padded })
	refused.await(s.t, 72-64)
}

func floodOfWaits(s *siege) {
	refused := new(atomic.Int64)
	l := mustLink(s.t, s.eve, s.site, func(f *proto.Frame) {
		if f.GetLockDown().GetDenial().GetError().GetCode() != "" {
			refused.Add(1)
		}
	})
	l.Send(attach(1, lock.DefaultTTL))
	for id := range uint64(lock.MaxNames + 10) {
		l.Send(request(1+id, fmt.Sprint("wait", id)))
	}
	rig.Until(s.t, "those past the limit are refused", func() bool { return refused.Load() >= 10 })
}

func floodOfSubscriptions(s *siege) {
	onLink, inAll := &refusals{text: "1024 reads"}, &refusals{text: "64 MiB"}
	const fit = wire.QuotaBytes / wire.TaskCost
	for range fit/1024 + 1 {
		l := mustLink(s.t, s.eve, s.site, func(f *proto.Frame) {
			err := fault.Decode(f.GetGroup().GetPage().GetError())
			onLink.note(err)
			inAll.note(err)
		})
		for id := range uint64(1025) {
			l.Send(subscribe(id, "all"))
		}
	}
	onLink.await(s.t, 1)
	inAll.await(s.t, 1024)
}

func floodOfUploads(s *siege) {
	refused := &refusals{text: "16 requests are under way"}
	held := make(chan struct{})
	stall := func(errorfs.Op) { <-held }
	defer close(held)
	s.calls(1, 24, refused, func(n int) *proto.Frame {
		s.site.disk.watch.Store(&stall) // so that none ends before the rest have come; not sooner, since a login needs the disk
		put := &proto.BlobChunk{Blob: &proto.Blob{Hash: noise(n, 32), Size: blob.MaxSize}, Data: noise(n, blob.ChunkSize)}
		return (&proto.AgentAsk{Body: &proto.AgentAsk_Blob{Blob: &proto.BlobFrame{Body: &proto.BlobFrame_Put{Put: put}}}}).Frame()
	})
	refused.await(s.t, 24-16)
}

// The hubs are away, so every message waits at the station.
func TestAFloodOfMessagesLeavesRoomForOthers(t *testing.T) {
	if testing.Short() {
		t.Skip("it is too slow under the race detector")
	}
	t.Parallel()
	s := newSiege(t)
	ann := s.dial(s.ann, s.site)
	var putOff atomic.Int64
	var links []*link
	for range 6 {
		links = append(links, mustLink(t, s.eve, s.site, func(f *proto.Frame) {
			if f.GetGroup().GetSent().GetResend() {
				putOff.Add(1)
			}
		}))
	}
	s.stop(s.servers[0])
	for i, l := range links {
		for n := range uint64(4) { // as many as one link may have waiting
			origin := &proto.GroupOrigin{Group: "nowhere", Birth: time.Now().UnixNano(), Nonce: uint64(i)}
			l.Send((&proto.GroupSend{Ticket: 1 + n, Origin: origin, First: 1, Packed: group.Pack(nil, make([]byte, group.MaxMessage))}).Frame())
		}
	}
	rig.Until(t, "all but 16 MiB are put off", func() bool { return putOff.Load() == 24-16 })
	pending, err := ann.Group("ann").PublishAsync(s.ctx, []byte("hello"))
	need(t, err)
	s.start(s.servers[0])
	_, err = pending.Wait(s.ctx)
	need(t, err)
}

// socket opens a WebSocket on which the test decides each byte, and returns the challenge.
func (s *siege) socket() (*websocket.Conn, *identity.Creds, []byte) {
	creds, err := credentials.Load(s.eve)
	need(s.t, err)
	transport := &http.Transport{TLSClientConfig: credentials.DialConfig(creds.Pin, func(*proto.Identity) error { return nil })}
	ws, _, err := websocket.Dial(s.ctx, "wss://"+s.site.address+wire.ClientRoute.Path, &websocket.DialOptions{ //nolint:bodyclose // Dial closes it
		Subprotocols: []string{wire.Protocol}, HTTPClient: &http.Client{Transport: transport},
	})
	need(s.t, err)
	s.t.Cleanup(func() { _ = ws.CloseNow() })
	_, packet, err := ws.Read(s.ctx)
	need(s.t, err)
	challenge, _, err := wire.Next(packet)
	need(s.t, err)
	return ws, creds, challenge.GetIdentity().GetChallenge().GetNonce()
}

func (s *siege) loggedInSocket() *websocket.Conn {
	ws, creds, nonce := s.socket()
	login := &proto.IdentityFrame_Login{
		Name: creds.Name, Signature: identity.Sign(creds.Key(), identity.ForLogin, creds.Pin, []byte(creds.Name), []byte(s.site.name), nonce),
	}
	packet, err := wire.Append(nil, (&proto.IdentityFrame{Body: &proto.IdentityFrame_Login_{Login: login}}).Frame())
	need(s.t, err, ws.Write(s.ctx, websocket.MessageBinary, packet))
	_, _, err = ws.Read(s.ctx)
	need(s.t, err)
	return ws
}

// lastWords reads until the station ends the link, and returns the reason that it gave, if that arrived.
func (s *siege) lastWords(ws *websocket.Conn) (reason error) {
	for {
		_, packet, err := ws.Read(s.ctx)
		if err != nil {
			return cmp.Or(reason, s.ctx.Err())
		}
		for f := new(proto.Frame); len(packet) > 0 && f != nil; {
			if f, packet, _ = wire.Next(packet); f.GetError() != nil {
				reason = fault.Decode(f.Error)
			}
		}
	}
}

func floodOfUnfinishedPackets(s *siege) {
	const each, trickle = 1 << 20, 8 << 10
	var ended atomic.Int64
	var readers sync.WaitGroup
	var packets []io.Writer
	s.t.Cleanup(readers.Wait)
	for range wire.QuotaBytes/each + 2 {
		for _, w := range packets { // or a slow machine would drop the first links for silence before it had the last
			_, _ = w.Write(make([]byte, trickle))
		}
		ws := s.loggedInSocket()
		readers.Go(func() {
			if err := s.lastWords(ws); err != nil && strings.Contains(err.Error(), "unfinished packets") {
				ended.Add(1)
			}
		})
		w, err := ws.Writer(s.ctx, websocket.MessageBinary)
		need(s.t, err)
		_, _ = w.Write(make([]byte, each)) // it fails on a link that is refused
		packets = append(packets, w)
	}
	rig.Until(s.t, "a link past the limit is ended", func() bool { return ended.Load() > 0 })
}

func floodOfUnreadAnswers(s *siege) {
	ws := s.loggedInSocket()
	packet, err := wire.Append(nil, &proto.Frame{Id: 1})
	need(s.t, err)
	packet = bytes.Repeat(packet, 10_000)
	const most = 200 // their answers would be over 150 MiB
	for range most {
		if err := ws.Write(s.ctx, websocket.MessageBinary, packet); err != nil {
			need(s.t, s.ctx.Err())
			return
		}
	}
	rig.Until(s.t, "the link is dropped", func() bool { return ws.Write(s.ctx, websocket.MessageBinary, []byte{0}) != nil })
}

func TestSlowAndSilentStrangersAreDropped(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits ten seconds")
	}
	t.Parallel()
	s := newSiege(t)
	creds, err := credentials.Load(s.eve)
	need(t, err)
	var dropped sync.WaitGroup
	for name, say := range map[string]func(net.Conn) (net.Conn, string){
		"nothing":         func(c net.Conn) (net.Conn, string) { return c, "" },
		"half of a hello": func(c net.Conn) (net.Conn, string) { return c, "\x16\x03\x01\x02\x00\x01" },
		"half a header":   func(c net.Conn) (net.Conn, string) { return c, "GET /healthz HTTP/1.1\r\nHo" },
		"half a body": func(c net.Conn) (net.Conn, string) {
			return c, "POST /fleetlock/x/v1/pre-reboot HTTP/1.1\r\nHost: localhost\r\nFleet-Lock-Protocol: true\r\nContent-Length: 99\r\n\r\n{"
		},
		"nothing after TLS": func(c net.Conn) (net.Conn, string) {
			return tls.Client(c, credentials.DialConfig(creds.Pin, func(*proto.Identity) error { return nil })), ""
		},
	} {
		raw, err := net.Dial("tcp", s.site.address)
		need(t, err, raw.SetDeadline(time.Now().Add(rig.Patience)))
		conn, text := say(raw)
		_, err = io.WriteString(conn, text)
		need(t, err)
		dropped.Go(func() {
			defer conn.Close()
			if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
				t.Errorf("a connection that says %s stays open", name)
			}
		})
	}
	silent, _, _ := s.socket()
	trickling, _, _ := s.socket()
	dropped.Go(func() { // it keeps the link alive, in the middle of its first frame
		w, err := trickling.Writer(s.ctx, websocket.MessageBinary)
		for err == nil && bell.Sleep(s.ctx, 50*time.Millisecond) {
			_, err = w.Write(make([]byte, 32))
		}
	})
	s.othersAreServed()
	for _, ws := range []*websocket.Conn{silent, trickling} {
		if err := s.lastWords(ws); err != nil && !strings.Contains(err.Error(), "no login came within 10s") {
			t.Errorf("a link with no login ended with %v", err)
		}
	}
	dropped.Wait()
}

// The library would refuse most of these by itself, so they go to the station as frames.
func TestInputPastEachLimitIsRefused(t *testing.T) {
	t.Parallel()
	s := newSiege(t)
	long, many := strings.Repeat("x", 256), func(n int) (names []string) {
		for i := range n {
			names = append(names, fmt.Sprintf("lock:%05d", i))
		}
		return names
	}
	admin, err := credentials.Load(s.admin)
	need(t, err)
	order := func(o *proto.Order) *proto.Frame {
		o.Id = identity.Random(16)
		signed, err := admin.Seal(identity.ForOrder, o)
		need(t, err)
		return (&proto.ClusterFrame{Body: &proto.ClusterFrame_Order{Order: signed}}).Frame()
	}
	origin := &proto.GroupOrigin{Group: "ann", Birth: time.Now().UnixNano()}
	invite := func(names []string) *proto.Frame {
		change := &proto.GroupChange{Origin: origin, Body: &proto.GroupChange_Invite_{Invite: &proto.GroupChange_Invite{Names: names}}}
		return (&proto.GroupFrame{Body: &proto.GroupFrame_Change{Change: change}}).Frame()
	}
	submit := func(plan *proto.AgentPlan) *proto.Frame {
		plan.Id, plan.Name = agent.NewID(identity.Random(agent.IDBytes), s.site.name), "big"
		signed, err := admin.Seal(identity.ForAgent, plan)
		need(t, err)
		return (&proto.AgentAsk{Body: &proto.AgentAsk_Submit{Submit: signed}}).Frame()
	}
	steps := func(n int) (all []*proto.AgentStep) {
		for _, name := range many(n) {
			all = append(all, &proto.AgentStep{Name: name})
		}
		return all
	}
	token := &proto.Voucher{Name: "new", Role: proto.Role_ROLE_USER, TokenKey: make([]byte, 32), Lifetime: 1, Rights: many(257)}
	note := request(1, "lift")
	note.GetLockUp().GetRequest().Note = long
	seal := &proto.BlobFrame{Body: &proto.BlobFrame_Seal{Seal: &proto.Blob{Hash: make([]byte, 32), Size: blob.MaxSize + 1}}}
	for _, test := range []struct {
		frame *proto.Frame
		want  string
	}{
		{request(1, long), "255"},
		{request(1, "a\nb"), "control character"},
		{request(1, "a,b"), "comma"},
		{request(1, many(65)...), "64"},
		{note, "255"},
		{attach(1, time.Second), "TTL"},
		{attach(1, time.Hour+1), "TTL"},
		{subscribe(1, long), "255"},
		{(&proto.GroupSend{Origin: origin, First: 1, Packed: group.Pack(nil, make([]byte, group.MaxMessage+1))}).Frame(), "1 MiB"},
		{invite(many(1025)), "1024"},
		{invite(make([]string, wire.MaxParts+1)), "32768 parts"},
		{order(&proto.Order{Body: &proto.Order_CreateToken{CreateToken: token}}), "256"},
		{order(&proto.Order{Body: &proto.Order_Force{Force: &proto.LockForce{Name: "lift", Fence: 1, Why: long}}}), "255"},
		{order(&proto.Order{Made: 1, Body: &proto.Order_SetLimit{SetLimit: &proto.LockLimit{Name: "lift", Limit: 1}}}), "30 days"},
		{submit(&proto.AgentPlan{Steps: steps(agent.MaxSteps + 1)}), "64"},
		{submit(&proto.AgentPlan{Steps: steps(1), Input: &proto.Blob{Size: agent.MaxState + 1}}), "16 MiB"},
		{(&proto.AgentAsk{Body: &proto.AgentAsk_Blob{Blob: seal}}).Frame(), "64 MiB"},
	} {
		ctx, refuse := context.WithCancelCause(s.ctx)
		heard := func(f *proto.Frame) {
			for _, e := range []*proto.Error{
				f.GetError(), f.GetLockDown().GetDenial().GetError(), f.GetGroup().GetSent().GetError(), f.GetGroup().GetPage().GetError(), f.GetAgent().GetAnswer().GetError(),
			} {
				if e != nil {
					refuse(fault.Decode(e))
				}
			}
		}
		l := mustLink(t, s.admin, s.site, heard)
		if test.frame.GetLockUp().GetRequest() != nil {
			l.Send(attach(uint64(time.Now().UnixNano()), lock.DefaultTTL))
		}
		reply, err := l.Call(ctx, test.frame)
		heard(reply)
		if refuse(err); !strings.Contains(context.Cause(ctx).Error(), test.want) {
			t.Errorf("%.200v\ngot %v; want a refusal with %q", test.frame, context.Cause(ctx), test.want)
		}
	}

	stranger, _, _ := s.socket()
	_ = stranger.Write(s.ctx, websocket.MessageBinary, make([]byte, 16<<10+1)) // the station may not wait for its end
	wantError(t, s.lastWords(stranger), fault.Protocol, "longer than 16384 bytes")
	known := s.loggedInSocket()
	need(t, known.Write(s.ctx, websocket.MessageBinary, binary.AppendUvarint(nil, wire.MaxFrame+1)))
	wantError(t, s.lastWords(known), fault.Protocol, "the limit is 2097152")
	s.othersAreServed()
}
