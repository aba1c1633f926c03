package stationside

import "github.com/baton/baton/internal/rules/lock"

// Census counts what a station has.
type Census struct {
	// Leases are attached here. Batons are on loan, and Holders and Waiters are those that the station serves by itself.
	Leases, Batons, Holders, Waiters int
}

// Census takes time in proportion to the batons.
func (s *Station) Census() Census {
	c := Census{Leases: len(s.sessions)}
	for _, b := range s.batons {
		c.Waiters += len(b.waiters)
		if b.Loan != 0 {
			c.Batons++
		}
		if b.holder != nil {
			c.Holders++
		}
	}
	return c
}

// Idle reports whether Tick has nothing to do but renew the run.
func (s *Station) Idle() bool { return len(s.sessions) == 0 && len(s.batons) == 0 }

// Lent reports whether the station serves a request on a link by itself.
func (s *Station) Lent(link Link, request uint64) bool {
	c := s.links[link]
	return c != nil && c.lent[request] != nil
}

// Leased reports whether the run's lease is valid, so that the station can vouch for its clients.
func (s *Station) Leased(now lock.Time) bool {
	s.now = now
	return s.valid()
}
