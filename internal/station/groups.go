package station

import (
	"context"

	"github.com/baton/baton/internal/wire"
)

// groups is the station's side of that service.
type groups struct{ station *Station }

func newGroups(s *Station) (*groups, error) { return &groups{station: s}, nil }

// run does the service's own work. An error stops the station.
func (x *groups) run(context.Context) error { return nil }

// clientLinked is called for each client's link, before its first frame.
func (x *groups) clientLinked(c *caller) wire.Handler { return wire.Refuser(c.Conn) }

// hubLinked is called for each new bulk link, before its first frame and after the last one's handler has closed.
func (x *groups) hubLinked(hub *wire.Peer) wire.Handler { return wire.Refuser(hub.Conn) }
