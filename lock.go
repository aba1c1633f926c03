package baton

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

// LockOption changes how a lock is asked for.
type LockOption func(*lockOptions)

type lockOptions struct {
	shared, try     bool
	limit, priority int
	note, owner     string
	giveUp          time.Duration
}

// Shared asks for a hold that other shared holds may overlap, and no other kind.
func Shared() LockOption { return func(o *lockOptions) { o.shared = true } }

// Limit makes the lock a counted one, which up to k callers hold at once.
// Callers that disagree about k get [ErrConflict], unless an admin has set it with [Client.SetLimit].
func Limit(k int) LockOption { return func(o *lockOptions) { o.limit = k } }

// Priority makes the request queue as if it had waited p seconds already, from 0 to 600.
func Priority(p int) LockOption { return func(o *lockOptions) { o.priority = p } }

// NoWait makes the request fail with [ErrBusy] if a lock is held or has waiters.
func NoWait() LockOption { return func(o *lockOptions) { o.try = true } }

// GiveUpAfter makes the request fail with [ErrUnavailable] once no station has answered for d.
// Without it, a request waits through any outage.
func GiveUpAfter(d time.Duration) LockOption { return func(o *lockOptions) { o.giveUp = d } }

// Lock waits for its turn on a lock. Locks are not re-entrant: two calls on one client exclude each other.
//
// The context bounds only the wait. If it ends while no station is answering, the error also matches [ErrUnavailable].
// If it runs out while a restore holds grants back, the error also matches [ErrBusy], and says how long is left.
func (c *Client) Lock(ctx context.Context, name string, options ...LockOption) (*Hold, error) {
	return c.LockAll(ctx, []string{name}, options...)
}

// TryLock is [Client.Lock] with [NoWait].
func (c *Client) TryLock(ctx context.Context, name string, options ...LockOption) (*Hold, error) {
	return c.Lock(ctx, name, append(slices.Clip(options), NoWait())...)
}

// LockAll waits for all of a set of locks, and holds them under one fence. Sets never deadlock with each other.
func (c *Client) LockAll(ctx context.Context, names []string, options ...LockOption) (*Hold, error) {
	return c.locks.acquire(ctx, names, options)
}

// LockKept waits for a kept hold, and returns its fence. A kept hold never expires: it belongs to the owner,
// a name under this identity, until [Client.Unlock] or [Client.Force]. Asking again returns the same fence, or
// resumes the same place in the queue.
//
// After [ErrUnavailable], [ErrClosed] or a crash, the owner may or may not hold the locks: ask again, or unlock.
func (c *Client) LockKept(ctx context.Context, owner string, set []string, options ...LockOption) (fence uint64, err error) {
	if err := names.Check("owner", owner); err != nil {
		return 0, err
	}
	h, err := c.locks.acquire(ctx, set, append(slices.Clip(options), func(o *lockOptions) { o.owner = owner }))
	if err != nil {
		return 0, err
	}
	return h.fence, nil
}

// Unlock ends an owner's kept holds on these locks, and its waits for them. It succeeds if there are none.
func (c *Client) Unlock(ctx context.Context, owner string, set ...string) error {
	set = lock.Set(set)
	if err := errors.Join(names.Check("owner", owner), lock.CheckSet(set)); err != nil {
		return err
	}
	reply, err := c.call(ctx, (&proto.LockQuery{Body: &proto.LockQuery_Basis{}}).Frame())
	if err == nil {
		unlock := &proto.LockUnlock{Owner: owner, Names: set, Basis: reply.GetLockQuery().GetBasis()}
		_, err = c.call(ctx, (&proto.LockQuery{Body: &proto.LockQuery_Unlock{Unlock: unlock}}).Frame())
	}
	return err
}

// unsigned keeps a number that is out of range so.
func unsigned(n int) uint32 {
	if n < 0 || int64(n) > math.MaxUint32 {
		return math.MaxUint32
	}
	return uint32(n)
}

func (l *locks) acquire(ctx context.Context, set []string, options []LockOption) (*Hold, error) {
	var o lockOptions
	for _, option := range options {
		option(&o)
	}
	r := &proto.LockRequest{
		Names: lock.Set(set), Shared: o.shared, Limit: unsigned(o.limit), Try: o.try, Owner: o.owner, Priority: unsigned(o.priority), Note: o.note,
	}
	err := lock.CheckRequest(r)
	if err == nil {
		err = ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	h := newHold(l, o.owner != "")
	l.step(func(now lock.Time) {
		if err = l.ended; err != nil {
			return
		}
		if h.ticket, err = l.rules.Lock(now, r); err == nil {
			l.holds[h.ticket] = h
		}
	})
	if err != nil {
		return nil, err
	}
	if err := l.awaitOutcome(ctx, h, o.giveUp); err != nil {
		return l.withdraw(h, r, err)
	}
	return h.outcome()
}

func (l *locks) awaitOutcome(ctx context.Context, h *Hold, giveUp time.Duration) error {
	for wait := giveUp; ; {
		var check <-chan time.Time
		if giveUp > 0 {
			check = time.After(wait)
		}
		select {
		case <-h.decided:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-check:
		}
		if l.look(func(now lock.Time) { wait = giveUp - l.rules.Unheard(now) }); wait <= 0 {
			return l.unanswered(giveUp)
		}
	}
}

// unanswered explains a silence of d. It blames an outage only if no station has given another cause.
func (l *locks) unanswered(d time.Duration) error {
	var refusal error
	l.look(func(lock.Time) { refusal = l.refusal })
	if refusal != nil {
		return fault.Unavailable.Errorf("no station has taken this client: %w", refusal)
	}
	return l.hindrance.Explain(fault.Unavailable.Errorf(
		"no station with a majority of hubs behind it has answered for %v; check them with `baton status`", d.Round(time.Millisecond)))
}

// outage is how long a silence must be before a wait that ran out is blamed on it.
const outage = 900 * time.Millisecond

// withdraw gives up a request, unless its outcome has come meanwhile.
func (l *locks) withdraw(h *Hold, r *proto.LockRequest, cause error) (*Hold, error) {
	var (
		decided bool
		unheard time.Duration
	)
	l.step(func(now lock.Time) {
		if decided, unheard = h.isDecided(), l.rules.Unheard(now); !decided {
			l.rules.Release(now, h.ticket)
			if !h.kept {
				h.settle(0, cause)
			}
		}
	})
	if decided {
		return h.outcome()
	}
	select {
	case <-h.decided: // for a kept request, the hubs have confirmed that it left nothing behind
	case <-time.After(closePatience - unheard):
	}
	if !h.isDecided() {
		return nil, fault.Unavailable.Errorf("the hubs have not confirmed that the request for %s was withdrawn (%w); ask again or unlock, as the owner %s may hold it",
			strings.Join(r.Names, ","), cause, r.Owner)
	}
	if unheard > outage && !errors.Is(cause, fault.Unavailable) && !errors.Is(cause, context.Canceled) {
		return nil, fault.Unavailable.Errorf("%w: %w", cause, l.unanswered(unheard))
	}
	if quiet := l.hindrance.Quiet(); quiet != nil && errors.Is(cause, context.DeadlineExceeded) {
		return nil, fault.Busy.Errorf("%w%.0w", quiet, cause) // it matches the cause, without printing it
	}
	return nil, cause
}
