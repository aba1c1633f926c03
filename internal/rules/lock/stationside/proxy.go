package stationside

// This file has what differs for a proxy: a door that attaches for a caller who has no link of its own (rule 19).

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

// errNotLent refuses a proxy's leased request that the hubs would have to record. The proxy then lists it in an attach,
// under a client that other stations can name.
var errNotLent = fault.Conflict.Errorf("this station cannot grant that lock by itself just now")

func (c *session) isProxy() bool { return c.attach&lock.ProxyAttach != 0 }

// withhold takes the holds out of a proxy's attach, for adopt. The hubs must not record one on its word: it may have
// been released since, and the baton passed on.
func (c *session) withhold(a *proto.LockAttach) {
	if c.isProxy() {
		c.adopting = a.Holds
		a.Holds = nil
	}
}

// adopt has the hubs record under a proxy's lease the lent holds that its attach listed, if they still stand.
func (s *Station) adopt(c *session) {
	for _, h := range c.adopting {
		if len(h.Request.Names) != 1 {
			continue
		}
		b := s.batons[h.Request.Names[0]]
		if b == nil || b.holder == nil || b.heir != nil {
			continue
		}
		w := b.holder
		if w.fence != h.Fence || w.recorded || w.session.identity != c.identity {
			continue
		}
		b.heir = c
		record := &proto.LockHold{Request: h.Request, Fence: w.fence, Held: int64(s.now.Awake - w.granted)}
		s.relay(c, &proto.LockCommand_Relay{Body: &proto.LockCommand_Relay_Record{Record: record}})
	}
}

// disown frees the batons that waited for a session's records. The log has ended its attach, so it takes none of them now.
func (s *Station) disown(c *session) {
	for _, h := range c.adopting {
		for _, name := range h.Request.Names {
			if b := s.batons[name]; b != nil && b.heir == c {
				b.heir = nil
				s.touch(b)
			}
		}
	}
}
