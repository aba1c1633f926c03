package baton

import (
	"time"

	"github.com/baton/baton/internal/session/outbox"
)

// ErrKept is in the error of a message that had no answer when its client ended, and that is safe in the state directory.
// The next client with that directory sends it, so nobody else should.
var ErrKept = outbox.ErrKept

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
	unlinked := c.session().Unlinked()
	b := c.session().Outbox().Backlog()
	return Backlog{Messages: b.Messages, Answered: b.Answered, Unlinked: unlinked, Unkept: b.Unkept}
}

// KeepsState reports whether the client keeps its unordered messages on disk, for the next one to send.
func (c *Client) KeepsState() bool { return c.session().Outbox().Backlog().Kept }
