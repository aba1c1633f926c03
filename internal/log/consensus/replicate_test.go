package consensus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
)

func TestEachHubGetsItsOwnResults(t *testing.T) {
	c := newCluster(t, 3, nil)
	for i, h := range c.hubs {
		results := make(chan []any, 1)
		done := func(r []any, _ error) { results <- r }
		c.must(h.Submit(c.ctx, Bulk, done, []byte(h.self.Name+"a"), []byte(h.self.Name+"b")))
		for j, result := range <-results {
			if got, place := result.(receipt), uint64(2+2*i+j); got.hub != h.self.Name || got.place != place {
				t.Errorf("%s got %+v; want its own result, with place %d", h.self.Name, got, place)
			}
		}
	}
	if places := c.agreed(); len(places) != 7 || places["founded"] != 1 {
		t.Errorf("the ledger is %v; want the founding state and six commands", places)
	}
}

func TestFoundingAndRestart(t *testing.T) {
	// With no ticks, only a sole voter that campaigns at once can lead.
	c := emptyCluster(t, noTicks)
	h := c.newHub()
	c.open(h)
	broken := errors.New("broken")
	wantError(t, Found(h.db.Shard(0), h.self, func(kv.Txn) error { return broken }), broken, "")
	if has, err := HasState(h.db.Shard(0)); has || err != nil {
		t.Fatalf("after a failed Found, HasState = %v, %v", has, err)
	}
	c.must(Found(h.db.Shard(0), h.self, nil))
	c.cutPower(nil, h)
	c.open(h)
	if has, err := HasState(h.db.Shard(0)); !has || err != nil {
		t.Fatalf("after Found and a power cut, HasState = %v, %v", has, err)
	}
	wantError(t, Found(h.db.Shard(0), h.self, nil), fault.Exists, "already holds")

	acked := map[string]uint64{}
	for i := range 5 {
		c.start(h)
		// The last command's state was never synced, so this read must wait for the log to be replayed.
		c.must(h.Read(c.ctx))
		if places := c.places(h); len(places) != i {
			t.Fatalf("after %d commands and a power cut, a read sees %v", i, places)
		}
		c.must(h.Read(c.ctx)) // of an idle hub, which has no other event to wake it
		acked[fmt.Sprint(i)] = c.propose(h, fmt.Sprint(i)).place
		c.cutPower(nil, h)
	}
	c.start(h)
	c.checkKept(acked)
	c.stop(h)

	h.self.ID++
	_, err := Start(c.config(h))
	wantError(t, err, fault.Invalid, "own data directory")
}

func TestLeaderStopsUnderLoad(t *testing.T) {
	c := newCluster(t, 3, nil)
	for round := range 3 {
		prefix := fmt.Sprint("round", round)
		leader, followers := c.roles()
		tr := c.startTraffic(prefix, c.hubs...)
		tr.awaitMore(300)
		c.stop(leader)
		tr.awaitMore(300)
		c.start(leader)
		acked := tr.finish()
		places := c.checkKept(acked)
		for _, h := range followers {
			for i := 0; tr.calls[commandName(prefix, h, i)] > 0; i++ {
				name := commandName(prefix, h, i)
				if acked[name] == 0 || i > 0 && places[name] < places[commandName(prefix, h, i-1)] {
					t.Fatalf("%s failed, or overtook the command before it", name)
				}
			}
		}
	}
}

func TestPowerCutEverywhere(t *testing.T) {
	c := newCluster(t, 3, smallLog)
	rng := rand.New(rand.NewPCG(1, 2))
	for round := range 8 {
		tr := c.startTraffic(fmt.Sprint("round", round), c.hubs...)
		tr.awaitMore(100 + rng.IntN(1000))
		acked := tr.acknowledged()
		if round%2 == 0 {
			c.cutPower(nil, c.hubs...)
		} else {
			c.cutPower(rng, c.hubs...)
		}
		tr.finish()
		// Any majority must have everything.
		late := rng.IntN(3)
		for i, h := range c.hubs {
			if i != late {
				c.start(h)
			}
		}
		c.checkKept(acked)
		c.start(c.hubs[late])
		c.checkKept(acked)
	}
	if first := c.hubs[0].Status().FirstIndex; first < 10 {
		t.Errorf("the log starts at %d, so no power cut met a cut of the log", first)
	}
}

func TestMixedFaults(t *testing.T) {
	c := newCluster(t, 3, smallLog)
	rng := rand.New(rand.NewPCG(7, 8))
	acked := map[string]uint64{}
	for round := range 12 {
		victim, followers := c.roles()
		if rng.IntN(3) == 0 {
			victim = followers[0]
		}
		tr := c.startTraffic(fmt.Sprint("round", round), c.hubs...)
		tr.awaitMore(50)
		// A leader that is cut off under load is left with entries that must be overwritten.
		c.isolate(victim)
		tr.awaitMore(50 + rng.IntN(2)*1000)
		c.heal()
		if rng.IntN(2) == 0 {
			tr.awaitMore(rng.IntN(100))
			c.cutPower(rng, victim)
			c.start(victim)
		}
		maps.Copy(acked, tr.finish())
	}
	c.checkKept(acked)
}

