package hub

import (
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/log/replica/groups"
	"github.com/baton/baton/internal/log/replica/locks"
	"github.com/baton/baton/internal/log/replica/places"
	"github.com/baton/baton/internal/role/peers"
)

// shard returns the part of the database that holds the hubs' log, which is log 0.
func (h *hub) shard() store.Shard { return h.db.Shard(0) }

func (h *hub) checkRules() error { return replica.CheckRules(h.shard()) }

// startLog starts this hub's replica of the hubs' log. The caller closes h.replica.
func (h *hub) startLog() error {
	services := h.buildReplica(consensus.Config{
		Self:     h.member,
		Shard:    h.shard(),
		Dial:     h.peers.Dial,
		LogBytes: h.LogBytes,
		Log:      h.Log,
		Synced:   h.metrics.Durations("consensus_sync_seconds", "How long each synced write to the log took."),
		Applied:  h.metrics.Durations("consensus_apply_seconds", "How long each batch of entries took to apply."),
	})
	return h.replica.Start(services...)
}

// buildReplica gives the hub a replica that has not started, and returns the services that are its rules.
func (h *hub) buildReplica(config consensus.Config) []replica.Service {
	h.replica = replica.New(replica.Config{Config: config, Role: "hub"})
	// A certificate is proof enough: a hub's key never changes, and one that is revoked has been removed first, which consensus then tells it.
	h.peers = peers.Peers{Self: h.self, Member: h.member, Replica: h.replica, Role: proto.Role_ROLE_HUB}
	h.locks = locks.New(h.replica, h.peers.AskAny)
	h.groups = groups.New(h.replica, h.self.Pin, h.locateMembers)
	h.places = places.New(h.replica, h.locks, h.groups)
	h.agents = newAgents(h)
	h.auctions = newAuctions(h)
	return []replica.Service{administration{h}, h.locks, h.groups, h.places, h.agents, h.auctions}
}
