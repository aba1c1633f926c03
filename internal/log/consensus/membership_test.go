package consensus

import (
	"slices"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

func TestLearnerJoinsAndIsPromoted(t *testing.T) {
	c := newCluster(t, 3, nil)
	_, followers := c.roles()
	via, joiner := followers[0], c.newHub()
	changed := via.Changed()
	for range 2 {
		c.must(via.AddLearner(c.ctx, joiner.self))
	}
	<-changed
	c.fill(via, "x", 20, 10)
	if members := via.Status().Members; len(members) != 4 || members[3] != joiner.self {
		t.Fatalf("the members are %v; want a learner that has not started to stay one", members)
	}
	wantError(t, via.AddLearner(c.ctx, Member{ID: 9, Name: joiner.self.Name}), fault.Exists, "another hub is named")
	wantError(t, via.AddLearner(c.ctx, Member{ID: joiner.self.ID, Name: "other"}), fault.Exists, "belongs to hub")
	wantError(t, via.AddLearner(c.ctx, Member{Name: "other"}), fault.Invalid, "id")
	wantError(t, via.AddLearner(c.ctx, Member{ID: 9, Name: "\xff"}), fault.Invalid, "UTF-8")

	c.start(joiner)
	c.propose(joiner, "from the joiner")
	c.awaitVoters(4)
	c.must(via.AddLearner(c.ctx, joiner.self))
	if !via.Status().Members[3].Voter || !joiner.Status().Voter {
		t.Error("a repeated join took the vote away")
	}
	if places := c.agreed(); len(places) != 22 {
		t.Errorf("the ledger is %v", places)
	}
}

func TestHubMoves(t *testing.T) {
	// Of two voters, neither can do anything until the new address is in use.
	c := newCluster(t, 2, nil)
	moved, other := c.hubs[0], c.hubs[1]
	c.stop(moved)
	moved.self.Address = "elsewhere"
	c.start(moved)
	for _, h := range c.hubs {
		c.await("the address is recorded", func() bool { return h.Status().Members[0].Address == "elsewhere" })
	}
	c.stop(other)
	c.start(other)
	c.propose(other, "x")
}

func TestRemoval(t *testing.T) {
	c := newCluster(t, 4, nil)
	leader, followers := c.roles()

	absent := followers[0]
	c.stop(absent)
	for range 2 {
		c.must(followers[1].RemoveMember(c.ctx, absent.self.Name))
	}
	c.start(absent)
	c.stoppedWith(absent, fault.Denied, "was removed")
	c.stop(absent)
	wantError(t, leader.AddLearner(c.ctx, absent.self), fault.Exists, "was removed")

	for voters := 2; voters > 0; voters-- {
		leader, _ = c.roles()
		c.must(leader.RemoveMember(c.ctx, leader.self.Name))
		c.stoppedWith(leader, fault.Denied, "was removed")
		c.stop(leader)
		c.awaitVoters(voters)
	}

	last := c.live()[0]
	c.cutPower(nil, last)
	c.start(last)
	wantError(t, last.RemoveMember(c.ctx, last.self.Name), fault.Conflict, "last voter")

	rebuilt := c.newHub()
	rebuilt.self.Name, rebuilt.self.Address = absent.self.Name, absent.self.Address
	c.start(rebuilt)
	c.must(last.AddLearner(c.ctx, rebuilt.self))
	c.awaitVoters(2)
}

func TestLateRepeatsLeaveTheRosterAlone(t *testing.T) {
	old, successor := Member{ID: 2, Name: "b"}, Member{ID: 3, Name: "b"}
	history := []change{
		{proto.RaftChange_ADD, old}, {proto.RaftChange_PROMOTE, old}, {proto.RaftChange_MOVE, old},
		{proto.RaftChange_REMOVE, old}, {proto.RaftChange_ADD, successor},
	}
	first := Member{ID: 1, Name: "a", Voter: true}
	r := &roster{members: []Member{first}}
	for _, c := range slices.Concat(history, history) {
		r, _ = r.with(c)
	}
	if want := []Member{first, successor}; !slices.Equal(r.members, want) {
		t.Errorf("the members are %v; want %v", r.members, want)
	}
}

func TestHandOver(t *testing.T) {
	c := newCluster(t, 3, nil)
	leader, followers := c.roles()
	c.must(followers[0].HandOver(c.ctx))
	c.stop(followers[0])
	tr := c.startTraffic("x", leader, followers[1])
	tr.awaitMore(100)
	leader, _ = c.roles()
	term := leader.Status().Term
	c.must(leader.HandOver(c.ctx))
	if s := leader.Status(); s.Leader == leader.self.ID && s.Term == term {
		t.Errorf("hub %d still leads", s.Leader)
	}
	tr.awaitMore(100)
	c.checkKept(tr.finish())

	alone := newCluster(t, 1, nil)
	leader, _ = alone.roles()
	alone.must(leader.HandOver(alone.ctx))
}
