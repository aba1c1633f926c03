package test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/door/shape"
	"github.com/baton/baton/test/rig"
)

// placementOf returns what `baton places` says of a prefix, which is the zero value if it is not placed.
func placementOf(shell rig.Shell, prefix string) shape.Placement {
	shell.T.Helper()
	for line := range strings.Lines(shell.Run("places", "--json")) {
		var p shape.Placement
		if err := json.Unmarshal([]byte(line), &p); err != nil {
			shell.T.Fatal(err)
		}
		if p.Prefix == prefix {
			return p
		}
	}
	return shape.Placement{}
}

// awaitCopy waits until the hubs have all that is under a prefix.
func awaitCopy(shell rig.Shell, prefix string) {
	shell.T.Helper()
	rig.Until(shell.T, "the copy of "+prefix+" is up to date", func() bool {
		p := placementOf(shell, prefix)
		return p.Behind != nil && *p.Behind == 0
	})
}

// placeOnceInReach runs `baton place` until it succeeds. On a busy machine a station can stall for long enough
// to lose its link, and then the move is rightly refused or undone.
func placeOnceInReach(shell rig.Shell, args string) {
	shell.T.Helper()
	rig.Until(shell.T, "both ends of the move are in reach", func() bool {
		r := shell.Try("", strings.Fields("place "+args)...)
		if r.Code != 0 && !strings.Contains(r.Stderr, "out of reach") && !strings.Contains(r.Stderr, "lost its link") {
			shell.T.Fatalf("baton place %s gives %+v", args, r)
		}
		return r.Code == 0
	})
}

// awaitCutOff waits until a station has noticed that it has no hub.
func awaitCutOff(shell rig.Shell) {
	shell.T.Helper()
	rig.Until(shell.T, "the station is cut off", func() bool { return strings.Contains(shell.Run("status"), "cut off") })
}

func fenceOf(shell rig.Shell, name string) (fence uint64) {
	shell.T.Helper()
	if _, err := fmt.Sscan(shell.Run("lock", name, "-c", "echo $BATON_FENCE"), &fence); err != nil {
		shell.T.Fatal(err)
	}
	return fence
}

// placedTraffic sends to one group, reads it and takes turns on one lock, from each of some clients, until it is stopped.
type placedTraffic struct {
	t       *testing.T
	stop    context.CancelFunc
	writers sync.WaitGroup
	readers sync.WaitGroup
	group   *baton.Group

	mu     sync.Mutex
	sent   map[uint64]string // by sequence number
	read   [][]baton.Entry
	holder *baton.Hold
	fences []uint64
}

const lastWords = "the end"

func startPlacedTraffic(t *testing.T, prefix string, clients ...*baton.Client) *placedTraffic {
	ctx, stop := context.WithCancel(rig.Context(t))
	load := &placedTraffic{t: t, stop: stop, group: clients[0].Group(prefix + "load"), sent: map[uint64]string{}, read: make([][]baton.Entry, len(clients))}
	if err := load.group.Create(ctx, baton.GroupConfig{History: true}); err != nil {
		t.Fatal(err)
	}
	for i, c := range clients {
		load.writers.Go(func() { load.send(ctx, c.Group(prefix+"load"), i) })
		load.writers.Go(func() { load.takeTurns(ctx, c, prefix+"turn") })
		load.readers.Go(func() { load.follow(c.Group(prefix+"load"), i) })
	}
	t.Cleanup(func() {
		stop()
		load.writers.Wait()
	})
	return load
}

func (l *placedTraffic) send(ctx context.Context, g *baton.Group, sender int) {
	var last uint64
	for n := 0; ctx.Err() == nil; n += 3 {
		var pending []*baton.Pending
		for i := range 3 {
			var options []baton.PublishOption
			if (n+i)%30 == 1 {
				options = append(options, baton.Stored())
			}
			p, err := g.PublishAsync(l.t.Context(), fmt.Appendf(nil, "%d/%d", sender, n+i), options...)
			if err != nil {
				l.t.Error(err)
				return
			}
			pending = append(pending, p)
		}
		for i, p := range pending {
			seq, err := p.Ordered(rig.Context(l.t))
			if err != nil || seq <= last {
				l.t.Errorf("message %d of sender %d got entry %d after %d: %v", n+i, sender, seq, last, err)
				return
			}
			last = seq
			l.mu.Lock()
			l.sent[seq] = fmt.Sprintf("%d/%d", sender, n+i)
			l.mu.Unlock()
		}
	}
}

func (l *placedTraffic) takeTurns(ctx context.Context, c *baton.Client, name string) {
	for ctx.Err() == nil {
		hold, err := c.Lock(ctx, name)
		if err != nil {
			if ctx.Err() == nil {
				l.t.Errorf("a turn failed: %v", err)
			}
			return
		}
		l.begin(hold)
		_, _ = c.Election(name).Leader(ctx) // only to take a while
		l.end(hold)
		_ = hold.Release() // a kill may have ended it
	}
}

// begin counts a turn. A hold that is no longer trusted, as after a long stall, excludes nobody.
func (l *placedTraffic) begin(hold *baton.Hold) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if hold.Remaining() <= 0 {
		return
	}
	if l.holder != nil && l.holder.Remaining() > 0 {
		l.t.Error("two hold the lock")
	}
	l.holder = hold
	l.fences = append(l.fences, hold.Fence())
}

func (l *placedTraffic) end(hold *baton.Hold) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.holder == hold {
		l.holder = nil
	}
}

func (l *placedTraffic) follow(g *baton.Group, reader int) {
	for e, err := range g.Entries(rig.Context(l.t), baton.From(2)) {
		if err != nil {
			l.t.Errorf("reader %d: %v", reader, err)
			return
		}
		if string(e.Data) == lastWords {
			return
		}
		l.mu.Lock()
		l.read[reader] = append(l.read[reader], e)
		l.mu.Unlock()
	}
}

// advance waits until there have been more messages and more turns.
func (l *placedTraffic) advance() {
	l.t.Helper()
	count := func() (messages, turns int) {
		l.mu.Lock()
		defer l.mu.Unlock()
		return len(l.sent), len(l.fences)
	}
	messages, turns := count()
	rig.Until(l.t, "the traffic goes on", func() bool {
		m, n := count()
		return l.t.Failed() || (m > messages+10 && n > turns+3)
	})
}

// check stops the traffic. Every reader must have had every message once, under its number, and fences must have risen.
func (l *placedTraffic) check() {
	l.t.Helper()
	l.stop()
	l.writers.Wait()
	if _, err := l.group.Publish(rig.Context(l.t), []byte(lastWords)); err != nil {
		l.t.Fatal(err)
	}
	l.readers.Wait()
	for reader, entries := range l.read {
		if len(entries) != len(l.sent) {
			l.t.Errorf("reader %d had %d entries, and %d were sent", reader, len(entries), len(l.sent))
		}
		for i, e := range entries {
			if e.Seq != uint64(i+2) || string(e.Data) != l.sent[e.Seq] {
				l.t.Fatalf("reader %d had %+v as entry %d, which is %q", reader, e, i+2, l.sent[uint64(i+2)])
			}
		}
	}
	if !slices.IsSorted(l.fences) || len(slices.Compact(slices.Clone(l.fences))) != len(l.fences) {
		l.t.Errorf("the fences do not rise: %v", l.fences)
	}
}
