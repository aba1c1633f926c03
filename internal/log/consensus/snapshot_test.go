package consensus

import (
	"bytes"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/test/memdisk"
)

// leaveBehind stops a follower, and returns once no log can bring it up to date.
func (c *cluster) leaveBehind() (behind *hub) {
	leader, followers := c.roles()
	behind = followers[0]
	c.propose(behind, "early")
	c.stop(behind)
	c.cutPast(leader, behind.Status().Applied+10)
	return behind
}

func (c *cluster) cutPast(via *hub, index uint64) {
	for _, h := range c.live() {
		for h.Status().FirstIndex <= index {
			c.fill(via, fmt.Sprint("fill", via.Status().Applied, "-"), 10, 2000)
		}
	}
}

func TestCatchUpBySnapshot(t *testing.T) {
	c := newCluster(t, 3, smallLog)
	behind := c.leaveBehind()
	want := c.agreed()
	c.open(behind)
	c.must(behind.db.Shard(0).State().Update(store.Sync, func(tx kv.Txn) error {
		tx.Set(kv.Table("test/stale"), nil)
		return nil
	}))
	// A reader that began before the snapshot keeps its view.
	c.must(behind.db.Shard(0).State().View(func(r kv.Reader) error {
		c.start(behind)
		c.checkKept(want)
		if r.Get(placeKeys.Prefix("early")) == nil || kv.Number(r, countKey) != 2 {
			t.Error("the snapshot changed what an open view sees")
		}
		return nil
	}))
	if behind.machine.restored.Load() == 0 {
		t.Error("the machine was not told of a snapshot")
	}
	c.must(behind.db.Shard(0).State().View(func(r kv.Reader) error {
		if r.Get(kv.Table("test/stale")) != nil {
			t.Error("a key outlived the snapshot")
		}
		return nil
	}))
	c.stop(behind)
	c.start(behind)
	c.checkKept(want)
}

func TestARunningHubAppliesToTheSnapshotAndNotToWhatItHad(t *testing.T) {
	c := newCluster(t, 3, smallLog)
	leader, followers := c.roles()
	behind := followers[0]
	c.propose(behind, "early")
	restored := behind.machine.restored.Load()
	c.isolate(behind)
	for index := leader.Status().Applied + 10; min(leader.Status().FirstIndex, followers[1].Status().FirstIndex) <= index; {
		c.fill(leader, fmt.Sprint("fill", leader.Status().Applied, "-"), 10, 2000)
	}
	c.heal()
	c.await("a snapshot is installed", func() bool { return behind.machine.restored.Load() > restored })
	if got, places := c.propose(behind, "late").place, c.agreed(); got != uint64(len(places)) {
		t.Errorf("the last of %d commands got the place %d", len(places), got)
	}
}

func TestCutKeepsATail(t *testing.T) {
	c := newCluster(t, 1, smallLog)
	h := c.hubs[0]
	c.cutPast(h, 100)
	for range 100 {
		c.fill(h, "x", 1, 200)
		if s := h.Status(); s.Applied < s.FirstIndex {
			t.Fatalf("the log keeps no tail: %+v", s)
		}
	}
	stored := 0
	c.must(h.db.Shard(0).Log().View(func(r kv.Reader) error {
		for _, value := range r.Scan(entryTable, entryTable.End()) {
			stored += len(value)
		}
		return nil
	}))
	if stored > 2*int(h.cfg.LogBytes) {
		t.Errorf("the log holds %d bytes, and the limit is %d", stored, h.cfg.LogBytes)
	}
}

func TestSlowSnapshotHoldsTheLog(t *testing.T) {
	c := newCluster(t, 1, smallLog)
	leader, joiner := c.hubs[0], c.newHub()
	c.fill(leader, "large", 1, 10_000)
	g := c.newGate()
	c.intercept(func(p *pipe, data []byte) bool {
		for ; p.lane == snapshotLane && len(data) > 1 && g.ctx.Err() == nil; data = data[1:] {
			g.reached.Store(true)
			_, _ = p.Conn.Write(data[:1])
			time.Sleep(10 * time.Millisecond)
		}
		_, _ = p.Conn.Write(data)
		return false
	})
	c.start(joiner)
	c.must(leader.AddLearner(c.ctx, joiner.self))
	c.await("a snapshot is under way", g.reached.Load)
	first := leader.Status().Applied + 1
	c.fill(leader, "x", 100, 2000)
	if got := leader.Status().FirstIndex; got > first {
		t.Errorf("the log starts at %d, and the snapshot needs %d", got, first)
	}

	// A follower that dies lets go.
	c.isolate(joiner)
	g.open()
	c.await("the log is cut", func() bool { return leader.Status().FirstIndex > first })
	c.heal()
	c.awaitVoters(2)
	c.agreed()
}

