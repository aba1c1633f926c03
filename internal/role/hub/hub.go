// Package hub is the role that orders and stores the cluster's shared state, and feeds its stations.
//
// A hub runs a replica of the hubs' log (log.go). The services for locks, groups and places come with package replica. It adds
// three of its own: administration, agents and auctions. It also accepts the links of stations, resolvers and other
// hubs (links.go), passes questions between them (ask.go), and joins stations to other sites' logs (tunnels.go).
// It has a station inside, for admins and small set-ups.
//
// The package routes and does I/O, on its port and in its data directory. The rules are in each service's own package.
package hub

import (
	"sync"
	"sync/atomic"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/metrics"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/log/replica/groups"
	"github.com/baton/baton/internal/log/replica/locks"
	"github.com/baton/baton/internal/log/replica/places"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/role/peers"
)

// hub is a running hub.
type hub struct {
	Config
	dir     *store.Dir
	db      *store.DB
	port    *node.Port
	self    *node.Self
	member  consensus.Member
	replica *replica.Replica
	peers   peers.Peers

	locks    *locks.Service
	groups   *groups.Service
	places   *places.Service
	agents   *agents
	auctions *auctions

	stations linkSet // their bulk links
	controls linkSet // and their control links
	halves   awaitedHalves

	identitiesTouched bool // by entries that are not yet committed; for the applying goroutine only
	identitiesChanged bell.Bell
	inner             sync.WaitGroup // the hub's ends of the inside station's links
	leaving           atomic.Bool

	metrics *metrics.Registry
}
