package station

import (
	"context"

	"github.com/baton/baton/internal/wire"
)

// agents is the station's side of that service.
type agents struct{ station *Station }

func newAgents(s *Station) (*agents, error) { return &agents{station: s}, nil }

// run does the service's own work. An error stops the station.
func (x *agents) run(context.Context) error { return nil }

// clientLinked is called for each client's link, before its first frame.
func (x *agents) clientLinked(c *caller) wire.Handler { return wire.Refuser(c.Conn) }

// hubLinked is called for each new bulk link, before its first frame and after the last one's handler has closed.
func (x *agents) hubLinked(hub *wire.Peer) wire.Handler { return wire.Refuser(hub.Conn) }

// workerLinked is called for each worker's link, before its first frame.
func (x *agents) workerLinked(worker *wire.Peer, _ string) wire.Handler {
	return wire.Refuser(worker.Conn)
}
