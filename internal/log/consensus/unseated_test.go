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

func TestALeaderThatForgetsARemovalLearnsItFromTheRemovedHub(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 2, realTick)
		leader, followers := c.roles()
		leaving := followers[0]
		answers := c.beginRemoval(leader, leaving)

		// The leader's disk stalls, so only the other hub keeps the next entry. With the longer log, it refuses its vote.
		stall := c.holdSync(leader)
		c.must(leader.Submit(c.ctx, Urgent, nil, []byte("late")))
		time.Sleep(defaultTick)
		answers.open()
		c.await("the other hub has applied its removal", func() bool { return len(leaving.Status().Members) == 1 })

		c.loseStalledWrites(leader, stall)
		c.start(leader)
		if len(leader.Status().Members) != 2 {
			t.Fatal("the leader still knows of the removal")
		}
		c.propose(leader, "alone")
	})
}

func TestALeaderThatForgetsARemovalLearnsItFromAVoter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 4, realTick)
		leader, followers := c.roles()
		leaving, failing, voter := followers[0], followers[1], followers[2]
		answers := c.beginRemoval(leader, leaving)

		// Only the leader gets the next entry, so the voter cannot be elected in its place.
		c.intercept(func(p *pipe, _ []byte) bool { return p.from != leader.self.Name || p.lane != entryLane })
		c.must(leader.Submit(c.ctx, Urgent, nil, []byte("late")))
		time.Sleep(defaultTick)
		stall := c.holdSync(leader)
		answers.open()
		c.await("the voter has applied the removal", func() bool { return len(voter.Status().Members) == 3 })

		// Two of the three that remain are a majority, and two of the former four are not.
		c.stop(leaving)
		c.stop(failing)
		c.loseStalledWrites(leader, stall)
		c.intercept(nil)
		c.start(leader)
		if len(leader.Status().Members) != 4 {
			t.Fatal("the leader still knows of the removal")
		}
		c.propose(leader, "with two of three")
	})
}

func TestALearnerAloneDoesNotTellAHubThatItWasRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 1, func(h *hub, cfg *Config) {
			realTick(h, cfg)
			cfg.MostVoters = 1
		})
		voter := c.hubs[0]
		learner, leaving := c.join(voter), c.join(voter)
		c.stop(leaving)
		c.must(learner.Remove(c.ctx, leaving.self))

		c.isolate(voter)
		c.start(leaving)
		time.Sleep(settled)
		if leaving.WasRemoved() {
			t.Error("it stopped on a learner's word")
		}
		c.heal()
		c.await("it has heard from the voter", leaving.WasRemoved)
	})
}

func TestARemovedHubStaysWhileTheOthersMayNeedItsVote(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 4, realTick)
		leader, followers := c.roles()
		leaving, voter := followers[0], followers[1]
		answers := c.beginRemoval(leader, leaving)

		// Of the three that remain, only the leader hears that the removal is committed. Then it fails.
		c.intercept(func(p *pipe, _ []byte) bool { return p.from != leader.self.Name || p.to == leaving.self.Name })
		answers.open()
		c.await("the leader has applied the removal", func() bool { return len(leader.Status().Members) == 3 })
		time.Sleep(2 * keepAlive) // the leaving hub speaks to it meanwhile
		c.stop(leader)
		c.intercept(nil)

		c.propose(voter, "with two of three")
		c.await("the removed hub has stopped", leaving.WasRemoved)
	})
}

func TestARemovedHubMayBeSwitchedOffAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 4, realTick)
		leader, followers := c.roles()
		leaving, voter := followers[0], followers[1]
		c.agreed()
		before := leader.Status().Applied

		// For a while, the others do not hear what is committed.
		until := time.Now().Add(defaultTick)
		c.intercept(func(_ *pipe, data []byte) bool {
			if commitIn(data) > before {
				time.Sleep(time.Until(until))
			}
			return true
		})
		c.must(leader.Remove(c.ctx, leaving.self))
		c.isolate(leader, leaving)

		c.propose(voter, "with two of three")
	})
}

// beginRemoval gets a removal into every log. The answers that would commit it wait at the gate.
func (c *cluster) beginRemoval(leader, leaving *hub) (answers *gate) {
	c.agreed()
	answers = c.newGate()
	c.intercept(func(p *pipe, _ []byte) bool {
		if p.to == leader.self.Name {
			answers.pass()
		}
		return true
	})
	c.must(leader.submit(c.ctx, membership, nil, change{proto.RaftChange_REMOVE, leaving.self}.encode()))
	time.Sleep(defaultTick)
	return answers
}

// loseStalledWrites cuts the power of a hub whose syncs wait at a gate.
func (c *cluster) loseStalledWrites(h *hub, stall *gate) {
	c.isolate(h)
	disk := h.disk(nil)
	stall.open()
	c.stop(h)
	h.fs = disk
	c.heal()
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
