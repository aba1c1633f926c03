package hardship

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/test/rig"
)

var (
	cuts      = flag.Int("cuts", 0, "power cuts in each test of them; by default 48 of the hubs and 160 of a station")
	powerSeed = flag.Uint64("seed", 1, "chooses where the power is cut, and which unsynced blocks survive")
)

var errForgotten = errors.New("something that was acknowledged has been forgotten")

func forgotten(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errForgotten, fmt.Sprintf(format, args...))
}

// outage cuts the power to every server at once, between two operations on some disk.
type outage struct {
	*cluster
	rng *rand.Rand
	// keptPercent is the most chance that an unsynced block has of surviving.
	keptPercent int
	next        map[*server]*disk

	mu           sync.Mutex // guards what the clients were told, too
	dark         bool       // answers no longer count, since the disks have been copied
	acknowledged int
	inSnapshot   int
	inElection   int
}

// told records an answer, unless it came after the power went.
func (o *outage) told(err error, record func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err == nil && !o.dark {
		o.acknowledged++
		record()
	}
}

func (o *outage) count() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.acknowledged
}

// strike repeats each load, and cuts the power after so many of the operations that counts accepts.
// It calls meanwhile as the loads run. The servers run on, unheeded, until restore.
func (o *outage) strike(operations int32, counts func(errorfs.Op) bool, meanwhile func(), loads ...func(context.Context)) {
	var (
		left         atomic.Int32
		due, thawed  = make(chan struct{}), make(chan struct{})
		ctx, stopAll = context.WithCancel(rig.Context(o.t))
		running      sync.WaitGroup
	)
	left.Store(operations)
	watch := func(op errorfs.Op) {
		if counts(op) && left.Add(-1) == 0 {
			close(due)
		}
		if left.Load() <= 0 { // so no disk can hold the effect of a write that another has lost
			<-thawed
		}
	}
	for _, s := range o.servers {
		s.disk.watch.Store(&watch)
	}
	thaw := sync.OnceFunc(func() { close(thawed) })
	defer running.Wait()
	defer stopAll()
	defer thaw()
	for _, load := range loads {
		running.Go(func() {
			for ctx.Err() == nil {
				load(ctx)
			}
		})
	}
	meanwhile()
	select {
	case <-due:
	case <-ctx.Done():
		o.t.Fatal("the moment for the power cut never came")
	}
	o.mu.Lock()
	o.dark = true
	o.mu.Unlock()
	for _, s := range o.servers {
		o.next[s] = s.disk.afterPowerCut(o.rng, o.rng.IntN(2)*o.rng.IntN(o.keptPercent+1))
	}
}

// restore ends what was running, once its clients have closed, and gives each server its disk.
func (o *outage) restore() {
	o.stop(o.servers...)
	for _, s := range o.servers {
		s.disk = o.next[s]
	}
	o.dark = false
}

func writes(op errorfs.Op) bool { return op.Kind.ReadOrWrite() == errorfs.OpIsWrite }

// hubTrial is three hubs, and all that their clients have been told.
type hubTrial struct {
	outage
	ann string // credentials

	messages map[uint64][]byte
	kept     map[string]uint64 // lock → fence
	fences   map[string]uint64 // lock → the highest given
	bids     map[uint64]int64  // id → amount
	serial   atomic.Int64
}

func newHubTrial(t *testing.T, seed uint64) *hubTrial {
	c := newCluster(t, 3, 0, func(c *cluster) { c.logBytes = 16 << 10 })
	x := &hubTrial{
		outage: newOutage(c, seed), ann: c.user("ann"),
		messages: map[uint64][]byte{}, kept: map[string]uint64{}, fences: map[string]uint64{}, bids: map[uint64]int64{},
	}
	ctx, admin, ann := rig.Context(t), c.connect(baton.Config{}, c.servers...), c.connect(baton.Config{Creds: x.ann}, c.servers...)
	sale := admin.Auction("sale")
	need(t, sale.Create(ctx, baton.AuctionConfig{Kind: baton.Sealed, Lots: []baton.Lot{{ID: "1"}}}), sale.Start(ctx), ann.Auction("sale").Join(ctx))
	need(t, ann.Group("log").Create(ctx, baton.GroupConfig{History: true}), ann.Close(), admin.Close())
	c.stop(c.servers...)
	return x
}

