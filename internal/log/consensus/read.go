package consensus

import (
	"context"

	"go.etcd.io/raft/v3"
)

// maxReads bounds the read-index requests under way. Further callers share the next one.
const maxReads = 16

// read is one read-index request, shared by all who called Read before it was sent.
type read struct {
	done   chan struct{}
	number uint64
	needs  position // zero until the leader has answered
}

// Read returns once this node's state includes everything that was committed before the call.
func (n *Node) Read(ctx context.Context) error {
	n.mu.Lock()
	if n.nextRead == nil {
		n.nextRead = &read{done: make(chan struct{})}
		signal(n.wake)
	}
	r := n.nextRead
	n.mu.Unlock()
	select {
	case <-r.done:
		return nil
	case <-ctx.Done():
		return n.gaveUp(ctx)
	case <-n.ctx.Done():
		return n.stopped()
	}
}

func (l *loop) startRead() {
	if l.leader == raft.None || len(l.reads) >= maxReads {
		return
	}
	l.mu.Lock()
	r := l.nextRead
	l.nextRead = nil
	l.mu.Unlock()
	if r != nil {
		l.lastRead++
		r.number = l.lastRead
		l.reads = append(l.reads, r)
		l.askLeader()
	}
}

// askLeader sends the newest request, if it has no answer. That answer serves the older ones too.
func (l *loop) askLeader() {
	if n := len(l.reads); n > 0 && l.reads[n-1].needs.index == 0 {
		l.raft.ReadIndex(numbers(l.origin.boot, l.reads[n-1].number))
	}
}

func (l *loop) readAnswered(answer raft.ReadState) {
	var boot, number uint64
	if !parseNumbers(answer.RequestCtx, &boot, &number) || boot != l.origin.boot {
		return
	}
	for _, r := range l.reads {
		if r.number <= number && r.needs.index == 0 {
			// A sole voter answers before it has committed anything in its term, so after a crash its
			// index can be stale. Waiting for an entry of this term covers all that earlier terms committed.
			r.needs = position{l.ahead.durable(answer.Index), l.term}
		}
	}
}

func (l *loop) finishReads() {
	applied := l.state.applied
	for len(l.reads) > 0 {
		r := l.reads[0]
		answered := r.needs.index != 0
		reached := applied.index >= r.needs.index && applied.term >= r.needs.term
		if !answered || !reached {
			return
		}
		close(r.done)
		l.reads = l.reads[1:]
	}
}
