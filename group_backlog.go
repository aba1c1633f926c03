package baton

import (
	"cmp"
	"slices"
	"time"

	"github.com/baton/baton/internal/rules/group/clientside"
	"github.com/baton/baton/internal/session"
	"github.com/baton/baton/internal/session/outbox"
)

// ErrKept is in the error of a message that had no answer when its client ended, and that is safe in the state directory.
// The next client with that directory sends it, so nobody else should.
var ErrKept = outbox.ErrKept

// StoredOnly is [Stored] for a sender that has no use for the number. In a long outage such a message leaves the
// client's memory for its StateDir, so only the station's spool bounds how many wait. [Pending.Ordered] then returns 0.
func StoredOnly() PublishOption {
	return func(m *clientside.Message) error {
		m.Store = true
		m.Unheeded = true
		return nil
	}
}

// Backlog is the state of a client's outbox.
type Backlog struct {
	// Messages is how many are not yet ordered or refused, counting those that earlier clients left in the state directory.
	Messages int
	// Answered is when one was last stored, ordered or refused. It is zero if none has been.
	Answered time.Time
	// Unlinked is why the client has no link to a station, or nil if it has one.
	Unlinked error
	// Unkept is why the state directory takes no more messages, or nil.
	Unkept error
}

// Backlog tells a sender whether its messages are moving, and when all are delivered.
func (c *Client) Backlog() Backlog {
	all := Backlog{Unlinked: c.session().Unlinked()}
	for _, s := range c.router().All() {
		b := s.Outbox().Backlog()
		all.Messages += b.Messages
		all.Unkept = cmp.Or(all.Unkept, b.Unkept)
		if b.Answered.After(all.Answered) {
			all.Answered = b.Answered
		}
	}
	return all
}

// KeepsState reports whether the client keeps its unordered messages on disk, for the next one to send.
func (c *Client) KeepsState() bool {
	forgets := func(s *session.Session) bool { return !s.Outbox().Backlog().Kept }
	return !slices.ContainsFunc(c.router().All(), forgets)
}
