package consensus

import (
	"context"
	"math"
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/baton/baton/internal/base/proto"
)

// A leader can fail when only some hubs know that a removal or a demotion is committed. The others still count the old
// voters, one of which has left, or stands for no election and refuses its vote to a shorter log. Raft would wait for ever.
//
// So each answer to a pre-vote says which entry its sender has applied. A hub that holds that entry commits it,
// applies the change, and then counts the new voters.

// tellApplied adds this hub's term and last applied entry to its answer to a pre-vote. Raft does not read the context.
func (l *loop) tellApplied(answer *raftpb.Message) {
	answer.Context = numbers(l.raft.BasicStatus().GetTerm(), l.state.applied.index, l.state.applied.term)
}

// learnCommitted commits the entry that an answer to a pre-vote names, if that commits a change of members.
// It ends the round of pre-votes, so it is not done for other entries.
func (l *loop) learnCommitted(answer *raftpb.Message) {
	var (
		theirTerm uint64
		applied   position
	)
	if !parseNumbers(answer.Context, &theirTerm, &applied.index, &applied.term) {
		return
	}
	status := l.raft.BasicStatus()
	if status.Lead != raft.None || !l.changesMembers(status.GetCommit(), applied.index) {
		return
	}
	// In an earlier term than the one that committed the entry, this hub could still follow a leader that lacks it.
	term := max(status.GetTerm(), theirTerm)
	// Raft hears of a commit only from a leader. For an append with no entries, it checks the log and changes nothing in it.
	l.step(&raftpb.Message{
		Type:    raftpb.MsgApp.Enum(),
		From:    answer.From,
		To:      answer.To,
		Term:    &term,
		Index:   &applied.index,
		LogTerm: &applied.term,
		Commit:  &applied.index,
	})
	_ = l.raft.ForgetLeader() // it fails only where reads go by leases
}

// changesMembers reports whether this hub's log reaches last, and has a change of members between after and there.
func (l *loop) changesMembers(after, last uint64) bool {
	if last <= after || last > l.log.last {
		return false
	}
	entries, _ := l.log.Entries(after+1, last+1, math.MaxUint64) // Raft reports a log that cannot be read
	return slices.ContainsFunc(entries, func(e *raftpb.Entry) bool { return e.GetType() == raftpb.EntryConfChange })
}

// repeatRemoval returns once a majority of the remaining voters know that m has been removed. Until then they may need
// its vote, since the few that know can fail. Whoever stores a change of members also stores that the last is committed.
func (n *Node) repeatRemoval(ctx context.Context, m Member) error {
	return n.change(ctx, change{proto.RaftChange_REMOVE, m})
}

// mayDismiss reports whether a hub that was removed may be told so, upon which it stops for good.
func (n *Node) mayDismiss(removed Member) bool {
	ctx, cancel := context.WithTimeout(n.ctx, maxSilence) // it waits no longer for an answer, and then dials again
	defer cancel()
	return n.repeatRemoval(ctx, removed) == nil
}
