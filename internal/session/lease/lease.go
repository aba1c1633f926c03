// Package lease is the one driver of a client's lock rules, which are in package clientside.
// It gives them a clock, a mutex and a timer, hands their outcomes to those who wait, and puts their messages on a link.
//
// The library, a worker's steps and FleetLock all take locks through it, and differ only in the [Link] that they give it.
// It opens no link, starts no goroutine and touches no file.
package lease

import (
	"context"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/hindrance"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/lock/clientside"
)

// Patience is how long a client waits for the cluster to confirm its last words, such as the withdrawal of a request.
const Patience = 5 * time.Second

// Lease is all that one client holds and awaits. It is safe for concurrent use.
type Lease struct {
	stepped bell.Bell     // rings after each input to the rules
	wake    chan struct{} // tells KeepTime that there is something to time
	// hindrance is the station's word on why the hubs do not serve.
	hindrance hindrance.Latest

	mu      sync.Mutex
	clock   lock.Clock
	rules   *clientside.Client
	link    Link // the one in use, or nil
	holds   map[clientside.Ticket]*Hold
	dormant bool  // KeepTime is waiting for wake
	ended   error // why there can be no more requests
	refusal error // why a station turned the client away, if none has answered since

	// These are from Route. A lease that is never told leaves the choice of a log to its station.
	site  string
	table *proto.Places
}

// New returns a lease with no link. Its holds and waits outlast the client's silence by ttl, which must pass lock.CheckTTL.
func New(ttl time.Duration) *Lease {
	return &Lease{
		wake:  make(chan struct{}, 1),
		rules: clientside.New(identity.RandomNumber(), ttl),
		holds: map[clientside.Ticket]*Hold{},
	}
}

// step gives the rules some input, and carries out its effects. The mutex is held while input runs.
func (l *Lease) step(input func(now lock.Time)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.clock.At(time.Now())
	input(now)
	l.carryOut(now)
	if l.dormant && l.needsTicks() {
		l.dormant = false
		l.wake <- struct{}{} // there is room: KeepTime takes each of these before it is dormant again
	}
	l.stepped.Ring()
}

// carryOut does what the rules ask for. The mutex is held.
//
// Holders hear their news before anything is sent. A message may give up a lock that was lost, and its holder's context
// must have ended by the time that another client can be granted it.
func (l *Lease) carryOut(now lock.Time) {
	effects := l.rules.Take()
	for _, event := range effects.Events {
		l.announce(event)
	}
	if l.link == nil {
		return
	}
	if len(effects.Sends) > 0 {
		l.link.Send(effects.Sends)
	}
	if !effects.Move {
		return
	}
	l.link = l.link.Abandon()
	if l.link != nil {
		l.rules.Linked(now)
		l.carryOut(now)
	}
}

// announce gives an outcome to whoever made the request, unless they have given it up. The mutex is held.
func (l *Lease) announce(event clientside.Event) {
	h := l.holds[event.Ticket]
	switch {
	case h == nil:
	case event.Err != nil:
		h.end(event.Err)
	default:
		h.grant(event.Fence, event.Name)
	}
}

// look reads the rules, with the mutex held.
func (l *Lease) look(read func(now lock.Time)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	read(l.clock.At(time.Now()))
}

// await waits until done is true. It calls done with the mutex held, now and after each step.
func (l *Lease) await(ctx context.Context, done func(now lock.Time) bool) error {
	for {
		stepped := l.stepped.Next()
		var finished bool
		l.look(func(now lock.Time) { finished = done(now) })
		if finished {
			return nil
		}
		if !bell.Wait(ctx, stepped) {
			return context.Cause(ctx)
		}
	}
}

// KeepTime sends heartbeats, and ends the holds that can no longer be trusted, until ctx ends. It releases nothing then.
// While the client holds and awaits nothing, it sets no timer.
func (l *Lease) KeepTime(ctx context.Context) {
	for ctx.Err() == nil {
		var (
			next    time.Duration
			dormant bool
		)
		l.step(func(now lock.Time) {
			next = l.rules.Tick(now)
			dormant = !l.needsTicks()
			l.dormant = dormant
		})
		if dormant {
			bell.Wait(ctx, l.wake)
		} else {
			bell.Sleep(ctx, next)
		}
	}
}

// needsTicks reports whether anything would happen if only time passed. The mutex is held.
func (l *Lease) needsTicks() bool { return !l.rules.Idle() || l.rules.Attaching() }
