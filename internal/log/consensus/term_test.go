package consensus

import (
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
)

// settled is long enough, in virtual time, for all to happen that can.
const settled = 3 * time.Second

// A hub that led a term which a power cut then took from its disk could lead that term again,
// and give a second entry the index and term of one that another hub already holds.
func TestLeaderActsOnlyInATermOnItsDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var only *hub // if set, no other stands for election
		c := newCluster(t, 3, func(h *hub, cfg *Config) {
			realTick(h, cfg)
			if only != nil && h != only {
				noTicks(h, cfg)
			}
		})
		witness, followers := c.roles()
		slow, other := followers[0], followers[1]
		c.agreed()

		// The slow hub is stuck in the sync of an entry, so its next term has to wait for a second sync.
		entrySync, termSync := c.newGate(), c.newGate()
		var syncs atomic.Int32
		slow.onDisk.Store(new(func(op errorfs.Op) {
			if !syncsLog(op) {
				return
			}
			if syncs.Add(1) == 1 {
				entrySync.pass()
			} else {
				termSync.pass()
			}
		}))
		c.propose(witness, "before")
		c.await("the entry is being synced", entrySync.reached.Load)
		oldTerm := slow.Status().Term

		// It stands for election. Any entries that it sends reach only the witness.
		c.intercept(func(p *pipe, _ []byte) bool { return p.to != other.self.Name || p.lane != entryLane })
		only = slow
		c.stop(witness)
		c.stop(other)
		c.start(witness)
		c.start(other)
		c.await("the slow hub stands", func() bool { return slow.Status().Term > oldTerm })
		time.Sleep(settled)
		c.must(slow.Submit(c.ctx, Urgent, nil, []byte("first")))
		entrySync.open()
		c.await("the term is being synced", termSync.reached.Load)
		time.Sleep(settled)
		if slow.Status().Leader == slow.self.ID {
			t.Errorf("a hub leads term %d, and its disk has term %d", slow.Status().Term, c.termOn(slow, slow.disk(nil)).term)
		}

		c.isolate(c.hubs...)
		slowDisk := slow.disk(nil)
		termSync.open()
		c.cutPower(nil, c.hubs...)
		slow.fs = slowDisk
		c.intercept(nil)

		c.start(slow)
		c.start(other)
		c.propose(slow, "second")
		c.start(witness)
		c.propose(slow, "third")
		c.must(witness.Read(c.ctx))
		if ours, theirs := c.places(slow), c.places(witness); !maps.Equal(ours, theirs) {
			t.Errorf("one hub has applied %v, and another %v", ours, theirs)
		}
	})
}

// This runs in real time: Pebble may sync while it holds a mutex, and virtual time would then stand still.
func TestNothingLeavesBeforeItsTermAndVoteAreSynced(t *testing.T) {
	c := newCluster(t, 3, nil)
	audit := &termAudit{c: c, asked: map[string]hardState{}, kinds: map[string]bool{}}
	c.intercept(audit.check)
	rng := rand.New(rand.NewPCG(1, 3))
	for round := range 5 {
		leader, _ := c.roles()
		tr := c.startTraffic(fmt.Sprint("round", round), c.hubs...)
		tr.awaitMore(10)
		for _, h := range c.hubs {
			stall := time.Duration(rng.IntN(100)) * time.Millisecond // up to the least election timeout
			h.onDisk.Store(new(func(op errorfs.Op) {
				if syncsLog(op) {
					time.Sleep(stall)
				}
			}))
		}
		c.isolate(leader)
		next, _ := c.roles()
		c.heal()
		c.must(leader.Read(c.ctx))
		c.propose(next, fmt.Sprint("elected", round))
		for _, h := range c.hubs {
			h.onDisk.Store(nil)
		}
		c.checkKept(tr.finish())
	}
	c.close()
	audit.verify()
	for _, kind := range []string{"MsgVote", "MsgVoteResp", "MsgApp", "MsgAppResp", "MsgHeartbeat", "MsgHeartbeatResp", "batch"} {
		if !audit.kinds[kind] {
			t.Errorf("no %s was checked", kind)
		}
	}
}

