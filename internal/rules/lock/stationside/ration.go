package stationside

import (
	"strings"

	"github.com/baton/baton/internal/base/fault"
)

// What one identity may have at a station, over all of its clients, unless it is an admin.
const (
	// MaxSessions counts clients that have left too, until their leases end.
	MaxSessions = 4096
	MaxLent     = 32768
)

// checkSessions returns an error if the caller may not attach a client. One that is here already does not count against itself.
func (s *Station) checkSessions(caller Caller, client string) error {
	if !caller.Rationed || len(s.sessions) < MaxSessions {
		return nil
	}
	count := 0
	prefix := caller.Identity + "/"
	for key := range s.sessions {
		// A client's name is its identity, a slash, and 16 hex digits.
		sameIdentity := len(key.client) == len(prefix)+16 && strings.HasPrefix(key.client, prefix)
		if sameIdentity && key.client != client {
			count++
		}
	}
	if count >= MaxSessions {
		return fault.Full.Errorf("%s has %d leases at this station, which is the limit; close clients, or wait for their leases to end", caller.Identity, count)
	}
	return nil
}

// countLent follows a change in the number of a session's lent requests.
func (s *Station) countLent(c *session, change int) {
	if !c.rationed {
		return
	}
	if s.lent == nil {
		s.lent = map[string]int{}
	}
	s.lent[c.identity] += change
	if s.lent[c.identity] == 0 {
		delete(s.lent, c.identity)
	}
}

func overRation(identity string) error {
	return fault.Full.Errorf("%s holds and awaits %d locks at this station, which is the limit; release some", identity, MaxLent)
}