func TestNothingIsAcknowledgedBeforeAMajoritySyncs(t *testing.T) {
	c := newCluster(t, 3, realTick)
	leader, followers := c.roles()
	gates := []*gate{c.holdSync(followers[0]), c.holdSync(followers[1])}
	_, err := leader.Propose(c.brief(), Urgent, []byte("held"))
	wantError(t, err, fault.Unavailable, "")
	gates[0].open()
	c.propose(leader, "freed")
}

func TestLeaderWithStalledDiskGivesWay(t *testing.T) {
	c := newCluster(t, 3, nil)
	leader, followers := c.roles()
	c.holdSync(leader)
	c.propose(followers[0], "first")
	c.propose(followers[0], "second")
}

func TestStalledMachineDoesNotStallOthers(t *testing.T) {
	c := newCluster(t, 2, nil)
	leader, followers := c.roles()
	g := c.holdApply(leader)
	// Both hubs must go on acknowledging entries and heartbeats for these to succeed.
	for i := range 10 {
		c.propose(followers[0], fmt.Sprint(i))
		c.must(followers[0].Read(c.ctx))
	}
	wantError(t, leader.Read(c.brief()), fault.Unavailable, "")
	g.open()
	c.agreed()
}

func TestReadSeesEveryEarlierWrite(t *testing.T) {
	c := newCluster(t, 3, nil)
	var wg sync.WaitGroup
	for i, writer := range c.hubs {
		reader := c.hubs[(i+1)%3]
		wg.Go(func() {
			for j := range 100 {
				name := commandName("read", writer, j)
				_, err := writer.Propose(c.ctx, Urgent, []byte(name))
				err = errors.Join(err, reader.Read(c.ctx), reader.db.Shard(0).State().View(func(r kv.Reader) error {
					if r.Get(placeKeys.Prefix(name)) == nil {
						return fmt.Errorf("%s does not see %s", reader.self.Name, name)
					}
					return nil
				}))
				if err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
}

func TestCutOffLeaderAnswersNothing(t *testing.T) {
	c := newCluster(t, 3, nil)
	old, _ := c.roles()
	c.isolate(old)
	read, written := make(chan error, 1), make(chan error, 1)
	go func() { read <- old.Read(c.ctx) }()
	c.must(old.Submit(c.ctx, Urgent, func(_ []any, err error) { written <- err }, []byte("patient")))
	wantError(t, old.Read(c.brief()), fault.Unavailable, "majority")

	leader, _ := c.roles()
	c.propose(leader, "meanwhile")
	c.await("the old leader steps down", func() bool { return old.Status().Leader == 0 })
	impatient := make(chan error, 1)
	ctx, cancel := context.WithCancel(c.ctx)
	c.must(old.Submit(ctx, Urgent, func(_ []any, err error) { impatient <- err }, []byte("impatient")))
	cancel()
	wantError(t, <-impatient, fault.Unavailable, "no leader")
	if len(read)+len(written) > 0 {
		t.Fatal("a hub that was cut off gave an answer")
	}

	c.heal()
	c.must(errors.Join(<-read, <-written))
	if places := c.agreed(); places["patient"] != 3 || places["impatient"] != 0 {
		t.Errorf("the ledger is %v", places)
	}
}

func TestLostSubmissionIsSentAgain(t *testing.T) {
	c := newCluster(t, 3, nil)
	_, followers := c.roles()
	var lost atomic.Bool
	c.intercept(func(_ *pipe, data []byte) bool {
		return !bytes.Contains(data, []byte("unlucky")) || lost.Swap(true)
	})
	c.propose(followers[0], "unlucky")
	if !lost.Load() {
		t.Error("nothing was lost")
	}
}

func TestStampFollowsTheMedianClock(t *testing.T) {
	var skews [4]atomic.Int64
	c := newCluster(t, 3, func(h *hub, cfg *Config) {
		cfg.Now = func() time.Time { return time.Now().Add(time.Duration(skews[h.self.ID].Load())) }
	})
	const year = int64(365 * 24 * time.Hour)
	leader, followers := c.roles()
	skews[leader.self.ID].Store(year)
	check := func() int64 {
		t.Helper()
		stamp := c.propose(leader, "x").stamp
		if ahead := time.Until(time.Unix(0, stamp)); ahead.Abs() > patience {
			t.Fatalf("with one clock a year ahead, the stamp is %v ahead", ahead)
		}
		return stamp
	}
	check()

	// The fast hub has never heard from the third since it started.
	c.stop(followers[1])
	c.stop(leader)
	c.start(leader)
	for h, _ := c.roles(); h != leader; h, _ = c.roles() {
		c.must(h.HandOver(c.ctx))
	}
	last := check()

	skews[leader.self.ID].Store(-year)
	if stamp := c.propose(leader, "y").stamp; stamp < last {
		t.Errorf("the stamp went back by %v", time.Duration(last-stamp))
	}

	skews[leader.self.ID].Store(year)
	skews[followers[0].self.ID].Store(year)
	c.await("the stamp follows two clocks", func() bool { return c.propose(leader, "z").stamp > last+year/2 })
}

func TestTimeIgnoresOneWrongClock(t *testing.T) {
	var skews [4]atomic.Int64
	c := newCluster(t, 3, func(h *hub, cfg *Config) {
		cfg.Now = func() time.Time { return time.Now().Add(time.Duration(skews[h.self.ID].Load())) }
	})
	leader, _ := c.roles()
	for _, skew := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		skews[leader.self.ID].Store(int64(skew))
		c.await("the leader goes by the others' clocks", func() bool { return time.Until(time.Unix(0, leader.Time())).Abs() < time.Hour })
	}
}

func TestUrgentOvertakesBulk(t *testing.T) {
	for _, from := range []string{"leader", "follower"} {
		t.Run(from, func(t *testing.T) {
			// With no ticks there is no election, which would open a second window for bulk.
			c := newCluster(t, 1, noTicks)
			leader, follower := c.hubs[0], c.newHub()
			c.start(follower)
			c.must(leader.AddLearner(c.ctx, follower.self))
			c.must(follower.Read(c.ctx))
			h := map[string]*hub{"leader": leader, "follower": follower}[from]
			g := c.holdApply(leader)
			const count, size = 24, 256 << 10
			var bulk sync.WaitGroup
			for i := range count {
				bulk.Add(1)
				c.must(h.Submit(c.ctx, Bulk, func([]any, error) { bulk.Done() }, fmt.Appendf(nil, "bulk%d=%s", i, make([]byte, size))))
			}
			c.await("the leader is stuck on bulk", g.reached.Load)
			c.must(h.Submit(c.ctx, Urgent, nil, []byte("urgent")))
			c.await("the urgent command is applied", func() bool { return c.places(follower)["urgent"] != 0 })
			g.open()
			bulk.Wait()
			if ahead := c.agreed()["urgent"] - 2; ahead*size > maxBulkWindow+size {
				t.Errorf("%d of %d bulk commands went first", ahead, count)
			}
		})
	}
}

func TestFullClassPushesBack(t *testing.T) {
	c := emptyCluster(t, nil)
	h := c.newHub()
	c.start(h)
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	wantError(t, h.Submit(ctx, Bulk, nil, make([]byte, MaxSubmission+1)), fault.TooLarge, "limit")
	wantError(t, h.Submit(ctx, membership, nil), fault.Invalid, "class")
	for range pendingBytes >> 20 {
		c.must(h.Submit(ctx, Bulk, nil, make([]byte, 1<<20)))
	}
	wantError(t, h.Submit(c.brief(), Bulk, nil, []byte("more")), fault.Unavailable, "no leader")
	c.must(h.Submit(ctx, Urgent, nil, []byte("urgent")))

	cancel()
	failed := make(chan error, 1)
	c.must(h.Submit(c.ctx, Bulk, func(_ []any, err error) { failed <- err }, []byte("more")))
	c.stop(h)
	wantError(t, <-failed, fault.Unavailable, "shutting down")
	wantError(t, h.Submit(c.ctx, Urgent, nil), fault.Unavailable, "shutting down")
	c.must(h.Err())
}

func TestMachineErrorStopsTheNode(t *testing.T) {
	c := newCluster(t, 1, nil)
	h, broken := c.hubs[0], errors.New("broken")
	h.machine.before.Store(new(func([][]byte) error { return broken }))
	_, err := h.Propose(c.ctx, Urgent, []byte("x"))
	wantError(t, err, fault.Unavailable, "broken")
	c.stoppedWith(h, broken, "applying log entry")
}

func TestCloseLeavesNoGoroutine(t *testing.T) {
	c := newCluster(t, 3, nil)
	tr := c.startTraffic("x", c.hubs...)
	tr.awaitMore(100)
	c.close()
	tr.finish()
	// A goroutine can still be seen for a moment after it has told its owner that it is done.
	c.await("no goroutine runs this package", func() bool {
		stacks := make([]byte, 1<<20)
		_, others, _ := strings.Cut(string(stacks[:runtime.Stack(stacks, true)]), "\n\n")
		return !strings.Contains(others, "internal/log/consensus.")
	})
}
