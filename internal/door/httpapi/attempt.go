package httpapi

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/identity"
)

// attemptLife is the longest that a station remembers an attempt which nobody is asking about.
const attemptLife = time.Minute

// attemptName is a bearer key and an Idempotency-Key, which may be "".
type attemptName struct{ seed, key string }

// attempt is a request for locks and its retries at this station. They take turns, so that none takes the wait from another.
// Nothing is lost if it is forgotten, apart from what it knows of a lent hold or wait.
type attempt struct {
	name  attemptName
	terms string
	// gate has a token while a request is under way. That request owns the fields down to alive.
	gate     chan struct{}
	began    time.Time
	recorded bool    // the log may have it
	lent     *holdID // the hold that it got from a baton, if it did
	alive    bool    // it has been granted

	// The mutex of its attempts guards these.
	users int
	until time.Time
}

// nonce returns the same bytes for the same attempt at every station.
func (a *attempt) nonce(key *identity.Creds) [nonceBytes]byte {
	if a.name.key == "" {
		return [nonceBytes]byte(identity.Random(nonceBytes))
	}
	return [nonceBytes]byte(key.Nonce("baton hold", a.name.key+"\n"+a.terms, nonceBytes))
}

// attempts are those that have an Idempotency-Key.
type attempts struct {
	mu     sync.Mutex
	byName map[attemptName]*attempt
}

// join makes the turn's attempt the one that this station knows by its name, and waits until no other request is at it.
func (t *turn) join() (done func(), err error) {
	began := time.Now().Add(-time.Duration(t.ask.Waited))
	if t.attempt.name.key == "" {
		t.attempt.began = began
		return func() {}, nil
	}
	all := &t.api.attempts
	a, err := all.enter(t.attempt)
	if err != nil {
		return nil, err
	}
	if !a.pass(t.waiting) {
		all.exit(a, attemptLife)
		return nil, context.Cause(t.waiting)
	}
	t.attempt = a
	if a.began.IsZero() || began.Before(a.began) {
		a.began = began
	}
	return func() {
		life := min(t.id.ttl, attemptLife)
		interrupted := t.waiting.Err() != nil && !errors.Is(context.Cause(t.waiting), errWaitOver)
		if !a.alive && !interrupted {
			life = 0
		}
		<-a.gate
		all.exit(a, life)
	}, nil
}

// pass reports whether it got the gate before ctx ended. If the gate is free, it does.
func (a *attempt) pass(ctx context.Context) bool {
	select {
	case a.gate <- struct{}{}:
		return true
	default:
	}
	select {
	case a.gate <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// enter returns the attempt that has the name of fresh, which becomes that one if there is none.
func (all *attempts) enter(fresh *attempt) (*attempt, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	a := all.byName[fresh.name]
	if a == nil || a.over(time.Now()) {
		a = fresh
		a.gate = make(chan struct{}, 1)
		all.byName[a.name] = a
	}
	if a.terms != fresh.terms {
		return nil, fault.Conflict.Errorf("that Idempotency-Key belongs to another request for locks; give each its own")
	}
	a.users++
	return a, nil
}

// exit undoes enter, and has the attempt remembered for a while.
func (all *attempts) exit(a *attempt, life time.Duration) {
	all.mu.Lock()
	defer all.mu.Unlock()
	a.users--
	a.until = time.Now().Add(life)
}

func (a *attempt) over(now time.Time) bool { return a.users == 0 && !now.Before(a.until) }

// forget frees an attempt's name, once nothing is left of it. It may be nil.
func (all *attempts) forget(a *attempt) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if a != nil && all.byName[a.name] == a {
		delete(all.byName, a.name)
	}
}

func (all *attempts) sweep(now time.Time) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for name, a := range all.byName {
		if a.over(now) {
			delete(all.byName, name)
		}
	}
}
