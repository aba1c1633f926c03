package session

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/session/lease"
)

// Client is one identity's sessions, one for each log that it has used, and the table that says which log has a name.
// The library and every door that keeps holds route through it. It is safe for concurrent use.
//
// The public baton.Client is defined as this type, so that a door can convert a pointer to one that it has opened.
// It has these fields and none of these methods, so no field may be exported.
type Client struct {
	config   Config
	hubs     *Session
	table    atomic.Pointer[proto.Places] // nil until a station has sent one, which an old station never does
	rerouted bell.Bell                    // rings when there is a new table

	mu     sync.Mutex                          // is taken before a session's
	sites  atomic.Pointer[map[string]*Session] // is replaced, never changed
	closed bool

	closing sync.Once
}

// Open makes a client, with its session at the hubs and that one's first link. The context bounds only the call.
func Open(ctx context.Context, config Config) (*Client, error) {
	config.TTL = cmp.Or(config.TTL, lock.DefaultTTL)
	if err := lock.CheckTTL(config.TTL); err != nil {
		return nil, err
	}
	c := &Client{config: config}
	c.sites.Store(&map[string]*Session{})
	c.hubs = newSession(c, place.Hubs)
	if err := c.hubs.open(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

// Hubs returns the session for all that is not placed.
func (c *Client) Hubs() *Session { return c.hubs }

// Table returns the latest table of placements, or nil. The caller must not change it.
func (c *Client) Table() *proto.Places { return c.table.Load() }

// At returns the session for a log. A new one opens its link in the background.
func (c *Client) At(site string) (*Session, error) {
	if site == place.Hubs {
		return c.hubs, nil
	}
	if s := (*c.sites.Load())[site]; s != nil {
		return s, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	sites := maps.Clone(*c.sites.Load())
	switch {
	case sites[site] != nil:
		return sites[site], nil
	case c.closed:
		return nil, errClosed
	}
	s := newSession(c, site)
	s.lease.Route(site, c.Table())
	if err := s.open(context.Background()); err != nil {
		return nil, err
	}
	sites[site] = s
	c.sites.Store(&sites)
	return s, nil
}

// All returns every session, the hubs' first.
func (c *Client) All() []*Session {
	return slices.AppendSeq([]*Session{c.hubs}, maps.Values(*c.sites.Load()))
}

// learn takes a table from a station, unless the client has a later one.
func (c *Client) learn(table *proto.Places) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.Table(); table == nil || (known != nil && known.Revision >= table.Revision) {
		return
	}
	c.table.Store(table)
	for _, s := range c.All() {
		s.lease.Route(s.site, table)
	}
	c.rerouted.Ring()
}

// each calls do for every session at once, so that one whose log is silent delays no other.
func (c *Client) each(do func(*Session) error) error {
	sessions := c.All()
	failures := make([]error, len(sessions))
	var calls sync.WaitGroup
	for i, s := range sessions {
		calls.Go(func() { failures[i] = do(s) })
	}
	calls.Wait()
	return errors.Join(failures...)
}

// MoveTo moves every session to the station at an address. If that cannot be reached, they stay where they are.
func (c *Client) MoveTo(ctx context.Context, address string) error {
	return c.each(func(s *Session) error { return s.MoveTo(ctx, address) })
}

// Close releases the holds, waits a few seconds for what has been sent to be confirmed, and disconnects.
// The first call returns an error if some message may not have been ordered.
func (c *Client) Close() (err error) {
	c.closing.Do(func() {
		c.mu.Lock()
		c.closed = true
		c.mu.Unlock()

		ctx, cancel := context.WithTimeout(context.Background(), lease.Patience)
		defer cancel()
		// Messages come first: one that was sent under a hold must be ordered before the next holder's, in whichever log.
		err = c.each(func(s *Session) error { return s.drain(ctx) })
		_ = c.each(func(s *Session) error {
			s.takeLeave(ctx)
			return nil
		})
	})
	for _, s := range c.All() {
		s.tasks.Wait()
	}
	return err
}
