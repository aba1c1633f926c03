package baton

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/hindrance"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/lock/clientside"
)

// locks is the I/O around package clientside.
type locks struct {
	client  *Client
	ttl     time.Duration
	stepped bell.Bell
	wake    chan struct{} // tells run that there is something to time
	// hindrance is the station's word on why the hubs do not serve.
	hindrance hindrance.Latest

	mu      sync.Mutex
	clock   lock.Clock
	rules   *clientside.Client
	conn    *wire.Conn // the link in use, or nil
	holds   map[clientside.Ticket]*Hold
	dormant bool  // run is waiting for wake
	ended   error // why there can be no more requests
	refusal error // why a station turned the client away, if none has answered since
}

func newLocks(c *Client, config Config) (*locks, error) {
	l := &locks{client: c, ttl: cmp.Or(config.TTL, lock.DefaultTTL), wake: make(chan struct{}, 1), holds: map[clientside.Ticket]*Hold{}}
	l.rules = clientside.New(identity.RandomNumber(), l.ttl)
	return l, lock.CheckTTL(l.ttl)
}

// step gives the rules some input, and carries out its effects.
func (l *locks) step(input func(now lock.Time)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	input(l.clock.At(time.Now()))
	effects := l.rules.Take()
	for _, event := range effects.Events {
		if h := l.holds[event.Ticket]; h != nil {
			h.settle(event.Fence, event.Err)
		}
	}
	if l.conn != nil && len(effects.Sends) > 0 {
		frames := make([]*proto.Frame, 0, 4)
		for _, up := range effects.Sends {
			frames = append(frames, up.Frame())
		}
		l.conn.Send(frames...)
	}
	if l.conn != nil && effects.Move {
		l.conn.Fail(fault.Unavailable.Errorf("the station has stopped answering for locks"))
		l.conn = nil
	}
	if l.dormant && (!l.rules.Idle() || l.rules.Attaching()) {
		l.dormant = false
		l.wake <- struct{}{}
	}
	l.stepped.Ring()
}

// look reads the rules.
func (l *locks) look(read func(now lock.Time)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	read(l.clock.At(time.Now()))
}

// await waits until done, which may read the rules, is true.
func (l *locks) await(ctx context.Context, done func(now lock.Time) bool) error {
	for {
		stepped, finished := l.stepped.Next(), false
		if l.look(func(now lock.Time) { finished = done(now) }); finished {
			return nil
		}
		select {
		case <-stepped:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-l.client.ctx.Done():
			return context.Cause(l.client.ctx)
		}
	}
}

// run keeps time for the rules. A client that holds and awaits nothing sets no timer.
func (l *locks) run() {
	ctx := l.client.ctx
	for live := true; live; {
		var (
			next    time.Duration
			dormant bool
		)
		l.step(func(now lock.Time) {
			next, dormant = l.rules.Tick(now), l.rules.Idle() && !l.rules.Attaching()
			l.dormant = dormant
		})
		if dormant {
			live = bell.Wait(ctx, l.wake)
		} else {
			live = bell.Sleep(ctx, next)
		}
	}
	l.step(func(now lock.Time) { l.endAll(now, context.Cause(ctx)) })
}

// endAll releases every hold and fails every wait. Each context ends before its release is sent.
func (l *locks) endAll(now lock.Time, reason error) {
	l.ended = cmp.Or(l.ended, reason)
	for ticket, h := range l.holds {
		if h.fence != 0 && fault.CodeOf(reason) != fault.Closed {
			h.settle(0, fault.Lost.Errorf("the hold is lost: %w", reason))
		} else {
			h.settle(0, reason)
		}
		l.rules.Release(now, ticket)
	}
}

// leave releases everything and ends the lease. It waits until the hubs have done so, unless they seem out of reach.
func (l *locks) leave(ctx context.Context) {
	l.step(func(now lock.Time) { l.endAll(now, errClosed) })
	hopeless := func(now lock.Time) bool { return l.rules.Unheard(now) > closePatience/2 }
	// If either wait fails, the lease expires by itself.
	if l.await(ctx, func(now lock.Time) bool { return l.rules.Idle() || hopeless(now) }) == nil {
		l.step(l.rules.Leave)
		_ = l.await(ctx, func(now lock.Time) bool { return !l.rules.Leased(now) || hopeless(now) })
	}
	// A station that is cut off keeps the releases until the hubs are back, but the client may be between two links just now.
	handOver, cancel := context.WithTimeout(context.WithoutCancel(ctx), closePatience/2)
	defer cancel()
	_ = l.await(handOver, func(now lock.Time) bool {
		linked := l.conn != nil && l.conn.Err() == nil
		return linked || !l.rules.Leased(now) || l.rules.Trust(now) <= 0
	})
}

// turnedAway notes why a link ended or could not be made, if a station refused it. The mutex is held.
func (l *locks) turnedAway(reason error) {
	if code := fault.CodeOf(reason); code == fault.Full || code == fault.Denied {
		l.refusal = reason
	}
}

// lockLink is the locks' part of one link. It is ignored once there is a newer one.
type lockLink struct {
	*locks
	own *wire.Conn
}

func (l *locks) linked(conn *wire.Conn) wire.Handler {
	l.step(func(now lock.Time) {
		l.conn = conn
		l.rules.Linked(now)
	})
	return lockLink{l, conn}
}

func (l lockLink) Handle(f *proto.Frame) {
	l.step(func(now lock.Time) {
		if l.conn != l.own {
			return
		}
		if report := f.GetCluster().GetHindrance(); report != nil {
			l.hindrance.Set(report)
		} else if down := f.GetLockDown(); down != nil {
			l.refusal = nil
			l.rules.Receive(now, down)
		}
	})
}

func (l lockLink) Close() {
	l.step(func(now lock.Time) {
		if l.conn != l.own {
			return
		}
		reason := l.own.Err()
		l.turnedAway(reason)
		if fault.CodeOf(reason) == fault.Full {
			l.rules.Refused(now, reason)
		}
		l.conn = nil
		l.rules.Unlinked(now)
	})
}
