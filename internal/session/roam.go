package session

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
)

var errMoved = fault.Unavailable.Errorf("the client has moved")

// MoveTo moves the session to the station at an address. If that cannot be reached, the session stays where it is.
func (s *Session) MoveTo(ctx context.Context, address string) error {
	link, err := s.dialer.Dial(ctx, address)
	if err != nil {
		return err
	}
	old := s.adopt(link)
	if old == nil {
		return context.Cause(s.ctx)
	}
	// A station skips the waits of a client whose link is down. So the old link stays open until the new station has them.
	defer old.Fail(errMoved)

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stop := context.AfterFunc(s.ctx, func() { cancel(context.Cause(s.ctx)) })
	defer stop()
	return s.lease.AwaitAttach(ctx)
}

// roam finds another station whenever the link in use ends.
func (s *Session) roam() {
	var (
		backoff bell.Backoff
		arrived time.Time
	)
	for s.ctx.Err() == nil {
		moved := s.moved.Next()
		at := s.lastLink()
		select {
		case <-moved:
			continue
		case <-at.Context().Done(): // it ends with the session too
		}
		if !arrived.IsZero() && time.Since(arrived) > time.Second { // a link that failed at once counts as a failed try
			backoff = bell.Backoff{}
		}
		arrived = time.Time{}
		if !backoff.Sleep(s.ctx) {
			return
		}
		link, err := s.dialer.DialAny(s.ctx, at.Address)
		select {
		case <-moved: // MoveTo got there first
			if err == nil {
				link.Close()
			}
			continue
		default:
		}
		switch {
		case err == nil:
			if old := s.adopt(link); old != nil {
				old.Fail(errMoved)
			}
			arrived = time.Now()
		case errors.Is(err, fault.Unidentified):
			s.end(err)
		default:
			s.lease.DialFailed(err)
		}
	}
}
