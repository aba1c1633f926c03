package station

import (
	"context"
	"sync"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/dock"
)

// agents is the station's side of that service: it leads clients, workers and the hubs to its dock.
type agents struct {
	dock *dock.Dock
	// sendAway is for the first request to hand over.
	sendAway sync.Once
}

func newAgents(s *Station) *agents {
	return &agents{dock: dock.New(dock.Config{
		Site: s.Self.Name, Pin: s.Self.Pin, Space: s.DB.Local(), Hubs: s.hubs.bulk.Call, Locks: s.locksFor, Room: s.room,
		Upgraded: s.Upgraded, CutOff: s.uplink.lost.Load, Log: s.Log,
	})}
}

// run does the service's own work. An error stops the station.
func (x *agents) run(ctx context.Context) error { return x.dock.Run(ctx) }

// clientLinked is called for a client's link, before its first frame about agents.
func (x *agents) clientLinked(c *caller) wire.Handler {
	answer := func(ctx context.Context, ask *proto.AgentAsk) (*proto.AgentAnswer, error) {
		return x.dock.Ask(ctx, c.identity(), ask)
	}
	return dock.ClientLinked(c.Conn, func(ctx context.Context, ask *proto.AgentAsk) (*proto.AgentAnswer, error) {
		return c.askDock(ctx, x.dock.Site, ask, answer)
	})
}

// hubLinked is called for each new bulk link.
func (x *agents) hubLinked(hub *wire.Peer) wire.Handler { return x.dock.HubLinked(hub.Conn) }

// workerLinked is called for each worker's link, before its first frame.
func (x *agents) workerLinked(worker *wire.Peer, name string) wire.Handler {
	return x.dock.WorkerLinked(worker, name)
}

// locksFor serves locks to a step as if its owner had logged in. The owner's signature on the plan stands for the login.
func (s *Station) locksFor(conn *wire.Conn, owner string, set []string) (wire.Handler, error) {
	site, err := s.SiteOf(set)
	if err != nil {
		return nil, err
	}
	c, err := s.directory.enter(wire.NewPeer(conn, 0), owner, func([]byte) bool { return true })
	if err != nil {
		return nil, err
	}
	return stepLocks{s.wing(site).locks.clientLinked(c), func() { s.directory.leave(c) }}, nil
}

type stepLocks struct {
	wire.Handler
	leave func()
}

func (l stepLocks) Close() {
	l.Handler.Close()
	l.leave()
}
