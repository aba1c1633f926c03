package baton

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/session"
)

// LockOption changes how a lock is asked for.
type LockOption func(*lockOptions)

type lockOptions struct {
	shared, try     bool
	anyOf           bool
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
// The locks must all be at the hubs, or all be placed at one site.
func (c *Client) LockAll(ctx context.Context, names []string, options ...LockOption) (*Hold, error) {
	return c.acquire(ctx, names, options)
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
	keep := func(o *lockOptions) { o.owner = owner }
	h, err := c.acquire(ctx, set, append(slices.Clip(options), keep))
	if err != nil {
		return 0, err
	}
	return h.Fence(), nil
}

// Unlock ends an owner's kept holds on these locks, and its waits for them. It succeeds if there are none.
func (c *Client) Unlock(ctx context.Context, owner string, set ...string) error {
	set = lock.Set(set)
	if err := errors.Join(names.Check("owner", owner), lock.CheckSet(set)); err != nil {
		return err
	}
	// A kept set that was taken before some of its locks were placed lies in two logs now.
	bySite := map[string][]string{}
	for _, name := range set {
		site := place.SiteOf(c.router().Table(), name)
		bySite[site] = append(bySite[site], name)
	}
	var err error
	for _, part := range bySite {
		err = errors.Join(err, c.router().Ask(ctx, part, func(s *session.Session) error {
			return s.Lease().Unlock(ctx, s.Call, owner, part)
		}))
	}
	return err
}

func (c *Client) acquire(ctx context.Context, set []string, options []LockOption) (*Hold, error) {
	var o lockOptions
	for _, option := range options {
		option(&o)
	}
	request := &proto.LockRequest{
		Names:    lock.Set(set),
		Shared:   o.shared,
		Limit:    unsigned(o.limit),
		Try:      o.try,
		Owner:    o.owner,
		Priority: unsigned(o.priority),
		Note:     o.note,
	}
	if o.anyOf && len(request.Names) > 1 { // any of one lock is that lock, and can be lent
		request.Names = nil
		request.Any = lock.Ranked(set)
	}
	h, err := c.router().Acquire(ctx, request, o.giveUp)
	return (*Hold)(h), err
}

// unsigned converts a number for the wire. One that does not fit becomes the largest, so that it still fails a check of its range.
func unsigned(n int) uint32 {
	if n < 0 || int64(n) > math.MaxUint32 {
		return math.MaxUint32
	}
	return uint32(n)
}
