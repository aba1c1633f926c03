package outbox

import (
	"context"
	"sync"

	"github.com/baton/baton/internal/base/bell"
)

// Pending is a message on its way to the hubs. One that is to be stored has two answers: the station's, and then the hubs'.
//
// The public baton.Pending has these fields, so none may be exported.
type Pending struct {
	first   answer
	ordered *answer // the same as first, unless the message is to be stored
	inFile  bool    // guarded by the outbox's mutex
}

func newPending(toBeStored bool) *Pending {
	p := new(Pending)
	p.ordered = &p.first
	if toBeStored {
		p.ordered = new(answer)
	}
	return p
}

// Done is closed once the message has its first answer.
func (p *Pending) Done() <-chan struct{} { return p.first.done() }

// Answered reports whether Done is closed.
func (p *Pending) Answered() bool { return p.first.isGiven() }

// Wait returns the first answer. The sequence number is 0 if that says only that a station has stored the message.
func (p *Pending) Wait(ctx context.Context) (uint64, error) { return p.first.wait(ctx) }

// Ordered returns the hubs' answer.
func (p *Pending) Ordered(ctx context.Context) (uint64, error) { return p.ordered.wait(ctx) }

func (p *Pending) stored(err error) { p.first.give(0, err) }

func (p *Pending) finish(seq uint64, err error) {
	p.first.give(seq, err)
	p.ordered.give(seq, err)
}

// answer is given once. It has a channel only if somebody has to wait, which in a pipeline few do.
type answer struct {
	mu    sync.Mutex
	given bool
	ready chan struct{}
	seq   uint64
	err   error
}

func (a *answer) done() <-chan struct{} {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ready == nil {
		a.ready = make(chan struct{})
		if a.given {
			close(a.ready)
		}
	}
	return a.ready
}

func (a *answer) isGiven() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.given
}

func (a *answer) give(seq uint64, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.given {
		return
	}
	a.given = true
	a.seq, a.err = seq, err
	if a.ready != nil {
		close(a.ready)
	}
}

// wait returns an answer that has been given even if ctx has ended.
func (a *answer) wait(ctx context.Context) (uint64, error) {
	if a.isGiven() || bell.Wait(ctx, a.done()) {
		return a.seq, a.err
	}
	return 0, context.Cause(ctx)
}
