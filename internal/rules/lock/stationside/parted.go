package stationside

import (
	"slices"

	"github.com/baton/baton/internal/base/proto"
)

// A parted session is one whose link went down before the log had its attach, as all do while the station is cut off.
// Its client may have released holds and then ended, so the session may be the only record of that (rule 17).

// part keeps of such a session only what frees locks, and goes on proposing it.
func (s *Station) part(c *session) {
	delete(s.sessions, c.sessionKey)
	if c.attach == 1 { // a client holds nothing before its first attach
		return
	}
	if c.isProxy() { // without its wait, the attach would release a hold (rule 19)
		return
	}
	if other := s.parted[c.client]; other != nil && other.attach > c.attach {
		return
	}
	s.dropParted(c.client, c.attach)

	// Nobody could be told of a grant, so the waits are left out. If the client comes back, it lists them again with their ages.
	sent := c.pending.Attach
	c.pending = &proto.LockCommand_Attach{
		Client:   c.client,
		Identity: c.identity,
		Attach:   &proto.LockAttach{Instance: sent.Instance, Number: sent.Number, Ttl: sent.Ttl, Holds: sent.Holds},
	}
	c.early = slices.DeleteFunc(c.early, func(m message) bool { return !frees(m.LockUp) })
	s.sessions[c.sessionKey] = c
	s.parted[c.client] = c
}

// frees reports whether a message ends a leased request, or the lease.
func frees(up *proto.LockUp) bool {
	release := up.GetRelease()
	return up.GetLeave() || (release != nil && release.Owner == "")
}

// dropParted forgets a client's parted session, unless it is later than this attach. Each attach says all that earlier ones did.
// If the log has the forgotten one all the same, the feed will say so.
func (s *Station) dropParted(client string, attach uint64) {
	if c := s.parted[client]; c != nil && c.attach <= attach {
		delete(s.sessions, c.sessionKey)
		delete(s.parted, client)
	}
}

// unpart is for a session whose attach has had its outcome.
func (s *Station) unpart(c *session) {
	if s.parted[c.client] == c {
		delete(s.parted, c.client)
	}
}

// expireParted forgets the sessions that have been silent for their TTL. By now their leases end without them.
func (s *Station) expireParted() {
	for _, c := range s.parted {
		if s.now.Awake-c.heardAt >= c.ttl {
			s.dropParted(c.client, c.attach)
		}
	}
}
