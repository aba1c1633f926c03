package httpapi

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/rules/identity"
)

const (
	// An identity keeps up to idleSessions clients that nothing uses, each for idleLife.
	idleSessions = 8
	idleLife     = 30 * time.Second
	// These bound the bodies and agents' results that are in memory at once. Further requests wait.
	identityBytes = 128 << 20
	stationBytes  = 3 * identityBytes
)

// quota bounds one kind of thing that an identity has at a station, so that no kind can crowd out another.
type quota struct {
	what  string
	limit int
}

var (
	requests = &quota{"requests under way", 256}
	streams  = &quota{"streams and waiting requests", 256}
	leases   = &quota{"holds and places in queues", 256}
)

// account is what one identity has here. The API's mutex guards it.
type account struct {
	used     map[*quota]int // has no zeros
	memory   *semaphore.Weighted
	sessions map[sessionKey]*session
}

// A client has one bearer key and one TTL.
type sessionKey struct {
	seed string
	ttl  time.Duration
}

// session is a client that requests share.
type session struct {
	key     sessionKey
	account *account
	client  func() (*baton.Client, error)

	// The API's mutex guards the rest.
	link    *login.Link
	users   int
	lastUse time.Time
	// refused says that its key has ended, and its client with it.
	refused bool
}

// use counts one more of a quota, and returns a session until done is called. The mutex is held now, and not then.
func (a *API) use(key *identity.Creds, ttl time.Duration, q *quota) (s *session, done func(), err error) {
	if !a.running {
		return nil, nil, errStopped
	}
	owner := a.accounts[key.Name]
	if owner == nil {
		owner = &account{used: map[*quota]int{}, memory: semaphore.NewWeighted(identityBytes), sessions: map[sessionKey]*session{}}
		a.accounts[key.Name] = owner
	}
	if owner.used[q] == q.limit {
		return nil, nil, fault.Full.Errorf("%s has %d %s at this station, which is the limit; end some first", key.Name, q.limit, q.what)
	}
	owner.used[q]++
	k := sessionKey{string(key.Seed), ttl}
	if s = owner.sessions[k]; s == nil || s.refused {
		if s != nil && s.users == 0 {
			a.retire(s)
		}
		s = a.newSession(owner, k, key)
		owner.sessions[k] = s
	}
	s.users++
	a.tasks.Add(1) // so that Run is still waiting if done has a client to close
	return s, func() {
		defer a.tasks.Done()
		a.mu.Lock()
		defer a.mu.Unlock()
		if owner.used[q]--; owner.used[q] == 0 {
			delete(owner.used, q)
		}
		s.users, s.lastUse = s.users-1, time.Now()
		if s.users == 0 && (s.refused || !a.running || len(owner.sessions) > idleSessions) {
			a.retire(s)
		}
	}, nil
}

func (a *API) newSession(owner *account, k sessionKey, key *identity.Creds) *session {
	s := &session{key: k, account: owner}
	inside := &login.Inside{Creds: key, Open: func() (*login.Link, error) { return a.open(s, key) }}
	s.client = sync.OnceValues(func() (*baton.Client, error) {
		client, err := baton.Dial(inside.Context(context.Background()), baton.Config{TTL: k.ttl})
		if err != nil {
			a.mu.Lock()
			defer a.mu.Unlock()
			s.refused = true
		}
		return client, err
	})
	return s
}

// open gives a session's client a new link.
func (a *API) open(s *session, key *identity.Creds) (*login.Link, error) {
	link, serve, err := a.station.LinkKey(key)
	a.mu.Lock()
	running := a.running
	if s.refused = errors.Is(err, fault.Unidentified); err == nil && running {
		s.link = link
		a.tasks.Go(serve)
	}
	a.mu.Unlock()
	if running {
		return link, err
	}
	if err == nil {
		link.Fail(errStopped)
		serve()
	}
	return nil, fault.Unidentified.Errorf("%w", errStopped) // only this code ends a client
}

// retire closes a session that nothing uses. The mutex is held.
func (a *API) retire(s *session) {
	if s.account.sessions[s.key] == s {
		delete(s.account.sessions, s.key)
	}
	a.tasks.Go(func() {
		if client, err := s.client(); err == nil {
			_ = client.Close() // whoever sent a message that has no answer has been told so
		}
	})
}

// sweep closes the sessions that have been idle since a time.
func (a *API) sweep(since time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for name, owner := range a.accounts {
		for _, s := range owner.sessions {
			if s.users == 0 && !s.lastUse.After(since) {
				a.retire(s)
			}
		}
		if len(owner.sessions)+len(owner.used) == 0 {
			delete(a.accounts, name)
		}
	}
}

// stop breaks every link, as the death of the station would. Each client then ends, and whatever used it.
func (a *API) stop() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.running = false
	for _, owner := range a.accounts {
		for _, s := range owner.sessions {
			if s.link != nil {
				s.link.Fail(errStopped)
			}
			if s.users == 0 {
				a.retire(s)
			}
		}
	}
}
