package station

import (
	"log/slog"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/rules/group"
)

// spoolOf returns a spool that finds these batches on its disk. Its relay has no link, so it only collects them.
func spoolOf(t *testing.T, batches ...*proto.GroupSend) *spool {
	db, err := store.OpenDB(vfs.NewMem(), "db", slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	err = db.Local().Update(store.NoSync, func(tx kv.Txn) error {
		for i, send := range batches {
			kv.Save(tx, spooled.Number(uint64(i+1)), send)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	p, err := newSpool(bareStation(t, Config{DB: db}))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func storedBatch(name string, nonce, first uint64, messages ...string) *proto.GroupSend {
	send := &proto.GroupSend{Origin: &proto.GroupOrigin{Sender: "ann", Group: name, Nonce: nonce}, First: first}
	for _, m := range messages {
		send.Packed = group.Pack(send.Packed, []byte(m))
	}
	return send
}

// deliverRound has a hub answer all that the spool hands over, and returns the batches that it took.
func deliverRound(t *testing.T, p *spool, takes func(*proto.GroupSend) bool) (taken []*proto.GroupSend) {
	if err := p.deliver(); err != nil {
		t.Fatal(err)
	}
	for _, b := range p.station.hubs.relay.waiting {
		if takes(b.send) {
			taken = append(taken, b.send)
		}
		b.done(&proto.GroupSent{Resend: !takes(b.send)})
	}
	if err := p.settle(p.answered); err != nil {
		t.Fatal(err)
	}
	p.station.hubs.relay.waiting, p.answered = nil, nil
	return taken
}

func TestAGroupWithNoRoomHoldsUpNoOther(t *testing.T) {
	const many = 3 * group.LinkBatches
	var batches []*proto.GroupSend
	for n := range uint64(many) {
		batches = append(batches, storedBatch("large", 1, n+1, "x"))
	}
	p := spoolOf(t, append(batches, storedBatch("small", 1, 1, "y"))...)
	for range 2 {
		deliverRound(t, p, func(send *proto.GroupSend) bool { return send.Origin.Group == "small" })
	}
	if len(p.entries) != many {
		t.Fatalf("%d batches are left, and %d are for the large group", len(p.entries), many)
	}
	var taken []*proto.GroupSend
	for range 20 {
		taken = append(taken, deliverRound(t, p, func(*proto.GroupSend) bool { return true })...)
	}
	if !slices.EqualFunc(taken, batches, func(a, b *proto.GroupSend) bool { return a.First == b.First }) {
		t.Errorf("once there was room, %d of %d batches came, or not in order", len(taken), many)
	}
	if p.cost != 0 || len(p.routes)+len(p.instances)+len(p.couriers[p.station.hubs].behind) != 0 {
		t.Errorf("the empty spool costs %d, and keeps %v, %v and %v", p.cost, p.routes, p.instances, p.couriers[p.station.hubs].behind)
	}
}

func TestASpooledBatchNamesTheInstanceBeforeIt(t *testing.T) {
	p := spoolOf(t, storedBatch("ops", 1, 1, "a", "b"), storedBatch("other", 2, 1, "x"), storedBatch("ops", 3, 1, "c"))
	taken := deliverRound(t, p, func(*proto.GroupSend) bool { return true })
	if taken[0].After != nil || taken[1].After != nil || !proto.Equal(taken[2].After, &proto.GroupPlace{Nonce: 1, Counter: 2}) {
		t.Errorf("the spool sent %v", taken)
	}
}

func TestASpoolTellsADifferentMessageFromARepeat(t *testing.T) {
	p := spoolOf(t, storedBatch("ops", 1, 1, "a", "b"), storedBatch("ops", 1, 3, "c"))
	_ = p.station.DB.Local().View(func(r kv.Reader) error {
		for third, want := range map[string]uint64{"c": 0, "C": 3} {
			o := offer{&batch{send: storedBatch("ops", 1, 2, "b", third, "d")}, 4}
			if got := p.firstDifferent(r, o); got != want {
				t.Errorf("with %q, the first difference is at %d, want %d", third, got, want)
			}
		}
		return nil
	})
}
