package consensus

// An even number of voters bears the loss of no more than one voter fewer would, and has one more that can fail.
// So with Config.MostVoters, the leader promotes learners in pairs, and demotes a voter that is left over.

import "github.com/baton/baton/internal/base/proto"

// evenTicks is how long the number of voters may be even before one is demoted. A new leader needs some of that
// to learn which members answer, and which have caught up.
const evenTicks = 4 * electionTicks

// seats is what a leader keeps for choosing the voters.
type seats struct {
	evenFor int // ticks
	// retiring says that the leader was the only voter when it was to be removed, so it needs a second.
	retiring bool
}

// keepVotersOdd is called at each tick at which no change of members is under way.
func (l *loop) keepVotersOdd() {
	d := l.leading
	var voters, ready []Member
	for _, m := range l.state.roster.members {
		switch {
		case m.Voter:
			voters = append(voters, m)
		case l.ticks < d.follower(m.ID).readyTo:
			ready = append(ready, m)
		}
	}
	able := min(len(voters)+len(ready), l.cfg.MostVoters)
	wanted := able - (able+1)%2
	if d.seats.retiring {
		wanted = max(wanted, min(able, 2))
	}
	if wanted >= len(voters) {
		d.seats.evenFor = 0
		if wanted > len(voters) {
			l.reseat(change{proto.RaftChange_PROMOTE, ready[0]})
		}
		return
	}
	d.seats.evenFor++
	if d.seats.evenFor > evenTicks {
		l.reseat(change{proto.RaftChange_DEMOTE, l.leastMissed(voters)})
	}
}

// leastMissed returns a voter other than the leader: one that is silent if there is any, and otherwise the newest.
func (l *loop) leastMissed(voters []Member) (chosen Member) {
	for _, m := range voters {
		if m.ID == l.cfg.Self.ID {
			continue
		}
		if !l.answers(m.ID) {
			return m
		}
		chosen = m
	}
	return chosen
}

// retire is for a sole voter that is to be removed. It reports whether a learner can take its place.
// If so the removal must wait until it is sent again, by when that learner votes.
func (l *loop) retire() bool {
	l.leading.seats.retiring = l.cfg.MostVoters != 0 && len(l.state.roster.members) > 1
	return l.leading.seats.retiring
}
