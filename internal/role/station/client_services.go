package station

import (
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
)

// services hands each frame of a user or an admin to the service that it is for.
type services struct {
	station       *Station
	caller        *caller
	locks, groups wire.Handler
	agents        wire.Handler // nil until it is needed, since it is the largest and few links have agents
	// unknownSite is why the link can have no locks, or nil. Its groups are still served, since they go by their names.
	unknownSite error
}

// callerLinked is called for each link of a user or an admin, before its first frame.
func (s *Station) callerLinked(c *caller) wire.Handler {
	w, unknown := s.knownWing(c.site)
	if unknown != nil {
		w = s.hubs
	}
	return &services{
		station: s, caller: c, unknownSite: unknown,
		locks: w.locks.clientLinked(c), groups: s.groups.clientLinked(c),
	}
}

func (x *services) Handle(f *proto.Frame) {
	s, c := x.station, x.caller
	if !c.admitFrame(f) {
		return
	}
	switch f.Body.(type) {
	case *proto.Frame_LockUp, *proto.Frame_LockQuery:
		if x.unknownSite != nil {
			c.Reply(f, nil, x.unknownSite)
			return
		}
		x.locks.Handle(f)
	case *proto.Frame_Place:
		s.showPlaces(c, f)
	case *proto.Frame_Group:
		x.groups.Handle(f)
	case *proto.Frame_Agent, *proto.Frame_Blob:
		if x.agents == nil {
			x.agents = s.agents.clientLinked(c)
		}
		x.agents.Handle(f)
	case *proto.Frame_Auction:
		s.relayAuction(c, f)
	case *proto.Frame_Console:
		s.relayConsole(c, f)
	case *proto.Frame_Cluster:
		s.administer(c, f)
	case *proto.Frame_Identity:
		s.showKeys(c, f)
	default:
		c.Reply(f, nil, wire.Unexpected())
	}
}

func (x *services) Close() {
	if x.agents != nil {
		x.agents.Close()
	}
	x.groups.Close()
	x.locks.Close()
}
