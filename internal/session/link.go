package session

import (
	"cmp"
	"context"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/link/wire"
)

// Station returns the name and address of the station that the session is at, or was at last.
func (s *Session) Station() (name, address string) {
	link := s.lastLink()
	return link.Station, link.Address
}

// Unlinked returns why the session has no link, or nil if it has one.
func (s *Session) Unlinked() error { return s.lastLink().Err() }

// AwaitLink waits until the session has a link.
func (s *Session) AwaitLink(ctx context.Context) error {
	_, err := s.current.Wait(ctx)
	return err
}

// CallAt makes one request of the station at an address, on a link of its own. The session stays where it is.
// If no link could be made, it returns false, with the reason.
func (s *Session) CallAt(ctx context.Context, address string, f *proto.Frame) (reply *proto.Frame, reached bool, err error) {
	link, err := s.dialer.Dial(ctx, s.site, address)
	if err != nil {
		return nil, false, err
	}
	stop := context.AfterFunc(s.ctx, link.Close)
	defer stop()
	reply, err = link.CallOnce(ctx, f)
	return reply, true, err
}

// lastLink returns the link in use, which may have ended.
func (s *Session) lastLink() *login.Link {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.link
}

// adopt makes link the one in use, and returns the one before, which it leaves open.
// If the session has ended, it closes link and returns nil.
func (s *Session) adopt(link *login.Link) (old *login.Link) {
	s.client.learn(link.Places)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		link.Close()
		return nil
	}
	old = s.link
	s.link = link
	locks := s.lease.UseConn(link.Conn)
	s.outbox.Use(link.Conn, link.Places == nil) // placements came in the same release as labels
	s.tasks.Go(func() { s.serve(link, locks) })
	s.current.Set(link.Conn)
	s.moved.Ring()
	return old
}

// serve hands out the frames that arrive on a link, until it or the session ends.
func (s *Session) serve(link *login.Link, locks wire.Handler) {
	conn := link.Conn
	defer conn.Close()
	stop := context.AfterFunc(s.ctx, conn.Close)
	defer stop()
	defer locks.Close()
	_ = conn.Serve(func(f *proto.Frame) { // whoever needs the reason reads it from the link
		switch f.Body.(type) {
		case *proto.Frame_Group:
			s.handleGroup(conn, f.GetGroup())
		case *proto.Frame_Place:
			s.handlePlace(link, f.GetPlace())
		case *proto.Frame_LockDown, *proto.Frame_Cluster:
			locks.Handle(f)
		}
	})
}

func (s *Session) handlePlace(link *login.Link, f *proto.PlaceFrame) {
	switch body := f.Body.(type) {
	case *proto.PlaceFrame_Places:
		s.client.learn(body.Places)
	case *proto.PlaceFrame_Siblings_:
		s.dialer.Learn(link.Address, body.Siblings.Addresses)
		if body.Siblings.Often {
			link.ExpectOften()
		}
	}
}

func (s *Session) handleGroup(conn *wire.Conn, f *proto.GroupFrame) {
	switch body := f.Body.(type) {
	case *proto.GroupFrame_Sent:
		s.outbox.Answer(body.Sent)
	case *proto.GroupFrame_Page_:
		s.readers.deliver(conn, body.Page)
	}
}

var errNotYet = fault.Unavailable.Errorf("the first link has yet to be opened")

// brokenLink stands for a first link that could not be made, or with nil has not been tried, so that the session roams as after any other break.
func brokenLink(reason error) *login.Link {
	near, far := wire.Pipe()
	near.Fail(cmp.Or(reason, errNotYet))
	far.Close()
	near.Close()
	return &login.Link{Conn: near}
}
