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

// commitIn returns the highest commit index in some frames.
func commitIn(data []byte) (commit uint64) {
	for kind, body := range framesIn(data) {
		if m := new(raftpb.Message); kind == raftFrame && proto.Unmarshal(body, m) == nil {
			commit = max(commit, m.GetCommit())
		}
	}
	return commit
}