func newOutage(c *cluster, seed uint64) outage {
	return outage{cluster: c, rng: rand.New(rand.NewPCG(*powerSeed, seed)), keptPercent: 100, next: map[*server]*disk{}}
}

func (x *hubTrial) loads(ann *baton.Client, round int) []func(context.Context) {
	lent, sale := fmt.Sprint("lent/", round), ann.Auction("sale")
	return []func(context.Context){
		func(ctx context.Context) {
			data := noise(int(x.serial.Add(1)), 1500)
			seq, err := ann.Group("log").Publish(ctx, data)
			x.told(err, func() { x.messages[seq] = data })
		},
		func(ctx context.Context) {
			name := fmt.Sprint("kept/", x.serial.Add(1))
			fence, err := ann.LockKept(ctx, name, []string{name})
			x.told(err, func() { x.kept[name] = fence })
		},
		func(ctx context.Context) {
			fence, err := turn(ctx, ann)
			x.told(err, func() { x.fences["turn"] = fence })
		},
		func(ctx context.Context) {
			if hold, err := ann.Lock(ctx, lent); err == nil {
				x.told(nil, func() { x.fences[lent] = hold.Fence() })
				_ = hold.Release()                // it may have been lost
				bell.Sleep(ctx, time.Millisecond) // it needs no disk, so nothing else would pace it
			}
		},
		func(ctx context.Context) {
			amount := 100 * x.serial.Add(1)
			verdict, err := sale.Bid(ctx, baton.Bid{Lot: "1", Amount: amount})
			if verdict.Outcome == baton.BidAccepted {
				x.told(err, func() { x.bids[verdict.ID] = amount })
			}
		},
	}
}

// turn takes one lock afresh, in a way that waits for no lease from before a cut.
func turn(ctx context.Context, ann *baton.Client) (fence uint64, err error) {
	if err := ann.Unlock(ctx, "taker", "turn"); err != nil && !errors.Is(err, baton.ErrNotFound) {
		return 0, err
	}
	return ann.LockKept(ctx, "taker", []string{"turn"})
}

// round starts the hubs, checks them, and cuts their power again.
// Of every three rounds, one ends in an election with stalled syncs, and one while a hub is taking a snapshot.
func (x *hubTrial) round(n int, planted bool) error {
	first, late := x.servers, []*server(nil)
	if n%3 == 2 {
		i := x.rng.IntN(3)
		first, late = slices.Delete(slices.Clone(first), i, i+1), first[i:i+1]
	}
	x.start(first...)
	preferred := x.rng.IntN(len(first))
	ann := x.connect(baton.Config{Creds: x.ann, TTL: 2 * time.Second}, slices.Concat(first[preferred:], first[:preferred])...)
	if err := x.check(ann); err != nil {
		return errors.Join(err, ann.Close())
	}
	for _, s := range x.servers {
		s.disk.skipsSyncs.Store(planted)
	}
	var armed atomic.Bool
	before, operations, counts := len(x.messages), 1+x.rng.Int32N(60), writes
	enough := func(more int) {
		rig.Until(x.t, "there are messages to lose", func() bool {
			x.mu.Lock()
			defer x.mu.Unlock()
			return len(x.messages) >= before+more
		})
	}
	meanwhile := func() { enough(2); armed.Store(true) }
	if late != nil { // twice the log's size, so that the log alone cannot bring it up to date
		meanwhile = func() { enough(24); armed.Store(true); x.start(late...) }
		var begun atomic.Bool
		operations, counts = 1+x.rng.Int32N(24), func(op errorfs.Op) bool {
			if strings.Contains(op.Path, "incoming") && op.Kind == errorfs.OpCreate {
				begun.Store(true)
			}
			return begun.Load() && writes(op) && strings.HasPrefix(op.Path, late[0].data)
		}
		x.inSnapshot++
	}
	election := &stalledElection{hubTrial: x}
	if n%3 == 1 {
		operations = 1
		meanwhile = func() {
			enough(2)
			election.begin(ann)
			armed.Store(true)
			election.end()
		}
		x.inElection++
	}
	x.strike(operations, func(op errorfs.Op) bool {
		election.delay(op)
		return armed.Load() && counts(op)
	}, meanwhile, x.loads(ann, n)...)
	_ = ann.Close() // what it had not been told does not count
	x.restore()
	return nil
}

