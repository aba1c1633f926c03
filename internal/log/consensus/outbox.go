package consensus

import (
	"context"
	"encoding/binary"
	"sync"
)

const (
	// pendingBytes is the size at which a class pushes back.
	pendingBytes = 8 << 20
	// submissionCost is counted on top of a submission's bytes, so that tiny ones are bounded too.
	submissionCost = 128
	// batchBytes is the size at which a batch is full. One of bulk is smaller, since it may overrun the leader's window.
	batchBytes     = 256 << 10
	bulkBatchBytes = minBulkWindow
	// Submissions are sent again after so many election timeouts with no result. The wait doubles, up to maxResendDoublings times.
	resendTimeouts     = 4
	maxResendDoublings = 4
)

// submission is one call of Submit. The zero value is one that has finished.
type submission struct {
	ctx  context.Context
	done func([]any, error)
	body []byte
}

func (s submission) finished() bool { return s.body == nil }

func (s submission) finish(results []any, err error) {
	if s.done != nil {
		s.done(results, err)
	}
}

// batch is encoded submissions of one class, meant for the leader of one term.
type batch struct {
	term uint64
	data []byte
}

// outbox holds this hub's submissions until they are applied here.
//
// Whoever carries them to the leader pulls them, and each new leader or new connection starts again from the
// oldest. So a leader never sees a gap, and the first copies of submissions enter the log in order.
type outbox struct {
	origin origin

	mu           sync.Mutex
	queues       [classes]queue
	leader, term uint64
	carriers     [classes]chan<- struct{} // woken when there is something to pull
	closed       bool
}

type queue struct {
	pending []submission // pending[i] has the number first+i; pending[0] has not finished
	first   uint64
	taken   int // how many of pending have been pulled
	bytes   int
	room    chan struct{} // if anyone waits, closed once bytes is below the bound
	stalled int           // ticks since the last result
	resends int           // since the last result
}

// add queues s, or returns a channel on which to wait for room. That is nil once the outbox is closed.
func (o *outbox) add(class Class, s submission) (added bool, room <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	q := &o.queues[class]
	if o.closed {
		return false, nil
	}
	if q.bytes >= pendingBytes {
		if q.room == nil {
			q.room = make(chan struct{})
		}
		return false, q.room
	}
	q.pending = append(q.pending, s)
	q.bytes += len(s.body) + submissionCost
	signal(o.carriers[class])
	return true, nil
}

func (o *outbox) idle(class Class) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.queues[class].pending) == 0
}

// direct sends everything to a new leader.
func (o *outbox) direct(leader, term uint64, carriers [classes]chan<- struct{}) {
	o.mu.Lock()
	o.leader = leader
	o.term = term
	o.carriers = carriers
	o.mu.Unlock()
	o.resendAll(leader)
}

func (o *outbox) resendAll(leader uint64) {
	for class := range classes {
		o.resend(class, leader)
	}
}

// resend starts a class again from its oldest submission, if that hub is still the leader.
func (o *outbox) resend(class Class, leader uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.leader == leader {
		q := &o.queues[class]
		q.taken = 0
		q.resetPatience()
		signal(o.carriers[class])
	}
}

// pull returns the next batch of a class, if there is one and that hub is the leader.
// The caller becomes the class's carrier, since a peer's senders can be replaced within a term.
func (o *outbox) pull(class Class, leader uint64, wake chan<- struct{}) (batch, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.leader != leader {
		return batch{}, false
	}
	o.carriers[class] = wake
	q := &o.queues[class]
	full := batchBytes
	if class == Bulk {
		full = bulkBatchBytes
	}
	start := q.taken
	var count, size int
	for q.taken < len(q.pending) && size < full {
		s := q.pending[q.taken]
		q.taken++
		if s.finished() {
			continue
		}
		count++
		size += binary.MaxVarintLen64 + len(s.body)
		if class == membership { // Raft takes one change of members at a time
			break
		}
	}
	if count == 0 {
		return batch{}, false
	}
	data := appendBatchHeader(make([]byte, 0, 32+size), o.origin, class, count)
	for i := start; i < q.taken; i++ {
		if s := q.pending[i]; !s.finished() {
			data = binary.AppendUvarint(data, q.first+uint64(i))
			data = append(data, s.body...)
		}
	}
	return batch{o.term, data}, true
}

// outcome is the results of one of this run's submissions.
type outcome struct {
	class   Class
	number  uint64
	results []any
}

// deliver finishes the submissions that are still waiting for these outcomes.
func (o *outbox) deliver(outcomes []outcome) {
	finished := make([]submission, len(outcomes))
	o.mu.Lock()
	for i, out := range outcomes {
		q := &o.queues[out.class]
		at := out.number - q.first // for one that was dropped long ago, this wraps round to a huge number
		if at < uint64(len(q.pending)) && !q.pending[at].finished() {
			finished[i] = q.remove(int(at))
			q.resetPatience()
		}
	}
	o.trim()
	o.mu.Unlock()
	for i, s := range finished {
		s.finish(outcomes[i].results, nil)
	}
}

// tick sends stalled submissions again, and removes and returns those whose context has ended.
// timeout is an election timeout, in ticks.
func (o *outbox) tick(timeout int) []submission {
	o.mu.Lock()
	defer o.mu.Unlock()
	for class := range classes {
		q := &o.queues[class]
		if q.taken == 0 {
			q.stalled = 0
			continue
		}
		q.stalled++
		patience := (resendTimeouts * timeout) << min(q.resends, maxResendDoublings)
		if q.stalled >= patience {
			q.taken = 0
			q.stalled = 0
			q.resends++
			signal(o.carriers[class])
		}
	}
	return o.extract(func(s submission) bool { return s.ctx.Err() != nil })
}

// close refuses further submissions, and returns those that have not finished.
func (o *outbox) close() []submission {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	return o.extract(func(submission) bool { return true })
}

func (o *outbox) extract(match func(submission) bool) (removed []submission) {
	for class := range classes {
		q := &o.queues[class]
		for i, s := range q.pending {
			if !s.finished() && match(s) {
				removed = append(removed, q.remove(i))
			}
		}
	}
	o.trim()
	return removed
}

// resetPatience starts the wait for a result afresh, at its shortest.
func (q *queue) resetPatience() {
	q.stalled = 0
	q.resends = 0
}

// remove empties a place. The place itself is counted until trim drops it.
func (q *queue) remove(i int) submission {
	s := q.pending[i]
	q.pending[i] = submission{}
	q.bytes -= len(s.body)
	return s
}

// trim drops the empty places at the front of each queue, and wakes those who wait for room.
func (o *outbox) trim() {
	for class := range classes {
		q := &o.queues[class]
		for len(q.pending) > 0 && q.pending[0].finished() {
			q.pending = q.pending[1:]
			q.first++
			q.taken = max(q.taken-1, 0)
			q.bytes -= submissionCost
		}
		if q.room != nil && q.bytes < pendingBytes {
			close(q.room)
			q.room = nil
		}
	}
}
