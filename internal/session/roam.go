package session

import (
	"context"
	"errors"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/link/login"
)

var (
	errMoved    = fault.Unavailable.Errorf("the client has moved")
	errUnlinked = fault.Unavailable.Errorf("the link has ended")
)

// MoveTo moves the session to the station at an address. If that cannot be reached, the session stays where it is.
func (s *Session) MoveTo(ctx context.Context, address string) error {
	link, err := s.dialer.Dial(ctx, s.site, address)
	if err != nil {
		return err
	}
	old := s.adopt(link)
	if old == nil {
		return context.Cause(s.ctx)
	}
	// A station skips the waits of a client whose link is down. So the old link stays open until the new station has them.
	defer old.Fail(errMoved)

	ctx, cancel := s.whileOpen(ctx)
	defer cancel()
	return s.lease.AwaitAttach(ctx)
}

// roam keeps the session linked. It ends the session if a station says that the cluster no longer accepts its identity.
func (s *Session) roam() {
	reconnect := bell.Reconnect{
		Hold:  s.holdLink,
		Fatal: func(cause error) bool { return errors.Is(cause, fault.Unidentified) },
	}
	if err := reconnect.Run(s.ctx); err != nil {
		s.end(err)
	}
}

// holdLink makes a link if there is none, and returns once the session has none again.
// It does not pass on why a link ended, since only the answer to a fresh login may end the session.
func (s *Session) holdLink(ctx context.Context, up func()) error {
	if err := s.relink(ctx); err != nil {
		return err
	}
	up()
	s.awaitBreak()
	return errUnlinked
}

// relink opens a link, unless the session has one.
func (s *Session) relink(ctx context.Context) error {
	moved := s.moved.Next()
	last := s.lastLink()
	if last.Err() == nil {
		return nil
	}
	link, err := s.dial(ctx, last.Address)
	select {
	case <-moved: // MoveTo got there first, and its choice stands
		if err == nil {
			link.Close()
		}
		return nil
	default:
	}
	if err != nil {
		s.lease.DialFailed(err)
		return err
	}
	if old := s.adopt(link); old != nil {
		old.Fail(errMoved)
	}
	return nil
}

// dial opens a link in place of the one to the address failed. A site's first link goes to where the client is already.
func (s *Session) dial(ctx context.Context, failed string) (*login.Link, error) {
	if here := s.client.hubs.lastLink(); failed == "" && here.Err() == nil {
		if link, err := s.dialer.Dial(ctx, s.site, here.Address); err == nil {
			return link, nil
		}
	}
	return s.dialer.DialAny(ctx, s.site, failed)
}

// awaitBreak waits until the link in use ends, as it does with the session. If MoveTo replaces it, it waits for the new one.
func (s *Session) awaitBreak() {
	for {
		moved := s.moved.Next()
		link := s.lastLink()
		if !bell.Wait(link.Context(), moved) {
			return
		}
	}
}
