package httpapi

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/role/station"
	"github.com/baton/baton/internal/rules/identity"
)

// A hold has two leases. The client in this process keeps the cluster's, and the caller keeps the station's by renewing.
// The caller is told only of time that both cover, and nothing but the caller's own word or the end of its lease
// releases a hold that it has been told of. So if the station dies or is cut off, the caller stops before another starts.
type hold struct {
	id, owner string
	attempt   attempt
	ask       acquisition
	// end withdraws the request, or releases the locks.
	end context.CancelFunc

	decided chan struct{} // closed once held or err is set
	held    *baton.Hold
	err     error

	// The API's mutex guards the rest.
	callers int // requests that are waiting for the outcome
	// lapses is zero until some caller has been told of the grant.
	lapses time.Time
}

// attempt names an acquisition and its retries: a bearer key and an Idempotency-Key.
type attempt struct{ seed, key string }

// join returns the hold of an attempt that is under way or granted, or else starts one. Call leave afterwards.
func (a *API) join(key *station.Key, idempotencyKey string, ask acquisition) (*hold, error) {
	// The session would be refused too, but only once it has a lease, and a site that is cut off can give it none.
	if err := key.Allow(identity.Lock, ask.Names...); err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	at := attempt{string(key.Creds.Seed), idempotencyKey}
	if h := a.attempts[at]; h != nil && h.live() {
		if !reflect.DeepEqual(h.ask, ask) {
			return nil, fault.Conflict.Errorf("that Idempotency-Key belongs to another request for locks; give each its own")
		}
		h.callers++
		return h, nil
	}

	s, done, err := a.use(key.Creds, ask.ttl(), leases)
	if err != nil {
		return nil, err
	}
	ctx, end := context.WithCancel(context.Background())
	h := &hold{id: a.newHoldID(), owner: key.Creds.Name, attempt: at, ask: ask, end: end, decided: make(chan struct{}), callers: 1}
	a.holds[h.id] = h
	if idempotencyKey != "" {
		a.attempts[at] = h
	}
	a.tasks.Go(func() {
		defer done()
		a.keep(ctx, h, s)
	})
	return h, nil
}

// live is false for a hold whose time is up, even if its timer has yet to fire. The mutex is held.
func (h *hold) live() bool { return h.lapses.IsZero() || time.Now().Before(h.lapses) }

// leave ends a request's wait. If nobody has been told of a grant and nobody else is waiting, nothing is left behind.
func (a *API) leave(h *hold) {
	a.mu.Lock()
	defer a.mu.Unlock()
	h.callers--
	if h.callers == 0 && h.lapses.IsZero() {
		a.drop(h)
	}
}

// drop ends a hold. The mutex is held.
func (a *API) drop(h *hold) {
	delete(a.holds, h.id)
	if a.attempts[h.attempt] == h {
		delete(a.attempts, h.attempt)
	}
	h.end()
}

// keep acquires the locks, and holds them until they lapse or are lost, or ctx ends.
func (a *API) keep(ctx context.Context, h *hold, s *sharedSession) {
	h.held, h.err = h.ask.acquire(ctx, s)
	if h.err != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.drop(h) // before anyone hears, so that a retry asks afresh
		close(h.decided)
		return
	}
	close(h.decided)

	// Each renewal moves the end, so this sleeps until the end that it knows of, and then looks again.
	left := h.ask.ttl()
	for left > 0 {
		select {
		case <-time.After(left):
		case <-ctx.Done():
		case <-h.held.Context().Done():
		}
		left = a.timeLeft(ctx, h)
	}
	_ = h.held.Release() // the caller learns of a loss when it next renews
}

// timeLeft returns how long a granted hold has. If that is nothing, it has been dropped.
func (a *API) timeLeft(ctx context.Context, h *hold) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	left := time.Until(h.lapses)
	if h.lapses.IsZero() { // a caller is about to be told, or to leave
		left = h.ask.ttl()
	}
	if left <= 0 || ctx.Err() != nil || h.held.Context().Err() != nil {
		a.drop(h)
		return 0
	}
	return left
}

func (ask *acquisition) acquire(ctx context.Context, s *sharedSession) (*baton.Hold, error) {
	client, err := s.client()
	if err != nil {
		return nil, err
	}
	options := []baton.LockOption{baton.Limit(ask.Limit), baton.Priority(ask.Priority)}
	if ask.Shared {
		options = append(options, baton.Shared())
	}
	if ask.Try {
		options = append(options, baton.NoWait(), baton.GiveUpAfter(patience))
	} else if ask.Wait != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(*ask.Wait))
		defer cancel()
	}
	held, err := client.LockAll(ctx, ask.Names, options...)
	if errors.Is(err, context.DeadlineExceeded) && fault.CodeOf(err) == fault.Internal { // one with a code names its own cause
		err = fault.Busy.Errorf("%s was not granted within %v; ask again, or wait longer", strings.Join(ask.Names, ","), time.Duration(*ask.Wait))
	}
	return held, err
}

// find returns the hold that has this id, or nil if the key's identity has none.
// The hold may be on the session of another of its keys, which has wider rights. So the station is asked about this one.
func (a *API) find(key *station.Key, id string) (*hold, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	h := a.holds[id]
	if h == nil || h.owner != key.Creds.Name || h.lapses.IsZero() {
		return nil, nil
	}
	if err := key.Allow(identity.Lock, h.ask.Names...); err != nil {
		return nil, err
	}
	return h, nil
}

var errLost = fault.Lost.Errorf("this station has no such hold: it was released, was not renewed in time, was forced, or is another station's; " +
	"stop the work that it covered, and acquire again")

// extend starts a granted hold's lease afresh, and returns for how long its caller may count on it.
func (a *API) extend(h *hold) (time.Duration, error) {
	a.mu.Lock()
	known := a.holds[h.id] == h && h.live()
	if known {
		h.lapses = time.Now().Add(h.ask.ttl())
	}
	a.mu.Unlock()
	// The client has the same TTL, so this is the shorter of the two, and has the margin for clocks in it.
	valid := h.held.Remaining()
	if !known || valid <= 0 {
		return 0, errLost
	}
	return valid, nil
}

// release ends a granted hold, and reports whether it had lasted until now.
func (a *API) release(h *hold) bool {
	a.mu.Lock()
	known := a.holds[h.id] == h && h.live()
	a.drop(h)
	a.mu.Unlock()
	err := h.held.Release() // here and now, so that the caller's next request comes after it
	return known && err == nil
}
