package station

import (
	"context"

	"github.com/baton/baton/internal/dock"
	"github.com/baton/baton/internal/wire"
)

// agents is the station's side of that service: it leads clients and workers to its dock.
type agents struct{ dock *dock.Dock }

func newAgents(s *Station) (*agents, error) {
	return &agents{dock.New(s.Self.Name, s.Self.Pin, s.DB.Local())}, nil
}

// run does the service's own work. An error stops the station.
func (x *agents) run(ctx context.Context) error { return x.dock.Run(ctx) }

// clientLinked is called for each client's link, before its first frame.
func (x *agents) clientLinked(c *caller) wire.Handler { return x.dock.ClientLinked(c.Conn, c.identity) }

// hubLinked is called for each new bulk link. The hubs only answer calls about blobs, and start nothing.
func (x *agents) hubLinked(hub *wire.Peer) wire.Handler { return wire.Refuser(hub.Conn) }

// workerLinked is called for each worker's link, before its first frame.
func (x *agents) workerLinked(worker *wire.Peer, name string) wire.Handler {
	return x.dock.WorkerLinked(worker, name)
}
