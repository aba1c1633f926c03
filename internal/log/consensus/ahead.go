package consensus

// This file lets a log's only member apply an entry while that is being synced, and not afterwards.
//
// With no other member, nothing can replace the entry, and nobody is sent it. So Raft is told at once that it is on the
// disk. The transaction that applies it then waits for the sync before it commits, and until then nobody sees any effect.

import (
	"runtime"
	"time"
)

// headStart is a write that Raft takes to have ended. The zero value is none.
type headStart struct {
	synced <-chan struct{} // closes when it really has
	after  uint64          // the last entry before it
}

// mayRunAhead reports whether a write is of one ordinary entry, at a member that is alone and will stay so meanwhile.
func (l *loop) mayRunAhead(w logWrite) bool {
	if l.leading == nil || len(l.state.roster.members) != 1 || l.leading.load[membership] != 0 {
		return false
	}
	// With more entries under way, earlier ones are being applied during this sync anyway.
	// And Raft must find this one in the log's tail, since it cannot yet be read from the disk.
	unapplied := l.leading.unapplied
	if len(unapplied) != 1 || unapplied[0].load[Urgent]+unapplied[0].load[Bulk] > tailBytes/2 {
		return false
	}
	return !w.newBallot
}

// runAhead starts a write, and goes on as if it had ended.
func (l *loop) runAhead(w logWrite, write func() error) {
	synced := make(chan struct{})
	l.ahead = headStart{synced: synced, after: w.last}
	l.writer.start(job{
		work: func() error {
			err := write()
			if err == nil {
				close(synced)
			}
			return err
		},
		then: func() { l.ahead = headStart{} },
	})
	runtime.Gosched() // the write takes longest, so it must not wait for this processor
	l.written(w)
}

// durable returns how much of what Raft has committed is on the disk. A read needs no more, since nobody can know of the
// rest. So a disk that is full or stalled holds up no read.
func (h headStart) durable(committed uint64) uint64 {
	if h.synced == nil {
		return committed
	}
	return min(committed, h.after)
}

// awaitSync returns nil once all that has been applied is in the log on the disk.
func (a *application) awaitSync() error {
	if a.ahead.synced == nil {
		return nil
	}
	defer func(since time.Time) { a.waited = time.Since(since) }(time.Now())
	select {
	case <-a.ahead.synced:
		return nil
	case <-a.ctx.Done():
		return a.stopped()
	}
}
