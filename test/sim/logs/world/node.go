package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/test/sim/logs/disk"
	"github.com/baton/baton/test/sim/logs/sched"
)

// node is one machine.
type node struct {
	consensus.Member
	w          *world
	disk       *disk.Disk
	weather    *weather
	clockError time.Duration

	process *sched.Process // nil while it is down
	running *running       // nil until its replica has started
	off     bool           // it has no power, so not even its kernel answers

	stage stage
	gone  bool // it never starts again
}

// running is one run of a node's replica.
type running struct {
	*replica.Replica
	node   *node
	status consensus.Status // as of the last change
	calls  calls
}

func (w *world) newNode() *node {
	id := uint64(len(w.nodes) + 1)
	n := &node{w: w, Member: consensus.Member{ID: id, Name: fmt.Sprint("n", id), Address: fmt.Sprint("address", id)}}
	n.weather = &weather{w: w, node: n}
	n.disk = disk.New(n.weather)
	w.nodes = append(w.nodes, n)
	return n
}

func (n *node) config() consensus.Config {
	config := consensus.Config{
		Self:       n.Member,
		MostVoters: n.w.climate.mostVoters,
		LogBytes:   n.w.climate.logBytes,
		Now:        func() time.Time { return sched.Now().Add(n.clockError) },
		Dial:       func(ctx context.Context, to consensus.Member) (net.Conn, error) { return n.w.dial(ctx, n, to) },
	}
	assign(&config.Shard, disk.Shard{Disk: n.disk, Path: n.Name})
	if n.w.request.Trace {
		config.Log = slog.New(tracer{n})
	}
	return config
}

// assign is for a field whose type is the value's only in the rewritten sources.
func assign[T any](field *T, value any) { *field = value.(T) }

// start runs a node's process. first, unless nil, comes before its replica starts.
func (n *node) start(first func(consensus.Config) error) {
	if n.gone {
		return
	}
	n.w.say("%s starts", n.Name)
	n.off = false
	n.weather.hasFailed = false
	process := new(sched.Process)
	n.process = process
	process.Go(func() {
		n.judgeExit(n.serve(first))
		sched.Later(0, func() {
			if n.process == process {
				n.halt(true)
			}
		})
	})
}

// serve is all that a role does with a replica. It returns why that stopped, unless it was told to.
func (n *node) serve(first func(consensus.Config) error) error {
	config := n.config()
	if first != nil {
		if err := first(config); err != nil {
			return err
		}
	}
	r := &running{Replica: replica.New(replica.Config{Config: config, Role: "hub"}), node: n}
	if err := r.Start(&ledger{running: r}); err != nil {
		return err
	}
	n.running = r
	var choreFailure error
	sched.Go(func() {
		choreFailure = r.RunChores(context.Background())
		_ = r.Close()
	})
	sched.Go(r.keepCalling)
	r.watch()
	return errors.Join(r.Close(), r.Err(), choreFailure)
}

// watch follows the node's status, until it stops.
func (r *running) watch() {
	w := r.node.w
	for {
		changed := r.Changed()
		before := r.status
		r.status = r.Status()
		switch {
		case r.node.leads() && (before.Leader != r.status.Leader || before.Term != r.status.Term):
			w.took("elections")
			w.provoke(r.node, elected)
			w.topple(r.node)
		case before.Term == 0: // it has just started
		case before.Term != r.status.Term:
			w.provoke(r.node, newTerm)
		case !slices.Equal(before.Members, r.status.Members):
			w.provoke(r.node, newMembers)
			if len(before.Members) == len(r.status.Members) && countVoters(before.Members) > countVoters(r.status.Members) {
				w.took("demotions seen")
			}
		}
		const stopped = 0
		if sched.Select(false, sched.From(r.Done()), sched.From(changed)) == stopped {
			return
		}
	}
}

func (n *node) leads() bool { return n.running != nil && n.running.status.Leader == n.ID }

func (n *node) judgeExit(cause error) {
	n.w.say("%s exits: %v", n.Name, cause)
	switch {
	case cause == nil:
		n.w.took("clean stops")
	case n.weather.hasFailed && strings.Contains(cause.Error(), disk.ErrFailed.Error()):
		n.w.took("stops for a failed disk")
	case n.stage >= leaving && errors.Is(cause, fault.Denied):
		n.w.took("stops after a removal")
		n.gone = true
	default:
		n.w.fail("exits", "%s stopped by itself: %v", n.Name, cause)
	}
}

// halt ends a node's process at once, and starts another in a while. Either way its unsynced writes may be lost,
// since Pebble buffers them. With power, the kernel closes its connections.
func (n *node) halt(power bool) {
	n.haltFor(n.w.spread(10*time.Millisecond, n.w.climate.downtime), power)
}

func (n *node) haltFor(downtime time.Duration, power bool) {
	if n.process == nil {
		return
	}
	w := n.w
	n.process.Kill()
	n.process = nil
	n.running = nil
	n.off = !power
	for _, c := range w.network.open() {
		if c.node == n && power {
			_ = c.Close()
		} else if c.node == n {
			c.closed = true
			c.loseFlight()
		}
	}
	if lost := n.disk.Crash(w.Rand); lost > 0 {
		w.took("crashes that lost writes")
		w.say("%s loses %d writes", n.Name, lost)
	}
	sched.Later(w.withinStorm(downtime), func() { n.start(nil) })
}

// do runs a request at a node, if it is up, and gives it a few seconds.
func (n *node) do(request func(context.Context, *running)) {
	r := n.running
	if r == nil {
		return
	}
	n.process.Go(func() {
		ctx, cancel := sched.WithTimeout(context.Background(), n.w.requestTime())
		defer cancel()
		request(ctx, r)
	})
}

// requestTime is how long a caller waits. Some give up early, and leave their command on its way.
func (w *world) requestTime() time.Duration { return w.spread(250*time.Millisecond, 16*time.Second) }

func (w *world) describeNodes() string {
	var text strings.Builder
	for _, n := range w.present() {
		fmt.Fprintf(&text, "\n%s is %s, has applied entry %d, and ", n.Name, n.stage, appliedIndex(n.disk.Peek()))
		if r := n.running; r != nil {
			fmt.Fprintf(&text, "follows %d in term %d, with the members %v", r.status.Leader, r.status.Term, r.status.Members)
		} else {
			text.WriteString("is not running")
		}
	}
	return text.String()
}

// tracer puts what a node logs into the trace.
type tracer struct{ node *node }

func (tracer) Enabled(context.Context, slog.Level) bool { return true }
func (t tracer) WithAttrs([]slog.Attr) slog.Handler     { return t }
func (t tracer) WithGroup(string) slog.Handler          { return t }

func (t tracer) Handle(_ context.Context, record slog.Record) error {
	line := record.Message
	for attr := range record.Attrs {
		line += " " + attr.String()
	}
	t.node.w.say("    %s: %s", t.node.Name, line)
	return nil
}
