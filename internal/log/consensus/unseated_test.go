package consensus

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/baton/baton/internal/base/proto"
)

func TestALeaderThatInheritsItsRemovalLeavesTheLastHubAbleToLead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var idle *hub // it stands for no election
		c := newCluster(t, 2, func(h *hub, cfg *Config) {
			realTick(h, cfg)
			if h == idle {
				noTicks(h, cfg)
			}
		})
		staying, followers := c.roles()
		leaving := followers[0]
		c.agreed()
		before := staying.Status().Applied

		// Both logs get the removal, but it is not committed.
		c.intercept(func(p *pipe, _ []byte) bool { return p.from != leaving.self.Name })
		c.must(staying.submit(c.ctx, membership, nil, change{proto.RaftChange_REMOVE, leaving.self}.encode()))
		time.Sleep(defaultTick)
		c.stop(staying)

		// The other hub leads, with a command to add. The first never hears what is committed.
		var told atomic.Bool
		c.intercept(func(p *pipe, data []byte) bool {
			if p.from == leaving.self.Name && commitIn(data) > before {
				told.Store(true)
			}
			return p.from != leaving.self.Name || !told.Load()
		})
		c.must(leaving.Submit(c.ctx, Urgent, nil, []byte("late")))
		idle = staying
		c.start(staying)
		staying.onDisk.Store(new(func(op errorfs.Op) {
			if syncsLog(op) {
				time.Sleep(defaultTick / 10) // time enough to add that command
			}
		}))
		c.await("the leader has applied its removal", func() bool { return len(leaving.Status().Members) == 1 })
		if len(staying.Status().Members) != 2 {
			t.Fatal("the last hub knows of the removal already")
		}

		staying.onDisk.Store(nil)
		c.stop(staying)
		c.intercept(nil)
		idle = nil
		c.start(staying)
		c.propose(staying, "alone")
	})
}

func TestALeaderThatForgetsARemovalCanLeadAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 2, realTick)
		staying, followers := c.roles()
		leaving := followers[0]
		c.agreed()

		// Both logs get the removal, and the answer that commits it is held up.
		answers := c.newGate()
		c.intercept(func(p *pipe, _ []byte) bool {
			if p.from == leaving.self.Name {
				answers.pass()
			}
			return true
		})
		c.must(staying.submit(c.ctx, membership, nil, change{proto.RaftChange_REMOVE, leaving.self}.encode()))
		time.Sleep(defaultTick)

		// The leader's disk stalls, so only the other hub keeps the next entry, and that the removal is committed.
		stall := c.holdSync(staying)
		c.must(staying.Submit(c.ctx, Urgent, nil, []byte("late")))
		c.await("the leader's disk has stalled", stall.reached.Load)
		time.Sleep(defaultTick)
		answers.open()
		c.await("the other hub has applied its removal", func() bool { return len(leaving.Status().Members) == 1 })

		c.isolate(staying)
		disk := staying.disk(nil)
		stall.open()
		c.stop(staying)
		staying.fs = disk
		c.heal()
		c.start(staying)
		if len(staying.Status().Members) != 2 {
			t.Fatal("the last hub still knows of the removal")
		}
		c.propose(staying, "alone")
	})
}

// commitIn returns the highest commit index in some frames.
func commitIn(data []byte) (commit uint64) {
	for kind, body := range framesIn(data) {
		if m := new(raftpb.Message); kind == raftFrame && proto.Unmarshal(body, m) == nil {
			commit = max(commit, m.GetCommit())
		}
	}
	return commit
}
