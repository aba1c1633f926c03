package consensus

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
)

var errClosed = fault.Closed.Errorf("this hub is shutting down")

// Node is one hub's part in the consensus. Its methods may be called from any goroutine.
type Node struct {
	cfg    Config
	origin origin
	ctx    context.Context // ends when the node stops, with the reason as its cause
	stop   context.CancelCauseFunc
	wg     sync.WaitGroup

	outbox outbox
	peers  peers
	roster atomic.Pointer[roster] // as last applied
	cache  kv.Cache               // of the state; for the applying goroutine alone, whose first failure stops the node

	// Input of the loop.
	inbox     chan *raftpb.Message
	forwarded [classes]chan batch
	snapshots chan *received
	sent      chan snapshotSent
	wake      chan struct{}
	handOver  chan uint64 // the wanted successor, or 0 for the best

	receiving chan struct{} // held by the connection that owns the file of an incoming snapshot

	mu       sync.Mutex
	status   Status // without Voter and Members
	changed  chan struct{}
	nextRead *read // the reads that have not yet asked the leader
	// These are for Unanswered: when the present leader began, and when each hub last answered its heartbeat.
	ledSince time.Time
	answered map[uint64]time.Time
}

// Start runs a node on cfg.Shard. One with no state waits to be contacted by the leader.
// Damage that can be seen at once is returned here, as fault.Damaged.
func Start(cfg Config) (*Node, error) {
	cfg.setDefaults()
	if err := cfg.Self.check(); err != nil {
		return nil, err
	}
	s, err := readState(cfg.Shard)
	if err != nil {
		return nil, err
	}
	recorded, _ := s.roster.find(cfg.Self.ID)
	knowsSelf := recorded.Name == cfg.Self.Name || s.roster.wasRemoved(cfg.Self.ID)
	if s.applied.index != 0 && !knowsSelf {
		return nil, fault.Invalid.Errorf("the cluster in %s has no hub named %q with id %d; use this hub's own data directory",
			cfg.Shard.Path, cfg.Self.Name, cfg.Self.ID)
	}
	if err := clearIncoming(cfg.Shard); err != nil {
		return nil, err
	}
	n := &Node{
		cfg:       cfg,
		origin:    origin{hub: cfg.Self.ID, boot: rand.Uint64()},
		inbox:     make(chan *raftpb.Message, 64),
		snapshots: make(chan *received),
		sent:      make(chan snapshotSent),
		wake:      make(chan struct{}, 1),
		handOver:  make(chan uint64, 1),
		receiving: make(chan struct{}, 1),
		changed:   make(chan struct{}),
		answered:  map[uint64]time.Time{},
	}
	for class := range classes {
		n.forwarded[class] = make(chan batch, forwardedBatches[class])
	}
	n.outbox.origin = n.origin
	n.peers = peers{node: n, byID: map[uint64]*peer{}}
	l, err := newLoop(n, s)
	if err != nil {
		return nil, err
	}
	n.ctx, n.stop = context.WithCancelCause(context.Background())
	n.status = Status{Term: l.term, Applied: s.applied.index, FirstIndex: l.log.cut.index + 1}
	n.roster.Store(s.roster)
	n.peers.follow(s.roster)
	n.wg.Go(l.run)
	return n, nil
}

// Close stops the node and waits for all of its goroutines, and for calls of Serve. It leaves the database open.
func (n *Node) Close() error {
	n.mu.Lock()
	n.stop(errClosed)
	n.mu.Unlock()
	n.wg.Wait()
	return nil
}

// enter counts the caller among the goroutines that Close waits for, unless the node has stopped.
func (n *Node) enter() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.ctx.Err() != nil {
		return false
	}
	n.wg.Add(1)
	return true
}

// Done is closed when the node stops, by itself or through Close.
func (n *Node) Done() <-chan struct{} { return n.ctx.Done() }

// Err says why the node stopped by itself. It is nil while the node runs, and if Close stopped it.
func (n *Node) Err() error {
	if err := context.Cause(n.ctx); !errors.Is(err, errClosed) {
		return err
	}
	return nil
}

// Status returns what the node knows now.
func (n *Node) Status() Status {
	n.mu.Lock()
	s := n.status
	r := n.roster.Load()
	n.mu.Unlock()
	self, _ := r.find(n.cfg.Self.ID)
	s.Voter = self.Voter
	s.Members = slices.Clone(r.members)
	return s
}

// Unanswered returns for how long another hub has not answered this one's heartbeats. It is 0 unless this one leads.
func (n *Node) Unanswered(id uint64) time.Duration {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.status.Leader != n.cfg.Self.ID {
		return 0
	}
	if at, has := n.answered[id]; has {
		return time.Since(at)
	}
	return time.Since(n.ledSince)
}

func (n *Node) noteAnswer(id uint64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.answered[id] = time.Now()
}

// Changed returns a channel that is closed at the next change of leader, term or members.
func (n *Node) Changed() <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.changed
}

// publish runs edit, which changes the status or the roster, and announces what Changed promises.
func (n *Node) publish(edit func(*Status)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	old := n.status
	members := n.roster.Load()
	edit(&n.status)
	if old.Leader != n.status.Leader || old.Term != n.status.Term || members != n.roster.Load() {
		close(n.changed)
		n.changed = make(chan struct{})
	}
}

// stopped is the error of a request that the node's end cut short.
func (n *Node) stopped() error {
	return fault.Unavailable.Errorf("the hub stopped before it could answer: %w", context.Cause(n.ctx))
}

// gaveUp is the error of a request whose context has ended.
func (n *Node) gaveUp(ctx context.Context) error {
	n.mu.Lock()
	leader := n.status.Leader
	n.mu.Unlock()
	if leader == 0 {
		return fault.Unavailable.Errorf("the hubs have no leader; check that a majority of them are running and can reach each other: %w", context.Cause(ctx))
	}
	return fault.Unavailable.Errorf("a majority of the hubs did not answer in time; the request may still take effect: %w", context.Cause(ctx))
}

// signal wakes whoever waits on a channel of capacity one.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// put sends v, unless ctx ends first.
func put[T any](ctx context.Context, c chan<- T, v T) error {
	select {
	case c <- v:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
