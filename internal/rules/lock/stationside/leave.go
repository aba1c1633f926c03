package stationside

import (
	"maps"
	"slices"

	"github.com/baton/baton/internal/rules/lock"
)

// Leave prepares for the station's end, as if every link had closed and the hubs had recalled every loan (rule 16).
// Idle batons go back and lent holds become recorded ones, so nobody has to wait for this run's leases to end.
func (s *Station) Leave(now lock.Time) {
	s.now = now
	s.leaving = true
	for _, link := range slices.Sorted(maps.Keys(s.links)) {
		s.Closed(now, link)
	}
	for _, name := range slices.Sorted(maps.Keys(s.batons)) {
		s.baton(name).Recall = true
	}
}

// Left reports whether the hubs have taken in all that Leave began.
func (s *Station) Left() bool {
	for _, b := range s.batons {
		if b.Loan != 0 || b.Queued != 0 || b.wanted != 0 {
			return false
		}
	}
	return len(s.sessionsWhere((*session).unconfirmed)) == 0
}
