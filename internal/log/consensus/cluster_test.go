package consensus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/test/memdisk"
)

// patience only bounds a test that has already failed.
const patience = time.Minute

// cluster is hubs in one process, joined by pipes.
type cluster struct {
	t      testing.TB
	ctx    context.Context
	adjust func(*hub, *Config)
	hubs   []*hub
	serves sync.WaitGroup

	mu        sync.Mutex
	listening map[string]*Node // by address
	isolated  map[string]bool  // by name
	pipes     map[*pipe]bool
	onWrite   func(p *pipe, data []byte) (deliver bool) // may block
}

type hub struct {
	*Node
	self    Member
	fs      vfs.FS
	path    string
	db      *store.DB
	machine *ledger
	running bool
	onDisk  atomic.Pointer[func(errorfs.Op)] // called before each operation on the disk; may block
}

// pipe is the dialling end of a connection.
type pipe struct {
	net.Conn
	c        *cluster
	from, to string
	lane     lane
	greeted  bool
}

func (p *pipe) Write(data []byte) (int, error) {
	if !p.greeted {
		p.greeted, p.lane = true, laneOfHello(data)
		return p.Conn.Write(data)
	}
	p.c.mu.Lock()
	onWrite := p.c.onWrite
	p.c.mu.Unlock()
	if onWrite != nil && !onWrite(p, data) {
		return len(data), nil
	}
	return p.Conn.Write(data)
}

func (p *pipe) Close() error {
	p.c.mu.Lock()
	delete(p.c.pipes, p)
	p.c.mu.Unlock()
	return p.Conn.Close()
}

// newCluster returns size voters. adjust, unless nil, edits a hub's configuration at each start.
func newCluster(t testing.TB, size int, adjust func(*hub, *Config)) *cluster {
	c := emptyCluster(t, adjust)
	c.grow(size, c.newHub)
	return c
}

func emptyCluster(t testing.TB, adjust func(*hub, *Config)) *cluster {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	c := &cluster{t: t, ctx: ctx, adjust: adjust, listening: map[string]*Node{}, isolated: map[string]bool{}, pipes: map[*pipe]bool{}}
	t.Cleanup(func() {
		cancel()
		c.close()
	})
	return c
}

func (c *cluster) grow(size int, newHub func() *hub) {
	first := newHub()
	c.open(first)
	c.must(Found(first.db.Shard(0), first.self, func(tx kv.Txn) error {
		kv.SetNumber(tx, placeKeys.Prefix("founded"), 1)
		kv.SetNumber(tx, countKey, 1)
		return nil
	}))
	c.start(first)
	for range size - 1 {
		h := newHub()
		c.start(h)
		c.must(first.AddLearner(c.ctx, h.self))
	}
	c.awaitVoters(size)
}

func (c *cluster) close() {
	for _, h := range c.hubs {
		c.stop(h)
	}
	c.serves.Wait()
}

func (c *cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) newHub() *hub {
	id := uint64(len(c.hubs) + 1)
	h := &hub{self: Member{ID: id, Name: fmt.Sprint("hub", id), Address: fmt.Sprint("address", id)}, fs: memdisk.New(), path: "db"}
	c.hubs = append(c.hubs, h)
	return h
}

func (c *cluster) open(h *hub) {
	c.t.Helper()
	if h.db == nil {
		watched := errorfs.Wrap(h.fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if onDisk := h.onDisk.Load(); onDisk != nil {
				(*onDisk)(op)
			}
			return nil
		}))
		db, err := store.OpenDB(watched, h.path, slog.New(slog.DiscardHandler))
		c.must(err)
		h.db = db
	}
}

func (c *cluster) config(h *hub) Config {
	c.open(h)
	h.machine = &ledger{hub: h.self.Name}
	name := h.self.Name
	cfg := Config{
		Self: h.self, Shard: h.db.Shard(0), Machine: h.machine, Tick: 10 * time.Millisecond,
		Log:  slog.New(slog.NewTextHandler(c.t.Output(), nil)).With("at", name),
		Dial: func(_ context.Context, to Member) (net.Conn, error) { return c.dial(name, to) },
	}
	if c.adjust != nil {
		c.adjust(h, &cfg)
	}
	return cfg
}

func (c *cluster) start(h *hub) {
	c.t.Helper()
	n, err := Start(c.config(h))
	c.must(err)
	h.Node, h.running = n, true
	c.mu.Lock()
	c.listening[h.self.Address] = n
	c.mu.Unlock()
}

func (c *cluster) stop(h *hub) {
	if h.running {
		c.mu.Lock()
		delete(c.listening, h.self.Address)
		c.mu.Unlock()
		c.must(h.Close())
		h.running = false
	}
	if h.db != nil {
		c.must(h.db.Close())
		h.db = nil
	}
}

// disk returns what a power cut now would leave of h's disk. With rng, that includes some unsynced writes.
func (h *hub) disk(rng *rand.Rand) *memdisk.Disk {
	var cfg vfs.CrashCloneCfg
	if rng != nil {
		cfg = vfs.CrashCloneCfg{UnsyncedDataPercent: rng.IntN(100), RNG: rng}
	}
	return h.fs.(*memdisk.Disk).CrashClone(cfg)
}

