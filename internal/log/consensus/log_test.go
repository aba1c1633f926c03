package consensus

import (
	"testing"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/baton/baton/internal/base/kv"
)

// Raft counts votes by the roster that is applied, and starts no election while a committed change is not. So a hub is at
// most one change behind its own log, provided that its disk says which are committed.
func TestAChangeOfMembersIsStoredWithTheCommitOfTheOneBefore(t *testing.T) {
	c := newCluster(t, 3, nil)
	leader, _ := c.roles()
	for range 2 {
		c.must(leader.AddLearner(c.ctx, c.newHub().self))
	}
	c.propose(leader, "after the changes")
	c.agreed()

	for _, h := range c.live() {
		var changes []uint64
		c.must(h.cfg.Shard.Log().View(func(r kv.Reader) error {
			for e := range kv.Records[raftpb.Entry](r, entryTable, entryTable.End()) {
				if e.GetType() != raftpb.EntryNormal {
					changes = append(changes, e.GetIndex())
				}
			}
			return nil
		}))
		if stored := c.termOn(h, h.disk(nil)); stored.commit < changes[len(changes)-2] {
			t.Errorf("%s has the changes %v, and a power cut would leave it the commit index %d", h.self.Name, changes, stored.commit)
		}
	}
}
