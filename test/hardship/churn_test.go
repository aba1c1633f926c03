package hardship

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/role/worker"
	"github.com/baton/baton/internal/run/guard"
	"github.com/baton/baton/test/rig"
)

var churnFor = flag.Duration("churn", 0, "churn for this long, at ten rounds a second; by default there are 60 rounds")

// usage is what the whole process holds: three hubs, a station, a worker and the clients.
type usage struct {
	goroutines, handles int
	objects, heap       uint64
}

func measure() usage {
	runtime.GC()
	runtime.GC() // the first only moves pooled objects aside
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	handles, _ := os.ReadDir("/proc/self/fd") // other systems count none
	return usage{runtime.NumGoroutine(), len(handles), memory.HeapObjects, memory.HeapAlloc}
}

func (u usage) String() string {
	return fmt.Sprintf("%d goroutines, %d file handles, %d objects in %.1f MiB", u.goroutines, u.handles, u.objects, float64(u.heap)/(1<<20))
}

func (c *cluster) startWorker(at *server) {
	self, err := os.Executable()
	need(c.t, err)
	ctx, stop := context.WithCancel(context.Background())
	config := worker.ServerConfig{
		Config: worker.Config{
			Offer:    &proto.WorkerOffer{Slots: 2, MinSlots: 2, MaxSlots: 2, Services: []string{"echo"}},
			Services: map[string][]string{"echo": {self, echoCommand}}, Guard: []string{self, guard.Command},
			LockTTL: time.Minute, Log: c.log("worker"),
		},
		Data: c.t.TempDir(), Join: node.Joining{Addresses: []string{at.address}, Token: c.token("worker", "worker")}, Ready: func(string) {},
	}
	ended := make(chan error, 1)
	go func() { ended <- worker.Serve(ctx, config) }()
	c.t.Cleanup(func() {
		stop()
		need(c.t, <-ended)
	})
}

// churn makes and drops one of everything. Some of it is done by a client that stays, and some by one that goes.
func (c *cluster) churn(n int, stays *baton.Client, guest string) {
	t, name := c.t, fmt.Sprint("churn/", n)
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	goes := c.connect(baton.Config{Creds: guest}, c.servers[n%len(c.servers)])
	defer goes.Close()

	need(t, takeATurn(ctx, stays, name), takeATurn(ctx, goes, name))
	_, err := stays.LockKept(ctx, "owner", []string{name + "/kept"})
	need(t, err, stays.Unlock(ctx, "owner", name+"/kept"))

	group := stays.Group(name)
	need(t, group.Create(ctx, baton.GroupConfig{Open: true, History: true}), goes.Group(name).Join(ctx))
	_, err = goes.Group(name).Publish(ctx, noise(n, 100), baton.Stored())
	need(t, err)
	for _, reader := range []*baton.Client{stays, goes} {
		for entry, err := range reader.Group(name).Entries(ctx, baton.From(1)) {
			if need(t, err); entry.Kind == baton.KindMessage {
				break
			}
		}
	}
	need(t, group.Delete(ctx))

	sale := stays.Auction(name)
	need(t, sale.Create(ctx, baton.AuctionConfig{Lots: []baton.Lot{{ID: "1"}}}), sale.Start(ctx), goes.Auction(name).Join(ctx))
	_, err = goes.Auction(name).Bid(ctx, baton.Bid{Lot: "1", Amount: 500})
	need(t, err, sale.Close(ctx), sale.Delete(ctx))

	if n%3 == 0 { // each starts a process. With four servers, they come from each in turn
		input := noise(n, inputSize)
		result, err := goes.Run(ctx, baton.Agent{Service: "echo", Site: "site1", Input: input})
		if need(t, err); !bytes.Equal(result.Output, input) {
			t.Fatalf("agent %d gave back other bytes", n)
		}
	}

	// A link that vanishes in the middle of everything.
	rude, err := openLink(t, guest, c.servers[n%len(c.servers)], nil)
	need(t, err)
	rude.Send(attach(uint64(n), 2*time.Second), request(1, name+"/left"), subscribe(1, "all"), observe(1, name+"/nobody"))
	_, err = rude.Call(ctx, askStatus())
	rude.close()
	need(t, err)
}

// It is not parallel, since it counts what the whole process holds.
func TestChurnLeavesNothingBehind(t *testing.T) {
	const slack = 8
	warmUp, rounds := 12, 60
	if testing.Short() { // enough for the race detector to see each kind of churn
		warmUp, rounds = 4, 2
	}
	c := newCluster(t, 3, 1, func(c *cluster) {
		c.logBytes = 1 << 20
		c.newDisk = func(string) *disk { return nil } // real files, with real handles
	})
	c.startWorker(c.servers[3])
	stays, guest := c.dial(c.user("ann", everything...), c.servers[3]), c.user("bob", everything...)
	n := 0
	for ; n < warmUp; n++ {
		c.churn(n, stays, guest)
	}
	first := measure()
	t.Logf("after %d rounds: %v", n, first)

	// Idle batons and the feeds of locks are kept for a minute, so memory is judged only by a run of several.
	var minutes []usage
	pace := time.NewTicker(100 * time.Millisecond)
	defer pace.Stop()
	for start := time.Now(); n < warmUp+rounds || time.Since(start) < *churnFor; n++ {
		if c.churn(n, stays, guest); *churnFor == 0 {
			continue
		}
		if <-pace.C; time.Since(start) >= time.Duration(len(minutes)+1)*time.Minute {
			minutes = append(minutes, measure())
			t.Logf("after %d minutes and %d rounds: %v", len(minutes), n+1, minutes[len(minutes)-1])
		}
	}
	defer func() {
		if t.Failed() {
			need(t, pprof.Lookup("goroutine").WriteTo(t.Output(), 1))
		}
	}()
	// Each database has a few logs and tables open, as many as its compactions have left.
	tables := 0
	if *churnFor > 0 {
		tables = 10 * len(c.servers)
	}
	rig.Until(t, "the counts are back where they were", func() bool {
		handles, _ := os.ReadDir("/proc/self/fd")
		return runtime.NumGoroutine() <= first.goroutines+slack && len(handles) <= first.handles+slack+tables
	})
	t.Logf("after %d rounds: %v", n, measure())
	if half := len(minutes) / 2; half >= 2 {
		peak := func(all []usage) (most uint64) {
			for _, u := range all {
				most = max(most, u.objects)
			}
			return most
		}
		if early, late := peak(minutes[:half]), peak(minutes[half:]); late > early+early/4 {
			t.Errorf("there were at most %d objects in the first half, and %d in the second", early, late)
		}
	}
}
