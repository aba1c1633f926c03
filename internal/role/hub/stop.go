package hub

import (
	"context"
	"slices"
	"sync"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/role/station"
)

// leave spares the other hubs an election, and the waiters at other sites the end of the leases here.
func (h *hub) leave(ctx context.Context, inside *station.Station) {
	h.leaving.Store(true)
	var leader sync.WaitGroup
	defer leader.Wait()
	leader.Go(func() {
		if err := h.replica.HandOver(ctx); err != nil {
			h.Log.Warn("stopping without a successor", "cause", err)
		}
	})
	inside.Leave(ctx)
}

// unready is station.Station.Unready for a hub.
func (h *hub) unready(inside *station.Station) error {
	status := h.replica.Status()
	hasLeader := slices.ContainsFunc(status.Members, func(m consensus.Member) bool { return m.ID == status.Leader })
	switch {
	case h.leaving.Load():
		return fault.Unavailable.Errorf("stopping")
	case h.db.Room() != nil: // first, since it can be the cause of the others
		return fault.Unavailable.Errorf("disk full: this hub's disk is full, or nearly so")
	case h.replica.Room() != nil:
		return fault.Unavailable.Errorf("disk full: the other hubs' disks are full, or nearly so")
	case !status.Voter:
		return fault.Unavailable.Errorf("joining: this hub does not vote yet")
	case !hasLeader:
		return fault.Unavailable.Errorf("no leader: this hub cannot reach a majority of the hubs")
	}
	return inside.Unready()
}
