package stationside

// This file ends the waits and the leased holds for which a client has lost the right (rule 22).

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

// admitted is a wait or a leased hold that its client had the right to when it came. It may be lent or recorded.
type admitted struct {
	request *proto.LockRequest
	names   []string // a request for any of a list has them all, until it is granted one
	fence   uint64   // 0 while it waits
	// refusal is the right that it has lost. Once that is set, it is on its way out.
	refusal error
}

// eviction is a hold that has lost its right, and when nobody can trust it any more.
type eviction struct {
	request uint64
	at      time.Duration // by Awake
}

// admit notes a wait, or with a fence a hold.
func (c *session) admit(r *proto.LockRequest, fence uint64) {
	if c.admitted == nil {
		c.admitted = map[uint64]*admitted{}
	}
	c.admitted[r.Id] = &admitted{request: r, names: lock.Named(r), fence: fence}
}

// noteGrant reports whether the client may be told of a grant.
func (c *session) noteGrant(g *proto.LockGrant) bool {
	a := c.admitted[g.Request]
	switch {
	case a == nil: // it is over, and the client knows that
	case a.refusal != nil: // the withdrawal that is on its way counts on nobody having been told
		return false
	case a.request.Owner != "": // a kept hold is its owner's from here on
		delete(c.admitted, g.Request)
	default:
		a.fence = g.Fence
		if g.Name != "" {
			a.names = []string{g.Name}
		}
	}
	return true
}

// noteDenial takes the hubs' word that a request is over. If that confirms a withdrawal for a lost right, it puts in the cause.
func (c *session) noteDenial(d *proto.LockDenial) *proto.LockDenial {
	a := c.admitted[d.Request]
	delete(c.admitted, d.Request)
	if a == nil || a.refusal == nil || d.Error.GetCode() != string(fault.Conflict) {
		return d
	}
	return &proto.LockDenial{Request: d.Request, Error: fault.Encode(a.refusal)}
}

// noteRelease takes the end of a leased request. A kept one lasts until the hubs have answered its withdrawal.
func (c *session) noteRelease(r *proto.LockRelease) {
	if r.Owner == "" {
		delete(c.admitted, r.Request)
	}
}

// RightsChanged says that the caller on a link may have lost some rights.
func (s *Station) RightsChanged(now lock.Time, link Link, caller Caller) {
	s.now = now
	c := s.links[link]
	if c == nil {
		return
	}
	if c.pending == nil {
		s.review(c, caller)
		return
	}
	c.changed = &caller // what its attach lists is reviewed once the log has that (rule 11)
	for i, m := range c.early {
		if r := m.GetRequest(); r != nil && m.refusal == nil {
			c.early[i].refusal = caller.Check(r)
		}
	}
}

// review ends whatever a session no longer has the right to. One whose link is down is granted nothing, and cannot renew.
func (s *Station) review(c *session, caller Caller) {
	if c.link == 0 || c.ending {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(c.admitted)) {
		a := c.admitted[id]
		if a.refusal != nil {
			continue
		}
		a.refusal = caller.allowAll(a.names)
		switch {
		case a.refusal == nil:
		case a.fence != 0:
			s.evict(c, a)
		case a.request.Owner != "":
			// It may have been granted just now, and would never expire. So the client hears only when the hubs confirm.
			s.release(c, &proto.LockRelease{Request: id, Owner: a.request.Owner, Name: a.names[0], Any: a.request.Any})
		default:
			s.release(c, &proto.LockRelease{Request: id})
			s.deny(c, id, a.refusal)
		}
	}
}

// evict tells a client that a hold is lost, and leaves the lock taken for one more TTL.
// That outlasts the trust of a client that never hears, since every later answer follows this message on the link.
func (s *Station) evict(c *session, a *admitted) {
	c.evictions = append(c.evictions, eviction{a.request.Id, s.now.Awake + c.ttl})
	if !c.isProxy() { // its caller cannot be told, and learns when it renews
		s.send(c, holdLost(a.request.Id, a.names, a.refusal))
	}
}

// turnBack tells a client which holds of its attach have lost their right, and reports whether there are any.
// The station then passes over that attach, and the client sends another without them.
func (s *Station) turnBack(c *session, caller Caller, holds []*proto.LockHold) (turned bool) {
	if !s.valid() { // a station that is cut off may have missed a right being given, so another should judge
		return false
	}
	for _, h := range holds {
		if refusal := caller.Check(h.Request); errors.Is(refusal, fault.Denied) {
			s.send(c, holdLost(h.Request.Id, h.Request.Names, refusal))
			turned = true
		}
	}
	return turned
}

func holdLost(request uint64, names []string, refusal error) *proto.LockDown {
	lost := fault.Lost.Errorf("the hold on %s is lost: %w", strings.Join(names, ","), refusal)
	return &proto.LockDown{Body: &proto.LockDown_Denial{Denial: &proto.LockDenial{Request: request, Error: fault.Encode(lost)}}}
}

func (s *Station) evictionDue(c *session) bool {
	return len(c.evictions) > 0 && s.now.Awake >= c.evictions[0].at
}

// finishEvictions releases the evicted holds whose time is up.
//
// The log decides even for a lent one. The client may have carried it to a station that has yet to hear of the change,
// and then the log takes no more steps from this session.
func (s *Station) finishEvictions(c *session) {
	for s.evictionDue(c) {
		id := c.evictions[0].request
		c.evictions = c.evictions[1:]
		a := c.admitted[id]
		if a == nil { // it has ended meanwhile
			continue
		}
		if w := c.lent[id]; w != nil && w.fence != 0 && !w.recorded {
			s.recordHolder(w)
		}
		s.release(c, &proto.LockRelease{Request: id, Fence: a.fence})
	}
}
