// Package session is a client's standing with the logs. A Session is that with one log: its link to a station, its
// lease, its outbox and its reads. When the link breaks the session opens another, and carries all of them over to it.
// A Client has a session for each log that it uses, and routes between them.
//
// A client is given its credentials and a way to open links. It reads no environment variable, and touches no file
// but its outboxes'. It knows frames, and leaves their meaning to its callers.
package session

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/hindrance"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/session/lease"
	"github.com/baton/baton/internal/session/outbox"
)

// Config describes a new client.
type Config struct {
	// Creds sign what the client sends. They must be those with which Dialer logs in.
	Creds  *identity.Creds
	Dialer Dialer
	// TTL is how long the client's holds and waits outlast its silence. The default is lock.DefaultTTL.
	TTL time.Duration
	// State is where the outbox keeps its messages. The default is in memory only.
	State outbox.State
	// Offline lets Open succeed when no station answers. The session goes on trying.
	Offline bool
}

// Session is safe for concurrent use. It shares nothing with its client's other sessions that could fill up or fail.
type Session struct {
	client *Client
	site   string // names its log
	creds  *identity.Creds
	dialer Dialer

	// ctx ends when the session is closed, or can no longer go on. Its cause says why.
	ctx   context.Context
	stop  context.CancelCauseFunc
	tasks sync.WaitGroup // each ends with ctx

	mu      sync.Mutex   // is taken before the lease's or the outbox's, if at all
	link    *login.Link  // the one in use, or else the last; never nil once Open has returned
	current wire.Current // the same, for those who wait for a live one
	moved   bell.Bell    // rings when there is a new link

	lease   *lease.Lease
	outbox  *outbox.Outbox
	readers readers
	uploads sync.Map // for each upload that is under way, a channel that is closed when it ends
}

var errClosed = fault.Closed.Errorf("the client is closed")

func newSession(c *Client, site string) *Session {
	s := &Session{client: c, site: site, creds: c.config.Creds, dialer: c.config.Dialer, lease: lease.New(c.config.TTL)}
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	return s
}

// open starts the session. The context bounds only the call.
func (s *Session) open(ctx context.Context) error {
	err := s.start(ctx, s.client.config)
	if err != nil {
		s.end(err)
		s.tasks.Wait()
	}
	return err
}

func (s *Session) start(ctx context.Context, config Config) (err error) {
	config.State.Further = s.site != place.Hubs
	s.outbox, err = outbox.Open(s.ctx, s.creds, config.State)
	if err != nil {
		return err
	}
	s.tasks.Go(func() { s.outbox.Run(s.end) })

	if s.site == place.Hubs {
		err = s.linkFirst(ctx, config.Offline)
	} else {
		s.link = brokenLink(nil)
	}
	if err != nil {
		return err
	}
	s.tasks.Go(s.roam)
	s.tasks.Go(func() {
		s.lease.KeepTime(s.ctx)
		s.lease.ReleaseAll(context.Cause(s.ctx))
	})
	return nil
}

// linkFirst opens the first link. With offline it may do without, if no station answers.
func (s *Session) linkFirst(ctx context.Context, offline bool) error {
	link, err := s.dialer.DialAny(ctx, s.site, "")
	nobodyAnswered := fault.CodeOf(err) == fault.Unavailable && ctx.Err() == nil
	switch {
	case err == nil:
		s.adopt(link)
	case offline && nobodyAnswered:
		s.link = brokenLink(err)
	default:
		return err
	}
	return nil
}

// whileOpen returns a context that ends with ctx or with the session.
func (s *Session) whileOpen(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(s.ctx, func() { cancel(context.Cause(s.ctx)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// drain is the first step of closing. It returns an error if some message may not have been ordered.
func (s *Session) drain(ctx context.Context) error {
	ctx, cancel := s.whileOpen(ctx)
	defer cancel()
	err := s.outbox.Drain(ctx, errClosed)
	s.outbox.SayFarewell()
	return s.Explain(err)
}

// takeLeave is the second. It ends the lease while there is still a link, and then the session.
func (s *Session) takeLeave(ctx context.Context) {
	ctx, cancel := s.whileOpen(ctx)
	defer cancel()
	s.lease.Leave(ctx, errClosed)

	handOver, cancelHandOver := context.WithTimeout(s.ctx, lease.Patience/2)
	defer cancelHandOver()
	s.lease.AwaitHandOver(handOver)
	s.end(errClosed)
}

// end stops the session at once. Only the first reason counts.
func (s *Session) end(reason error) {
	s.mu.Lock() // so that no link is adopted after this
	defer s.mu.Unlock()
	s.current.End(reason)
	s.stop(reason)
}

// Context ends when the session is closed, when the cluster stops accepting its identity, or when its outbox
// cannot write a file that it needs. Its cause says which.
func (s *Session) Context() context.Context { return s.ctx }

// Creds returns the client's credentials. The caller must not change them.
func (s *Session) Creds() *identity.Creds { return s.creds }

// Lease returns the session's holds and waits.
func (s *Session) Lease() *lease.Lease { return s.lease }

// Outbox returns the session's messages.
func (s *Session) Outbox() *outbox.Outbox { return s.outbox }

// Call makes a request that is safe to repeat, on one link after another until it is answered.
func (s *Session) Call(ctx context.Context, f *proto.Frame) (*proto.Frame, error) {
	return s.current.Call(ctx, f)
}

// Explain adds to err the station's word that the hubs' disks are full, or that they wait for sites after a restore.
// Failing that, it adds why the outbox cannot send some message there.
// It leaves alone an err that is nil, or already says so.
func (s *Session) Explain(err error) error {
	if err == nil {
		return nil
	}
	report := s.lease.Hindrance()
	cause := report.GetFull()
	if doubt := hindrance.Doubt(report); doubt != nil && cause == "" {
		cause = doubt.Error()
	}
	if obstacle := s.outbox.Obstacle(); obstacle != nil && cause == "" {
		cause = obstacle.Error()
	}
	if cause == "" || strings.Contains(err.Error(), cause) {
		return err
	}
	return fmt.Errorf("%w; %s", err, cause)
}
