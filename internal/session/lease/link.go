package lease

import (
	"context"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/lock"
)

// Link carries a lease's messages to a station. Links are told apart with ==.
// The lease calls these methods with its mutex held, so they must neither block nor call it.
type Link interface {
	// Send queues messages. It must not keep the slice.
	Send(messages []*proto.LockUp)
	// Abandon gives up a link on which the station has stopped answering.
	// It returns the link that takes its place, or nil if that will come later, through [Lease.Use].
	Abandon() Link
	// Err says why the link has ended, or is nil.
	Err() error
}

// Use makes link the one in use. From now on, whatever comes from an older one is ignored.
func (l *Lease) Use(link Link) {
	l.step(func(now lock.Time) {
		l.link = link
		l.rules.Linked(now)
	})
}

// Receive takes a station's message.
func (l *Lease) Receive(from Link, down *proto.LockDown) {
	l.stepFor(from, func(now lock.Time) {
		l.refusal = nil
		l.rules.Receive(now, down)
	})
}

// stepFor is step for input that came from a link. It drops the input unless that is the link in use.
func (l *Lease) stepFor(from Link, input func(now lock.Time)) {
	l.step(func(now lock.Time) {
		if l.link == from {
			input(now)
		}
	})
}

// AwaitAttach waits until the station of the link in use has taken over the client's holds and waits, if it has any.
func (l *Lease) AwaitAttach(ctx context.Context) error {
	return l.await(ctx, func(lock.Time) bool { return !l.rules.Attaching() })
}

// DialFailed takes the reason that a link could not be made, with which to explain a wait that runs out.
func (l *Lease) DialFailed(reason error) {
	l.step(func(lock.Time) { l.noteRefusal(reason) })
}

// noteRefusal remembers why a link ended or could not be made, if a station refused it. The mutex is held.
func (l *Lease) noteRefusal(reason error) {
	code := fault.CodeOf(reason)
	if code == fault.Full || code == fault.Denied {
		l.refusal = reason
	}
}

// Hindrance returns the station's latest word on why the hubs do not serve, or nil.
func (l *Lease) Hindrance() *proto.Hindrance { return l.hindrance.Get() }

// UseConn is [Lease.Use] for a client's own link to a station. The caller gives the handler the frames that arrive on it.
func (l *Lease) UseConn(conn *wire.Conn) wire.Handler {
	link := &connLink{lease: l, conn: conn}
	l.Use(link)
	return link
}

// connLink is the locks' part of a client's own link: a Link on the way out, and a wire.Handler on the way in.
type connLink struct {
	lease *Lease
	conn  *wire.Conn
}

func (c *connLink) Send(messages []*proto.LockUp) {
	frames := make([]*proto.Frame, 0, 4)
	for _, up := range messages {
		frames = append(frames, up.Frame())
	}
	c.conn.Send(frames...)
}

func (c *connLink) Abandon() Link {
	c.conn.Fail(fault.Unavailable.Errorf("the station has stopped answering for locks"))
	return nil
}

func (c *connLink) Err() error { return c.conn.Err() }

func (c *connLink) Handle(f *proto.Frame) {
	l := c.lease
	if report := f.GetCluster().GetHindrance(); report != nil {
		l.stepFor(c, func(lock.Time) { l.hindrance.Set(report) })
	}
	if down := f.GetLockDown(); down != nil {
		l.Receive(c, down)
	}
}

func (c *connLink) Close() {
	l := c.lease
	l.stepFor(c, func(now lock.Time) {
		reason := c.conn.Err()
		l.noteRefusal(reason)
		if fault.CodeOf(reason) == fault.Full {
			l.rules.Refused(now, reason)
		}
		l.link = nil
		l.rules.Unlinked(now)
	})
}