func TestSnapshotSwallowsASubmission(t *testing.T) {
	// With no ticks, the third hub neither leads nor sends a submission again for want of progress.
	c := newCluster(t, 3, func(h *hub, cfg *Config) {
		if smallLog(h, cfg); h.self.ID == 3 {
			noTicks(h, cfg)
		}
	})
	leader, other, deaf := c.hubs[0], c.hubs[1], c.hubs[2]
	g := c.newGate()
	c.intercept(func(p *pipe, _ []byte) bool {
		if p.to == deaf.self.Name && p.lane == snapshotLane {
			g.pass()
		}
		return p.to != deaf.self.Name || p.lane != entryLane || g.ctx.Err() != nil
	})
	restored := deaf.machine.restored.Load()
	result := make(chan []any, 1)
	c.must(deaf.Submit(c.ctx, Bulk, func(r []any, _ error) { result <- r }, []byte("swallowed")))
	c.await("the command is applied", func() bool { return c.places(leader)["swallowed"] != 0 })
	for index := leader.Status().Applied; min(leader.Status().FirstIndex, other.Status().FirstIndex) <= index; {
		c.fill(leader, "x", 10, 2000)
	}
	g.open()
	if r := <-result; len(r) != 1 || r[0].(receipt).place != 2 || deaf.machine.restored.Load() == restored {
		t.Errorf("got %v; want place 2, after a snapshot", r)
	}
}

func TestDamagedSnapshotIsRefused(t *testing.T) {
	c := newCluster(t, 1, nil)
	leader, joiner := c.hubs[0], c.newHub()
	c.propose(leader, "name=value")
	var damaged atomic.Bool
	c.intercept(func(p *pipe, data []byte) bool {
		if i := bytes.Index(data, []byte("founded")); p.lane == snapshotLane && i >= 0 && !damaged.Swap(true) {
			data[i+1] = 'O'
		}
		return true
	})
	c.start(joiner)
	c.must(leader.AddLearner(c.ctx, joiner.self))
	c.awaitVoters(2)
	if !damaged.Load() || !maps.Equal(c.places(leader), c.places(joiner)) {
		t.Errorf("the joiner has %v", c.places(joiner))
	}
}

func TestPowerCutAtEachStepOfAnInstall(t *testing.T) {
	c := newCluster(t, 3, smallLog)
	behind := c.leaveBehind()
	want := c.agreed()
	c.open(behind)
	before := c.places(behind)
	var (
		mu    sync.Mutex
		disks []*memdisk.Disk
		rng   = rand.New(rand.NewPCG(3, 4))
	)
	behind.onDisk.Store(new(func(op errorfs.Op) {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			mu.Lock()
			defer mu.Unlock()
			disks = append(disks, behind.disk(nil), behind.disk(rng))
		}
	}))
	c.start(behind)
	c.checkKept(want)
	behind.onDisk.Store(nil)
	c.stop(behind)
	disks = append(disks, behind.disk(nil))

	// Each disk is started apart from the cluster, to which it would seem to have lost acknowledged entries.
	apart := emptyCluster(t, func(_ *hub, cfg *Config) { cfg.Log = slog.New(slog.DiscardHandler) })
	var old, installed int
	for i, disk := range disks {
		h := &hub{self: behind.self, fs: disk, path: behind.path}
		apart.start(h)
		places := apart.places(h)
		if left, _ := disk.List("db/incoming"); len(left) > 0 {
			t.Errorf("disk %d still has %v", i, left)
		}
		apart.stop(h)
		apart.must(h.Err())
		switch {
		case maps.Equal(places, want):
			installed++
		case len(places) <= len(before):
			old++
		default:
			t.Errorf("disk %d has %d commands; want %d or %d", i, len(places), len(before), len(want))
		}
	}
	if old == 0 || installed == 0 {
		t.Errorf("%d disks are from before the install and %d from after; want both", old, installed)
	}
}

func TestPowerCutEverywhereDuringASnapshot(t *testing.T) {
	c := newCluster(t, 3, smallLog)
	behind := c.leaveBehind()
	c.fill(c.live()[0], "large", 4, bufferBytes)
	want := c.agreed()
	var writes atomic.Int64
	c.intercept(func(p *pipe, _ []byte) bool { return p.lane != snapshotLane || writes.Add(1) <= 2 })
	c.start(behind)
	c.await("part of a snapshot has arrived", func() bool { return writes.Load() > 2 })
	c.cutPower(rand.New(rand.NewPCG(5, 6)), c.hubs...)
	c.intercept(nil)
	for _, h := range c.hubs {
		c.start(h)
	}
	c.checkKept(want)
}
