package hub

import (
	"log/slog"
	"runtime"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/group"
	"github.com/baton/baton/internal/identity"
	"github.com/baton/baton/internal/kv"
	"github.com/baton/baton/internal/node"
	"github.com/baton/baton/internal/proto"
	"github.com/baton/baton/internal/store"
)

// TestGroupHistoryStaysOnDisk leaves out the store's caches, which have fixed sizes and are not on Go's heap.
func TestGroupHistoryStaysOnDisk(t *testing.T) {
	db, err := store.OpenDB(vfs.Default, t.TempDir(), slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	x := newGroups(&hub{db: db, self: &node.Self{Creds: new(identity.Creds)}})
	update := func(write func(tx kv.Txn) error) {
		if err := db.State().Update(store.NoSync, write); err != nil {
			t.Fatal(err)
		}
		x.committed()
	}
	update(func(tx kv.Txn) error {
		identity.Mirror(tx, &proto.Identity{Name: "ann", Role: proto.Role_ROLE_ADMIN, Revision: 1})
		_, err := group.Begin(tx, 1).Create(group.Ref{Name: "ops"}, "ann", nil)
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
				sent := x.apply(tx, 1, &proto.GroupCommand{Body: &proto.GroupCommand_Send{Send: send}}).(*proto.GroupSent)
				if len(sent.Outcomes) != 1 || sent.Outcomes[0].Refusal != nil {
					t.Fatalf("the answer is %v", sent)
				}
				return nil
			})
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	if early, late := heapAt(100_000), heapAt(1_000_000); late-early > 30<<20 {
		t.Errorf("the heap grew from %d to %d MiB, for 90 MB of messages", early>>20, late>>20)
	}
}
