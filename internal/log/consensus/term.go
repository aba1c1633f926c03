package consensus

import (
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
)

// Nothing leaves this hub in a term until that term, and this hub's vote in it, are synced.
//
// Raft holds back only answers. It asks for votes at once, and counts the others' without waiting for its own.
// So a hub with a slow disk could lead a term, forget that in a power cut, and lead the same term again.
// Two different entries would then have one index and term, and Raft would take them for the same.

// maxHeld bounds the messages that wait for a stalled disk. Raft repeats those that are dropped.
const maxHeld = 256

// termSynced reports whether a power cut would leave this hub in its present term, with its present vote.
func (l *loop) termSynced() bool {
	status := l.raft.BasicStatus()
	return status.GetTerm() == l.log.hard.term && status.GetVote() == l.log.hard.vote
}

// hold keeps a message for another hub until the next release.
func (l *loop) hold(m *raftpb.Message) {
	if len(l.held) < maxHeld {
		l.held = append(l.held, m)
	}
}

// release sends what was waiting for the term to be synced, if it now is: messages, and this hub's submissions.
func (l *loop) release() {
	waiting := len(l.held) > 0 || !l.directed
	if !waiting || !l.termSynced() {
		return
	}
	held := l.held
	l.held = nil
	for _, m := range held {
		l.route(m)
	}
	if !l.directed {
		l.directOutbox()
	}
}

// suspendOutbox keeps submissions here until the next release.
func (l *loop) suspendOutbox() {
	l.directed = false
	l.outbox.direct(raft.None, l.term, [classes]chan<- struct{}{})
}

func (l *loop) directOutbox() {
	_, carriers := l.peers.carriers(l.leader)
	if l.leading != nil {
		carriers = [classes]chan<- struct{}{l.wake, l.wake, l.wake}
	}
	l.directed = true
	l.outbox.direct(l.leader, l.term, carriers)
}