// A candidate syncs its term before it asks, and a voter before it answers. Only the second may count against the timeout.
func TestSlowDisksStillElect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 3, realTick)
		leader, followers := c.roles()
		c.agreed()
		for _, h := range followers {
			h.onDisk.Store(new(func(op errorfs.Op) {
				if syncsLog(op) {
					time.Sleep(600 * time.Millisecond)
				}
			}))
		}
		c.stop(leader)
		c.propose(followers[0], "after")
		for _, h := range followers {
			h.onDisk.Store(nil)
		}
		time.Sleep(settled)
	})
}

// termAudit compares each frame that a hub sends with what a power cut would leave on its disk.
type termAudit struct {
	c *cluster

	mu     sync.Mutex
	asked  map[string]hardState // by hub, the most that a frame has needed
	kinds  map[string]bool
	claims []termClaim
}

// termClaim is what a frame needed of its sender's disk, with that disk as it then was.
type termClaim struct {
	from *hub
	kind string
	want hardState
	disk vfs.FS
}

// framesIn yields the kind and the body of each frame in what one hub sent to another.
func framesIn(data []byte) iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		for d := (decoder{rest: data}); len(d.rest) > 0; {
			kind := d.uvarint()
			if !yield(kind, d.field()) {
				return
			}
		}
	}
}

func (a *termAudit) check(p *pipe, data []byte) (deliver bool) {
	for kind, body := range framesIn(data) {
		m := new(raftpb.Message)
		switch {
		case kind == batchFrame:
			a.need(p.from, "batch", hardState{term: (&decoder{rest: body}).fixed()})
		case kind != raftFrame || proto.Unmarshal(body, m) != nil:
		case m.GetType() == raftpb.MsgPreVote || m.GetType() == raftpb.MsgPreVoteResp && !m.GetReject():
			// These name a term that has not begun.
		case m.GetType() == raftpb.MsgVote:
			a.need(p.from, "MsgVote", hardState{term: m.GetTerm(), vote: m.GetFrom()})
		case m.GetType() == raftpb.MsgVoteResp && !m.GetReject():
			a.need(p.from, "MsgVoteResp", hardState{term: m.GetTerm(), vote: m.GetTo()})
		default:
			a.need(p.from, m.GetType().String(), hardState{term: m.GetTerm()})
		}
	}
	return true
}

// need keeps a copy of the sender's disk, unless an earlier frame has asked as much of it.
func (a *termAudit) need(from, kind string, want hardState) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.kinds[kind] = true
	if covers(a.asked[from], want) {
		return
	}
	a.asked[from] = want
	for _, h := range a.c.hubs {
		if h.self.Name == from {
			a.claims = append(a.claims, termClaim{h, kind, want, h.disk(nil)})
		}
	}
}

func covers(have, want hardState) bool {
	return have.term > want.term || have.term == want.term && (want.vote == 0 || have.vote == want.vote)
}

// verify reads the copies. Doing that while a frame waits could take longer than an election may.
func (a *termAudit) verify() {
	for _, claim := range a.claims {
		if have := a.c.termOn(claim.from, claim.disk); !covers(have, claim.want) {
			a.c.t.Errorf("%s sent a %s that needs %+v, and its disk has %+v", claim.from.self.Name, claim.kind, claim.want, have)
		}
	}
}

// termOn returns the term and vote with which h would start from a copy of its disk.
func (c *cluster) termOn(h *hub, disk vfs.FS) (hard hardState) {
	db, err := store.OpenDB(disk, h.path, slog.New(slog.DiscardHandler))
	if err != nil {
		c.t.Error(err)
		return hard
	}
	defer db.Close()
	err = db.Shard(0).Log().View(func(r kv.Reader) error {
		parseNumbers(r.Get(hardKey), &hard.term, &hard.vote, &hard.commit)
		return nil
	})
	if err != nil {
		c.t.Error(err)
	}
	return hard
}

func syncsLog(op errorfs.Op) bool {
	return (op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData) && strings.HasSuffix(op.Path, ".log")
}
