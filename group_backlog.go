package baton

import (
	"errors"
	"time"
)

// ErrKept is in the error of a message that had no answer when its client ended, and that is safe in the state directory.
// The next client with that directory sends it, so nobody else should.
var ErrKept = errors.New("the message is kept on disk, for the next client with this state directory to send")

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
	c.roamer.mu.Lock()
	unlinked := c.roamer.current.Err()
	c.roamer.mu.Unlock()

	g := c.groups
	g.mu.Lock()
	defer g.mu.Unlock()
	return Backlog{Messages: g.outbox.Len() + g.left, Answered: g.answered, Unlinked: unlinked, Unkept: g.file.failure}
}
