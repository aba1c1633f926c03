package replica

import (
	"context"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
)

const (
	// restFactor is how many times as long as a page of a listing took, the next of its identity must wait.
	restFactor = 4
	// longestRest keeps a page that met a pause of the whole process from holding up the next.
	longestRest = 250 * time.Millisecond
)

// ReadInTurn is Read for a page of a listing. Each identity's pages are read one at a time, with a rest after each. So
// however many a user asks for at once, they take only a part of one processor, and of the links that carry locks.
func (r *Replica) ReadInTurn(ctx context.Context, identity string, read func(kv.Reader) error) error {
	if err := r.CatchUp(ctx); err != nil {
		return err
	}
	return r.listings.take(ctx, identity, func() error { return r.View(read) })
}

// turns is a queue for each identity that has a turn under way. The zero value is ready.
type turns struct {
	mu     sync.Mutex
	queues map[string]*turnQueue
}

type turnQueue struct {
	taken chan struct{} // holds a token from the start of a turn to the end of its rest
	size  int           // that turn, and those that wait
}

// take runs work in an identity's next turn.
func (t *turns) take(ctx context.Context, identity string, work func() error) error {
	crowded := fault.Full.Errorf("%s has too many listings under way; ask for fewer at once", identity)
	ctx, cancel := context.WithTimeoutCause(ctx, Patience, crowded)
	defer cancel()
	q := t.join(identity)
	select {
	case q.taken <- struct{}{}:
	case <-ctx.Done():
		t.leave(identity)
		return context.Cause(ctx)
	}
	began := time.Now()
	err := work()
	rest := min(restFactor*time.Since(began), longestRest)
	time.AfterFunc(rest, func() {
		<-q.taken
		t.leave(identity)
	})
	return err
}

func (t *turns) join(identity string) *turnQueue {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.queues == nil {
		t.queues = map[string]*turnQueue{}
	}
	q := t.queues[identity]
	if q == nil {
		q = &turnQueue{taken: make(chan struct{}, 1)}
		t.queues[identity] = q
	}
	q.size++
	return q
}

func (t *turns) leave(identity string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	q := t.queues[identity]
	q.size--
	if q.size == 0 {
		delete(t.queues, identity)
	}
}
