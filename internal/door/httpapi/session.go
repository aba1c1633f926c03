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
	"github.com/baton/baton/internal/session"
)

const (
	// An identity keeps up to idleSessions sessions that nothing uses, each for idleLife.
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
)

// account is what one identity has here. The API's mutex guards it.
type account struct {
	used     map[*quota]int // has no zeros
	memory   *semaphore.Weighted
	sessions map[string]*sharedSession // by the seed of their bearer key
}

// sharedSession is a session with the station, which all requests with its key use.
type sharedSession struct {
	key     string
	account *account
	// client opens the session when it is first called. The API's mutex must not be held.
	client func() (*baton.Client, error)

	// The API's mutex guards the rest.
	links   map[string]*login.Link // by the site whose log they are for
	users   int
	lastUse time.Time
	// refused says that its key has ended, and the session with it.
	refused bool
}

// use counts one more of a quota, and returns a session until done is called. The mutex is held now, and not then.
func (a *API) use(key *identity.Creds, q *quota) (s *sharedSession, done func(), err error) {
	if !a.running {
		return nil, nil, errStopped
	}
	owner := a.accountOf(key.Name)
	if owner.used[q] == q.limit {
		return nil, nil, fault.Full.Errorf("%s has %d %s at this station, which is the limit; end some first", key.Name, q.limit, q.what)
	}
	owner.used[q]++
	s = a.sessionFor(owner, key)
	s.users++
	a.tasks.Add(1) // so that Run is still waiting if done has a session to close
	return s, func() { a.endUse(s, q) }, nil
}

// endUse undoes use.
func (a *API) endUse(s *sharedSession, q *quota) {
	defer a.tasks.Done()
	a.mu.Lock()
	defer a.mu.Unlock()
	owner := s.account
	owner.used[q]--
	if owner.used[q] == 0 {
		delete(owner.used, q)
	}
	s.users--
	s.lastUse = time.Now()
	worthKeeping := a.running && !s.refused && len(owner.sessions) <= idleSessions
	if s.users == 0 && !worthKeeping {
		a.retire(s)
	}
}

// accountOf makes the account if need be. The mutex is held.
func (a *API) accountOf(name string) *account {
	if a.accounts[name] == nil {
		a.accounts[name] = &account{used: map[*quota]int{}, memory: semaphore.NewWeighted(identityBytes), sessions: map[string]*sharedSession{}}
	}
	return a.accounts[name]
}

// sessionFor returns the session that has this key, or a new one if there is none that works. The mutex is held.
func (a *API) sessionFor(owner *account, key *identity.Creds) *sharedSession {
	k := string(key.Seed)
	if old := owner.sessions[k]; old != nil {
		if !old.refused {
			return old
		}
		if old.users == 0 { // otherwise its last user retires it
			a.retire(old)
		}
	}
	s := &sharedSession{key: k, account: owner, links: map[string]*login.Link{}}
	s.client = sync.OnceValues(func() (*baton.Client, error) { return a.open(s, key) })
	owner.sessions[k] = s
	return s
}

// open starts a session, and returns it as the public package's client.
func (a *API) open(s *sharedSession, key *identity.Creds) (*baton.Client, error) {
	dialer := session.Inside(func(site string) (*login.Link, error) { return a.link(s, key, site) })
	opened, err := session.Open(context.Background(), session.Config{Creds: key, Dialer: dialer})
	if err != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		s.refused = true
		return nil, err
	}
	return (*baton.Client)(opened), nil
}

// link gives a session its first link, or a new one after a break.
func (a *API) link(s *sharedSession, key *identity.Creds, site string) (*login.Link, error) {
	link, serve, err := a.station.LinkKey(key, site)

	a.mu.Lock()
	running := a.running
	s.refused = errors.Is(err, fault.Unidentified)
	if err == nil && running {
		s.links[site] = link
		a.tasks.Go(serve)
	}
	a.mu.Unlock()
	if running {
		return link, err
	}

	// The API has stopped, and has not seen this link. It is ended here, and served only so that the station forgets it.
	if err == nil {
		link.Fail(errStopped)
		serve()
	}
	return nil, fault.Unidentified.Errorf("%w", errStopped) // only this code ends a session
}

// retire closes a session that nothing uses. The mutex is held.
func (a *API) retire(s *sharedSession) {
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

// stop breaks every link, as the death of the station would. Each session then ends, and whatever used it.
func (a *API) stop() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.running = false
	for _, owner := range a.accounts {
		for _, s := range owner.sessions {
			for _, link := range s.links {
				link.Fail(errStopped)
			}
			if s.users == 0 {
				a.retire(s)
			}
		}
	}
}
