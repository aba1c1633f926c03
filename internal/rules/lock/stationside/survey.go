package stationside

import (
	"slices"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

// Survey reports the holders and waiters that only this station knows, and how long clients have been silent.
// It returns nil if the survey is for another run.
func (s *Station) Survey(now lock.Time, survey *proto.LockQuery_Survey) *proto.LockQuery_Report {
	if survey.Run != s.run {
		return nil
	}
	report := new(proto.LockQuery_Report)
	for _, name := range survey.Names {
		b := s.batons[name]
		if b == nil {
			continue
		}
		for _, w := range slices.Concat([]*waiter{b.holder}, b.waiters) {
			if w == nil {
				continue
			}
			party := &proto.LockParty{
				Name:     name,
				Fence:    w.fence,
				Identity: w.session.identity,
				Limit:    1,
				Age:      max(0, s.clock.read(now)-w.request.Asked),
				Silent:   int64(now.Awake - w.session.heardAt),
				Away:     !w.reachable(),
				Since:    w.since,
				Client:   w.session.client,
				Request:  w.request.Id,
			}
			if w.fence != 0 {
				party.Age = int64(now.Awake - w.granted)
			}
			report.Parties = append(report.Parties, party)
		}
	}
	heard := map[string]int64{}
	for _, c := range s.sessions {
		heard[c.client] = max(heard[c.client], int64(c.heardAt))
	}
	for _, client := range survey.Clients {
		silence := int64(-1)
		if at, here := heard[client]; here {
			silence = int64(now.Awake) - at
		}
		report.Silences = append(report.Silences, silence)
	}
	return report
}
