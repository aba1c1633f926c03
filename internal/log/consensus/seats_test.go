package consensus

import (
	"fmt"
	"slices"
	"testing"
)

// awaitSeats waits until a hub knows of so many members, and returns the voters among them.
func (c *cluster) awaitSeats(h *hub, members, voters int) (voting []Member) {
	c.t.Helper()
	c.await(fmt.Sprint(voters, " of ", members, " vote"), func() bool {
		all := h.Status().Members
		voting = slices.DeleteFunc(slices.Clone(all), func(m Member) bool { return !m.Voter })
		return len(all) == members && len(voting) == voters
	})
	return voting
}

func (c *cluster) join(via *hub) *hub {
	h := c.newHub()
	c.start(h)
	c.must(via.AddLearner(c.ctx, h.self))
	c.propose(h, h.self.Name) // so it has caught up
	return h
}

func TestVotersStayOdd(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, func(_ *hub, cfg *Config) { cfg.MostVoters = 5 })
	first := c.hubs[0]

	second := c.join(first)
	c.stop(second)
	c.propose(first, "a learner's absence stops nothing")
	c.start(second)
	c.awaitSeats(first, 2, 1)
	for i, voters := range []int{3, 3, 5, 5, 5} {
		c.join(first)
		c.awaitSeats(first, i+3, voters)
	}

	// A learner takes a voter's place. With none left, the voter that is down is the one to lose its vote.
	remove := func(h *hub) {
		c.must(first.Remove(c.ctx, h.self))
		c.stop(h)
	}
	remove(c.hubs[4])
	c.awaitSeats(first, 6, 5)
	remove(c.hubs[5])
	c.awaitSeats(first, 5, 5)
	c.stop(second)
	remove(c.hubs[6])
	voting := c.awaitSeats(first, 4, 3)
	if slices.ContainsFunc(voting, func(m Member) bool { return m.ID == second.self.ID }) {
		t.Errorf("the voters are %v, and the second is down", voting)
	}
	c.agreed()
}

func TestTheOnlyVoterMakesWayForALearner(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, func(_ *hub, cfg *Config) { cfg.MostVoters = 5 })
	first := c.hubs[0]
	heir := c.join(first)
	c.must(heir.Remove(c.ctx, first.self))
	c.stop(first)
	c.propose(heir, "alone")
	if voting := c.awaitSeats(heir, 1, 1); voting[0].ID != heir.self.ID {
		t.Errorf("the voters are %v", voting)
	}
}
