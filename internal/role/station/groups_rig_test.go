package station

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/identity"
)

// groupRig is a station's side of groups, on a fake clock. The test plays its hubs and its clients.
type groupRig struct {
	*groups
	t     *testing.T
	tasks sync.WaitGroup
	stops []func()
	rules uint32 // the version that its hubs give
}

// farEnd is the test's end of a link.
type farEnd struct {
	*wire.Conn
	t      *testing.T
	frames chan *proto.Frame
}

func withGroups(t *testing.T, spoolBytes int64, test func(*testing.T, *groupRig)) {
	synctest.Test(t, func(t *testing.T) {
		log := slog.New(slog.DiscardHandler)
		db, err := store.OpenDB(vfs.NewMem(), "db", log)
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		s := bareStation(t, Config{DB: db, SpoolBytes: spoolBytes, Log: log})
		g := &groupRig{t: t}
		defer g.stop()
		g.start(s)
		test(t, g)
	})
}

// bareStation returns the station depot, with no services.
func bareStation(t *testing.T, config Config) *Station {
	config.Self = &node.Self{Creds: &identity.Creds{Name: "depot"}}
	s, err := newRouter(config)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (g *groupRig) start(s *Station) {
	s = bareStation(g.t, s.Config) // as after a restart
	x, err := newGroups(s)
	if err != nil {
		g.t.Fatal(err)
	}
	g.groups = x
	s.groups = x
	ctx, stop := context.WithCancel(g.t.Context())
	g.stops = append(g.stops, stop)
	g.tasks.Go(func() {
		if err := x.run(ctx); err != nil {
			g.t.Error(err)
		}
	})
}

// stop ends every link, and the spool.
func (g *groupRig) stop() {
	for _, stop := range g.stops {
		stop()
	}
	g.stops = nil
	g.tasks.Wait()
}

// link connects the test to the handler that linked returns.
func (g *groupRig) link(linked func(*wire.Peer) wire.Handler) *farEnd {
	near, far := wire.Pipe()
	peer := wire.NewPeer(near, 1)
	handler := linked(peer)
	end := &farEnd{Conn: far, t: g.t, frames: make(chan *proto.Frame, 4096)}
	g.stops = append(g.stops, far.Close)
	g.tasks.Go(func() {
		_ = peer.Serve(handler.Handle) // it ends when the test closes its end
		handler.Close()
		peer.Close()
	})
	g.tasks.Go(func() { _ = far.Serve(func(f *proto.Frame) { end.frames <- f }) })
	return end
}

// hub links a hub whose log's time is so many nanoseconds ahead of the station's clock.
func (g *groupRig) hub(ahead int64) *farEnd {
	hub := g.link(func(peer *wire.Peer) wire.Handler {
		g.station.hubs.bulk.Set(peer.Conn)
		return g.station.hubs.groupsLinked(peer)
	})
	var others []*proto.Frame
	for _, f := range hub.all() {
		if _, isClock := f.GetGroup().Body.(*proto.GroupFrame_Clock); isClock {
			hub.Reply(f, (&proto.GroupFrame{Body: &proto.GroupFrame_Clock{Clock: time.Now().UnixNano() + ahead}, Rules: g.rules}).Frame(), nil)
		} else {
			others = append(others, f)
		}
	}
	for _, f := range others {
		hub.frames <- f
	}
	synctest.Wait()
	return hub
}

// client links a user who may use the group ops.
func (g *groupRig) client(name string) (*farEnd, *caller) {
	c := &caller{account: newAccount()}
	c.id.Store(&proto.Identity{Name: name, Role: proto.Role_ROLE_USER, Rights: []string{"group:ops"}})
	return g.link(func(peer *wire.Peer) wire.Handler {
		c.Peer = peer
		return g.clientLinked(c)
	}), c
}

// all returns the frames that have come, once the station has nothing more to do.
func (e *farEnd) all() (frames []*proto.Frame) {
	synctest.Wait()
	for len(e.frames) > 0 {
		frames = append(frames, <-e.frames)
	}
	return frames
}

// want is all, and fails unless there are just so many.
func (e *farEnd) want(count int) []*proto.Frame {
	e.t.Helper()
	frames := e.all()
	if len(frames) != count {
		e.t.Fatalf("%d frames came, want %d: %v", len(frames), count, frames)
	}
	return frames
}

func (e *farEnd) one() *proto.GroupFrame {
	e.t.Helper()
	return e.want(1)[0].GetGroup()
}

// hangUp closes the link, and lets the station notice.
func (e *farEnd) hangUp() {
	e.Close()
	synctest.Wait()
}

// publish sends a batch of one message to ops. Its ticket is a hundred more than its counter.
func (e *farEnd) publish(counter uint64, message string, store bool) {
	send := storedBatch("ops", 1, counter, message)
	send.Ticket = 100 + counter
	send.Store = store
	e.Send(send.Frame())
	synctest.Wait()
}

// accept answers a batch as a hub that has taken it.
func (e *farEnd) accept(f *proto.Frame) {
	e.Send((&proto.GroupSent{Ticket: f.GetGroup().GetSend().GetTicket()}).Frame())
}

func storedBatch(name string, nonce, first uint64, messages ...string) *proto.GroupSend {
	send := &proto.GroupSend{Origin: &proto.GroupOrigin{Sender: "ann", Group: name, Nonce: nonce}, First: first}
	for _, m := range messages {
		send.Packed = group.Pack(send.Packed, []byte(m))
	}
	return send
}