func (x *hubTrial) check(ann *baton.Client) error {
	ctx := rig.Context(x.t)
	messages, err := history(ctx, ann.Group("log"))
	need(x.t, err)
	for seq, data := range x.messages {
		if !bytes.Equal(messages[seq], data) {
			return forgotten("message %d", seq)
		}
	}
	var (
		locks []baton.LockInfo
		bids  []baton.PastBid
		fence uint64
	)
	need(x.t, persist(ctx, func() (err error) { locks, err = ann.Locks(ctx, "kept/"); return err }))
	need(x.t, persist(ctx, func() (err error) { bids, err = collect(ann.Auction("sale").Bids(ctx, "1")); return err }))
	need(x.t, persist(ctx, func() (err error) { fence, err = turn(ctx, ann); return err }))
	held, placed := map[string]uint64{}, map[uint64]int64{}
	for _, l := range locks {
		for _, holder := range l.Holders {
			held[holder.Owner] = holder.Fence
		}
	}
	for _, b := range bids {
		placed[b.ID] = b.Amount
	}
	for name, fence := range x.kept {
		if held[name] != fence {
			return forgotten("the kept hold %s has the fence %d, not %d", name, held[name], fence)
		}
	}
	for id, amount := range x.bids {
		if placed[id] != amount {
			return forgotten("bid %d is for %d, not %d", id, placed[id], amount)
		}
	}
	if fence <= x.fences["turn"] {
		return forgotten("the fence %d follows %d", fence, x.fences["turn"])
	}
	return nil
}

// finish also checks the fences of lent locks, which can be taken only once their leases have run out.
func (x *hubTrial) finish() error {
	x.start(x.servers...)
	var ann *baton.Client
	for _, s := range x.servers { // each answers from its own copy of the state
		ann = x.dial(x.ann, s)
		if err := x.check(ann); err != nil {
			return fmt.Errorf("at %s: %w", s.name, err)
		}
	}
	for name, highest := range x.fences {
		if name != "turn" {
			hold, err := ann.Lock(rig.Context(x.t), name)
			if need(x.t, err); hold.Fence() <= highest {
				return forgotten("the fence %d of %s follows %d", hold.Fence(), name, highest)
			}
		}
	}
	return nil
}

// siteTrial is a station and its hub, and all that the station's clients have been told.
type siteTrial struct {
	outage
	ann    string
	stored []int          // the seeds of messages, in the order in which they were sent
	agents map[string]int // id → the seed of its input
	serial atomic.Int64
}

const storedSize, inputSize = 200, blob.InlineSize + 100

func newSiteTrial(t *testing.T, seed uint64) *siteTrial {
	c := newCluster(t, 1, 1)
	x := &siteTrial{outage: newOutage(c, seed), ann: c.user("ann", everything...), agents: map[string]int{}}
	ctx, ann := rig.Context(t), c.connect(baton.Config{Creds: x.ann}, c.servers[1])
	_, err := ann.Submit(ctx, baton.Agent{Service: "echo"}) // so that the dock has the hubs' word for her key
	need(t, err, ann.Group("log").Create(ctx, baton.GroupConfig{History: true}), ann.Close())
	c.stop(c.servers...)
	return x
}

// round has the hub running in only every fourth, so that messages wait in the spool through several cuts.
func (x *siteTrial) round(n int, planted bool) error {
	site := x.servers[1]
	ann, err := x.check(n%4 == 3)
	if err != nil {
		return errors.Join(err, ann.Close())
	}
	site.disk.skipsSyncs.Store(planted)
	var armed atomic.Bool
	messages, agents := len(x.stored), len(x.agents)
	x.strike(1+x.rng.Int32N(30), func(op errorfs.Op) bool { return armed.Load() && writes(op) && strings.HasPrefix(op.Path, site.data) },
		func() {
			rig.Until(x.t, "there is something to lose", func() bool {
				x.mu.Lock()
				defer x.mu.Unlock()
				return len(x.stored) > messages && len(x.agents) > agents
			})
			armed.Store(true)
		},
		func(ctx context.Context) {
			seed := int(x.serial.Add(1))
			_, err := ann.Group("log").Publish(ctx, noise(seed, storedSize), baton.Stored())
			x.told(err, func() { x.stored = append(x.stored, seed) })
		},
		func(ctx context.Context) {
			seed := int(x.serial.Add(1))
			id, err := ann.Submit(ctx, baton.Agent{Service: "echo", Input: noise(seed, inputSize)})
			x.told(err, func() { x.agents[id] = seed })
		})
	_ = ann.Close() // what it had not been told does not count
	x.restore()
	return nil
}

