package groups

import (
	"log/slog"
	"runtime"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/identity"
)

// TestGroupHistoryStaysOnDisk measures with the database closed. Its caches are bounded, but how full they are depends on timing.
func TestGroupHistoryStaysOnDisk(t *testing.T) {
	dir := t.TempDir()
	var db *store.DB
	open := func() {
		var err error
		if db, err = store.OpenDB(vfs.Default, dir, slog.New(slog.DiscardHandler)); err != nil {
			t.Fatal(err)
		}
	}
	open()
	defer func() { _ = db.Close() }()
	x := New(nil, nil, nil) // applying needs no replica
	update := func(write func(tx kv.Txn) error) {
		if err := db.Shard(0).State().Update(store.NoSync, write); err != nil {
			t.Fatal(err)
		}
		x.Committed()
	}
	update(func(tx kv.Txn) error {
		identity.Mirror(tx, &proto.Identity{Name: "ann", Role: proto.Role_ROLE_ADMIN, Revision: 1})
		_, err := hubside.Begin(tx, 1).Create(group.Ref{Name: "ops"}, "ann", nil)
		return err
	})
	const batch = 500
	send := &proto.GroupSend{Origin: &proto.GroupOrigin{Group: "ops", Sender: "ann", Birth: 1}, First: 1}
	for range batch {
		send.Packed = group.Pack(send.Packed, make([]byte, 100))
	}
	heapAt := func(messages uint64) int64 {
		for ; send.First <= messages; send.First, send.Confirmed = send.First+batch, send.Confirmed+batch {
			update(func(tx kv.Txn) error {
				sent := x.apply(&replica.Entry{Tx: tx, Stamp: 1}, &proto.GroupCommand{Body: &proto.GroupCommand_Send{Send: send}}).(*proto.GroupSent)
				if len(sent.Outcomes) != 1 || sent.Outcomes[0].Refusal != nil {
					t.Fatalf("the answer is %v", sent)
				}
				return nil
			})
		}
		if err := db.Close(); err != nil {
			t.Fatal(err)
		}
		db = nil
		defer open()
		defer runtime.KeepAlive(x)
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the first only moves pooled objects aside
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	if early, late := heapAt(100_000), heapAt(1_000_000); late-early > 30<<20 {
		t.Errorf("the heap grew from %d to %d MiB, for 90 MB of messages", early>>20, late>>20)
	}
}
