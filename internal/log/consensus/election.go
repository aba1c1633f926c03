package consensus

import (
	"cmp"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
)

// electionTrips is the least election timeout, in round trips: one for an answer, and one to spare.
const electionTrips = 2

// maxDoublings bounds how often a candidate doubles its wait for votes.
const maxDoublings = 3

// electionClock is what the loop keeps to fit elections to the distance between the hubs.
type electionClock struct {
	// Raft's timeout is fixed at electionTicks, so a longer one is had by passing on only some of the ticks.
	// Each tick adds electionTicks to credit, and each one that is passed on takes the wanted timeout from it.
	credit int

	followed uint64 // the last leader other than this hub
	stood    int    // how often this hub has been a candidate since it last knew of a leader

	preVote *raftpb.Message // this hub's last request for a pre-vote
	yielded bool            // it has given that round up
}

// tickRaft lets a tick pass for Raft's election timeout, or a part of one. Heartbeats keep their pace either way.
func (l *loop) tickRaft() {
	// Nobody can answer what has not been sent, so the wait for this hub's own disk does not count.
	if !l.termSynced() {
		return
	}
	timeout := l.electionTimeout()
	if l.raft.BasicStatus().RaftState == raft.StateCandidate {
		// A voter answers only once it has synced its vote, and nothing tells how long its disk takes.
		// So after each election that it has lost, a candidate waits twice as long.
		lost := max(l.election.stood-1, 0)
		timeout <<= min(lost, maxDoublings)
	}
	l.election.credit += electionTicks
	if l.election.credit >= timeout {
		l.election.credit %= timeout
		l.raft.Tick()
	} else if l.leading != nil {
		// Raft takes this order only from one of the hub's own threads.
		l.step(&raftpb.Message{Type: raftpb.MsgBeat.Enum(), From: new(raft.LocalAppendThread)})
	}
}

// electionTimeout returns the least silence, in ticks, that starts an election. It is also how long a leader
// waits to hear from a majority, and for a successor to take over.
func (l *loop) electionTimeout() int {
	timeout := l.ticksFor(l.majorityTrip())
	if successor := l.raft.BasicStatus().LeadTransferee; successor != raft.None {
		// It has to catch up first, and then to ask for votes.
		trip, _ := l.peers.roundTrip(successor)
		timeout = max(timeout, l.ticksFor(2*trip))
	}
	return timeout
}

// majorityTrip returns the round trip within which this hub hears from a majority.
// So a distant hub slows elections only where they need its vote.
func (l *loop) majorityTrip() time.Duration {
	var (
		voters     int
		trips      []time.Duration
		leaderTrip time.Duration
	)
	for _, m := range l.state.roster.members {
		if !m.Voter {
			continue
		}
		voters++
		trip, connected := l.peers.roundTrip(m.ID)
		if m.ID == l.election.followed {
			leaderTrip = trip // an election is most likely held because it has failed, though its connection is still open
		} else if connected {
			trips = append(trips, trip)
		}
	}
	slices.Sort(trips)
	needed := voters / 2 // beside this hub, for a majority
	if needed > 0 && needed <= len(trips) {
		return trips[needed-1]
	}
	return slices.Max(append(trips, leaderTrip))
}

// patienceWith returns how many ticks one hub is given to answer.
func (l *loop) patienceWith(id uint64) int {
	trip, _ := l.peers.roundTrip(id)
	return l.ticksFor(trip)
}

func (l *loop) ticksFor(trip time.Duration) int {
	return max(electionTicks, int(electionTrips*trip/l.cfg.Tick))
}

// noteTerm is called with each new term or leader.
func (c *electionClock) noteTerm(status raft.BasicStatus) {
	switch {
	case status.Lead != raft.None:
		c.stood = 0
	case status.RaftState == raft.StateCandidate:
		c.stood++
	}
}

// notePreVote is called with each request for a pre-vote that this hub makes.
func (c *electionClock) notePreVote(request *raftpb.Message) {
	c.preVote = request
	c.yielded = false
}

// noteRival is called with each request for a pre-vote that another hub makes.
//
// Far apart, two hubs often campaign before either has heard of the other. Each would grant the other's pre-vote,
// and then vote for itself, so that nobody wins. Instead, the one with the shorter log, or else the lower id,
// gives up its round. It grants and refuses as ever, and campaigns again at its next timeout.
func (c *electionClock) noteRival(theirs *raftpb.Message) {
	ours := c.preVote
	if ours == nil || ours.GetTerm() != theirs.GetTerm() {
		return
	}
	order := cmp.Or(
		cmp.Compare(ours.GetLogTerm(), theirs.GetLogTerm()),
		cmp.Compare(ours.GetIndex(), theirs.GetIndex()),
		cmp.Compare(ours.GetFrom(), theirs.GetFrom()),
	)
	if order < 0 {
		c.yielded = true
	}
}