func (x *siteTrial) check(withHub bool) (*baton.Client, error) {
	hub, site := x.servers[0], x.servers[1]
	if withHub {
		x.start(hub)
		x.await(hub)
	}
	x.start(site)
	ctx, ann := rig.Context(x.t), x.connect(baton.Config{Creds: x.ann}, site)
	raw, err := openLink(x.t, x.ann, site, nil)
	need(x.t, err)
	defer raw.close()
	for id, seed := range x.agents {
		if _, err := ann.Agent(ctx, id); err != nil {
			return ann, forgotten("the agent %s: %v", id, err)
		}
		if _, err := blob.Fetch(ctx, raw.dockBlobs, blob.Name(noise(seed, inputSize))); err != nil {
			return ann, forgotten("the input of the agent %s: %v", id, err)
		}
	}
	if !withHub {
		return ann, nil
	}
	last, err := ann.Group("log").PublishAsync(ctx, nil, baton.Stored()) // the spool delivers in order
	need(x.t, err)
	_, err = last.Ordered(ctx)
	need(x.t, err)
	messages, err := history(ctx, ann.Group("log"))
	need(x.t, err)
	copies := map[string]int{}
	for _, data := range messages {
		copies[string(data)]++
	}
	for _, seed := range x.stored {
		if n := copies[string(noise(seed, storedSize))]; n != 1 {
			return ann, forgotten("stored message %d is in the group %d times", seed, n)
		}
	}
	return ann, nil
}

func (x *siteTrial) finish() error {
	ann, err := x.check(true)
	return errors.Join(err, ann.Close())
}

type trial interface {
	round(n int, planted bool) error
	finish() error
	tally() (acknowledged, inSnapshot, inElection int)
}

func (o *outage) tally() (acknowledged, inSnapshot, inElection int) {
	return o.count(), o.inSnapshot, o.inElection
}

// cutPower shares the cuts among several clusters, since each mostly waits for elections.
func cutPower(t *testing.T, total int, begin func(t *testing.T, seed uint64) trial) {
	clusters := 8
	if testing.Short() {
		clusters, total = 1, 3
	}
	if *cuts > 0 {
		total = *cuts
	}
	var (
		acknowledged, inSnapshot, inElection atomic.Int64
		all                                  sync.WaitGroup
	)
	for seed := range uint64(clusters) {
		all.Go(func() {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				x := begin(t, seed)
				for n := range total / clusters {
					need(t, x.round(n, false))
				}
				need(t, x.finish())
				answers, snapshots, elections := x.tally()
				acknowledged.Add(int64(answers))
				inSnapshot.Add(int64(snapshots))
				inElection.Add(int64(elections))
			})
		})
	}
	all.Wait()
	t.Logf("%d cuts, %d of them around a snapshot and %d in an election; %d answers were checked",
		total/clusters*clusters, inSnapshot.Load(), inElection.Load(), acknowledged.Load())
}

func TestPowerCutsOnAllHubsLoseNothingAcknowledged(t *testing.T) {
	t.Parallel()
	cutPower(t, 48, func(t *testing.T, seed uint64) trial { return newHubTrial(t, seed) })
}

func TestPowerCutsOnAStationLoseNothingAcknowledged(t *testing.T) {
	t.Parallel()
	cutPower(t, 160, func(t *testing.T, seed uint64) trial { return newSiteTrial(t, seed) })
}

func TestPowerCutsFindASkippedSync(t *testing.T) {
	if testing.Short() {
		t.Skip("it is too slow under the race detector")
	}
	t.Parallel()
	hubs, site := newHubTrial(t, 0), newSiteTrial(t, 0)
	hubs.keptPercent, site.keptPercent = 0, 0
	for _, x := range []trial{hubs, site} {
		need(t, x.round(0, true))
		if err := x.finish(); !errors.Is(err, errForgotten) {
			t.Errorf("with no syncs, the check of a %T says: %v", x, err)
		}
	}
}
