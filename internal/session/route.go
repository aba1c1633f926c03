package session

// A log refuses what it does not decide, and does nothing with it. So a caller whose table is old just asks again.

import (
	"context"
	"fmt"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/session/lease"
	"github.com/baton/baton/internal/session/outbox"
)

// callPatience is how long a call follows a move.
const callPatience = 10 * time.Second

// follow calls ask with the session for a set of names, until that log decides them. With a patience above 0, it gives up after that.
func (c *Client) follow(ctx context.Context, set []string, patience time.Duration, ask func(s *Session, waited time.Duration) error) error {
	began := time.Now()
	for waited := time.Duration(0); ; waited = time.Since(began) {
		rerouted := c.rerouted.Next()
		site, err := place.SiteOfSet(c.Table(), set)
		if err != nil {
			return err
		}
		s, err := c.At(site)
		if err != nil {
			return err
		}
		err = ask(s, waited)
		if !fault.IsElsewhere(err) || c.Table() == nil {
			return err
		}
		if now, _ := place.SiteOfSet(c.Table(), set); now != site { // the move is over, however long it took
			continue
		}
		err = place.StillMoving(set, err)
		if patience > 0 && waited > patience {
			return err
		}
		pause, cancel := context.WithTimeout(ctx, place.MovePause)
		bell.Wait(pause, rerouted)
		cancel()
		if ctx.Err() != nil {
			return fmt.Errorf("%w%.0w", err, context.Cause(ctx)) // it matches the cause, without printing it
		}
	}
}

// Acquire is lease.Lease.Acquire at the log that has the locks. If they move meanwhile it asks again there, and keeps its age.
func (c *Client) Acquire(ctx context.Context, r *proto.LockRequest, giveUp time.Duration) (h *lease.Hold, err error) {
	if err := lock.CheckRequest(r); err != nil {
		return nil, err
	}
	var patience time.Duration
	if r.Try {
		patience = place.TryPatience
	}
	err = c.follow(ctx, lock.Named(r), patience, func(s *Session, waited time.Duration) (err error) {
		r.Waited = int64(waited)
		r.Pass = nil // it would be another log's
		h, err = s.lease.Acquire(ctx, r, giveUp)
		return err
	})
	return h, err
}

// Ask calls ask with the session for a set of locks, again if they have moved. What it does must be safe to repeat.
func (c *Client) Ask(ctx context.Context, set []string, ask func(*Session) error) error {
	err := c.follow(ctx, set, callPatience, func(s *Session, _ time.Duration) error { return ask(s) })
	if waiting := fault.Waiting(err); waiting != nil && ctx.Err() == nil {
		return waiting
	}
	return err
}

// For returns the session whose link suits a group. Any other would do, since a station routes a group's frames by its name,
// but this one does not break when some other log is silent.
func (c *Client) For(ref group.Ref) (*Session, error) {
	return c.At(ref.Site(c.Table()))
}

// OutboxFor returns the outbox for a group's next message. To keep their order, that is the one with its earlier messages.
// So after a move it first gives those a moment to be answered.
func (c *Client) OutboxFor(ctx context.Context, ref group.Ref) (*outbox.Outbox, error) {
	own, err := c.For(ref)
	if err != nil {
		return nil, err
	}
	if len(*c.sites.Load()) == 0 {
		return own.outbox, nil
	}
	for _, s := range c.All() {
		if s != own && !s.outbox.Settle(ctx, ref) {
			return s.outbox, nil
		}
	}
	return own.outbox, nil
}
