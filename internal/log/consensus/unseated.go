package consensus

import (
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
)

// A hub that has applied its own removal or demotion stands for no election. But the others may not know that the change
// is committed, and so still need its vote, which it refuses if its log is the longer. Raft alone would wait for ever.
//
// So such a hub says, with each refusal of a pre-vote, which entry it has applied. A hub that holds that entry
// commits it, applies the change, and then needs the vote no longer.

// tellApplied adds this hub's last applied entry to its refusal of a pre-vote, unless it is a voter.
func (l *loop) tellApplied(refusal *raftpb.Message) {
	if self, _ := l.state.roster.find(l.cfg.Self.ID); self.Voter {
		return
	}
	refusal.Index = new(l.state.applied.index)
	refusal.LogTerm = new(l.state.applied.term)
}

// learnCommitted commits the entry that a refusal of a pre-vote names, if this hub has that entry and no leader.
func (l *loop) learnCommitted(refusal *raftpb.Message) {
	status := l.raft.BasicStatus()
	if status.Lead != raft.None || refusal.GetIndex() <= status.GetCommit() {
		return
	}
	// In an earlier term than the one that committed the entry, this hub could still follow a leader that lacks it.
	// The refusal brings it to the later term, and there will be another.
	if status.GetTerm() < refusal.GetTerm() || !l.termSynced() {
		return
	}
	// Raft hears of a commit only from a leader. For an append with no entries, it checks the log and changes nothing in it.
	l.step(&raftpb.Message{
		Type:    raftpb.MsgApp.Enum(),
		From:    refusal.From,
		To:      refusal.To,
		Term:    new(status.GetTerm()),
		Index:   refusal.Index,
		LogTerm: refusal.LogTerm,
		Commit:  refusal.Index,
	})
	_ = l.raft.ForgetLeader() // it fails only where reads go by leases
}
