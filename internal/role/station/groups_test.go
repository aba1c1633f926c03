package station

import (
	"log/slog"
	"runtime"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/group"
)

// TestStoppedReadersCostBoundedMemory has readers that take nothing from their links, though they gave credit for more.
func TestStoppedReadersCostBoundedMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("it must pass 512 MiB to show the bound")
	}
	const stopped, size = 300, group.PageBytes
	db, err := store.OpenDB(vfs.NewMem(), "db", slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	s := bareStation(t, Config{DB: db})
	x := &groups{station: s}
	close(s.hubs.relay.clock.compared)

	var tasks sync.WaitGroup
	defer tasks.Wait()
	uplink, hub := wire.Pipe()
	defer uplink.Close()
	s.hubs.bulk.Set(uplink)
	s.hubs.fanout.link(uplink)
	tasks.Go(func() { _ = uplink.Serve(func(*proto.Frame) {}) })
	tasks.Go(func() {
		defer hub.Close()
		_ = hub.Serve(func(f *proto.Frame) {
			if f.GetGroup().GetOpen() != nil {
				hub.Reply(f, (&proto.GroupFrame_Page{Start: &proto.GroupStart{Incarnation: 1, First: 1, Next: 1}}).Frame(), nil)
			}
		})
	})
	var healthy *wire.Conn
	var client *groupClient
	for range stopped + 1 {
		var near *wire.Conn
		near, healthy = wire.Pipe()
		c, far := &caller{Peer: wire.NewPeer(near, 1), account: newAccount()}, healthy
		defer func() {
			far.Close()
			c.Close()
		}()
		c.id.Store(&proto.Identity{Name: "ann", Role: proto.Role_ROLE_ADMIN})
		client = &groupClient{caller: c, groups: x}
		client.startReader(&proto.GroupFrame_Read{Id: 1, Cursor: &proto.GroupCursor{Group: "ops"}})
		if _, err := healthy.Receive(); err != nil { // the start
			t.Fatal(err)
		}
	}

	for seq := uint64(1); seq <= 16*recentBytes/size; seq++ {
		s.hubs.fanout.add(&proto.GroupFrame_Page{Id: 1, Blocks: []*proto.GroupBlock{{First: seq, Last: seq, Packed: make([]byte, size)}}})
		if f, err := healthy.Receive(); err != nil || f.GetGroup().GetPage().GetBlocks()[0].First != seq {
			t.Fatalf("the healthy reader did not get entry %d: %v", seq, err)
		}
		client.reader(1).give(1)
	}
	// A link holds a page that is being written, the pipe's copy of it, and a page that waits. More than this has passed.
	const bound = recentBytes + stopped*4*group.PageBytes
	var stats runtime.MemStats
	runtime.GC()
	if runtime.ReadMemStats(&stats); stats.HeapAlloc > bound {
		t.Errorf("the station holds %d MiB, and the bound is %d", stats.HeapAlloc>>20, bound>>20)
	}
}