// cutPower stops hubs as if they had lost power together.
func (c *cluster) cutPower(rng *rand.Rand, hubs ...*hub) {
	c.isolate(hubs...)
	var disks []vfs.FS
	for _, h := range hubs {
		disks = append(disks, h.disk(rng))
	}
	for i, h := range hubs {
		c.stop(h)
		h.fs = disks[i]
	}
	c.heal()
}

func (c *cluster) dial(from string, to Member) (net.Conn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := c.listening[to.Address]
	if n == nil || n.cfg.Self.Name != to.Name || c.isolated[from] || c.isolated[to.Name] {
		return nil, errors.New("no route")
	}
	near, far := net.Pipe()
	p := &pipe{Conn: near, c: c, from: from, to: to.Name}
	c.pipes[p] = true
	c.serves.Go(func() { n.Serve(far, from) })
	return p, nil
}

func (c *cluster) isolate(hubs ...*hub) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, h := range hubs {
		c.isolated[h.self.Name] = true
	}
	for p := range c.pipes {
		if c.isolated[p.from] || c.isolated[p.to] {
			_ = p.Conn.Close()
		}
	}
}

func (c *cluster) heal() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.isolated)
}

func (c *cluster) intercept(onWrite func(p *pipe, data []byte) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onWrite = onWrite
}

func (c *cluster) await(what string, condition func() bool) {
	c.t.Helper()
	for !condition() {
		if c.ctx.Err() != nil {
			c.t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(time.Millisecond)
	}
}

func (c *cluster) live() []*hub {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.hubs), func(h *hub) bool { return !h.running || c.isolated[h.self.Name] })
}

func (c *cluster) awaitVoters(want int) {
	c.t.Helper()
	for _, h := range c.live() {
		c.await(fmt.Sprint(h.self.Name, " knows of ", want, " voters"), func() bool {
			members := h.Status().Members
			return len(members) == want && !slices.ContainsFunc(members, func(m Member) bool { return !m.Voter })
		})
	}
}

// roles waits until the live hubs agree that one of them leads.
func (c *cluster) roles() (leader *hub, followers []*hub) {
	c.t.Helper()
	c.await("there is a leader", func() bool {
		live := c.live()
		id := live[0].Status().Leader
		leader, followers = nil, nil
		for _, h := range live {
			if h.Status().Leader != id {
				return false
			}
			if h.self.ID == id {
				leader = h
			} else {
				followers = append(followers, h)
			}
		}
		return leader != nil
	})
	return leader, followers
}

func (c *cluster) propose(h *hub, command string) receipt {
	c.t.Helper()
	result, err := h.Propose(c.ctx, Urgent, []byte(command))
	c.must(err)
	return result.(receipt)
}

// fill commits count commands of about size bytes that do not compress.
func (c *cluster) fill(h *hub, prefix string, count, size int) {
	c.t.Helper()
	noise := rand.NewChaCha8([32]byte{})
	for i := range count {
		value := make([]byte, size)
		_, _ = noise.Read(value)
		c.propose(h, fmt.Sprintf("%s%d=%s", prefix, i, value))
	}
}

// places returns the ledger as h has it now.
func (c *cluster) places(h *hub) map[string]uint64 {
	c.t.Helper()
	places := map[string]uint64{}
	c.must(h.db.Shard(0).State().View(func(r kv.Reader) error {
		for key, value := range r.Scan(placeKeys, placeKeys.End()) {
			var place uint64
			parseNumbers(value, &place)
			places[string(key[len(placeKeys):])] = place
		}
		if count := kv.Number(r, countKey); count != uint64(len(places)) {
			return fmt.Errorf("%s has %d commands, and has counted %d", h.self.Name, len(places), count)
		}
		return nil
	}))
	return places
}

// agreed checks that the live hubs come to hold the same ledger, and returns it.
func (c *cluster) agreed() (places map[string]uint64) {
	c.t.Helper()
	c.await("the hubs agree", func() bool {
		for i, h := range c.live() {
			c.must(h.Read(c.ctx))
			if got := c.places(h); i == 0 {
				places = got
			} else if !maps.Equal(got, places) {
				return false
			}
		}
		return true
	})
	return places
}

func wantError(t testing.TB, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v; want %v with %q", err, kind, text)
	}
}

func laneOfHello(frame []byte) lane {
	d := decoder{rest: frame[1:]}
	var hello proto.RaftHello
	_ = proto.Unmarshal(d.field(), &hello)
	return lane(hello.Lane)
}

func smallLog(_ *hub, cfg *Config) { cfg.LogBytes = 16 << 10 }

func noTicks(_ *hub, cfg *Config) { cfg.Tick = time.Hour }

// realTick is for tests that an election caused by a busy machine would slow down.
func realTick(_ *hub, cfg *Config) { cfg.Tick = 0 }

// brief returns a context for a request that cannot succeed, however long it is given.
func (c *cluster) brief() context.Context {
	ctx, cancel := context.WithTimeout(c.ctx, 100*time.Millisecond)
	c.t.Cleanup(cancel)
	return ctx
}

// stoppedWith waits for h to stop by itself.
func (c *cluster) stoppedWith(h *hub, kind error, text string) {
	c.t.Helper()
	select {
	case <-h.Done():
	case <-c.ctx.Done():
	}
	wantError(c.t, h.Err(), kind, text)
}
