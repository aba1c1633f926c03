package wire

import (
	"runtime"

	"github.com/baton/baton/internal/base/proto"
)

// promptBytes is the longest backlog that Flush writes by itself.
const promptBytes = 1 << 10

// Stage is Send for a caller that will call Flush as soon as it has let go of its mutexes.
func (c *Conn) Stage(frames ...*proto.Frame) {
	if err := c.queue(false, frames...); err != nil {
		c.Fail(err)
	}
}

// Flush writes a short backlog on the caller's goroutine, which is sooner than the writer could wake.
// It never waits for the peer: what cannot go at once is left to the writer. A nil link has nothing to write.
func (c *Conn) Flush() {
	if c == nil {
		return
	}
	s, _ := c.transport.(*socket)
	if s != nil && runtime.GOOS == "linux" && c.pen.TryLock() {
		defer c.pen.Unlock()
		if s.under.hold() {
			c.writeShort(s)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.backlog) > 0 {
		c.stir()
	}
}

// writeShort has the pen, and the socket's gatherer is holding.
func (c *Conn) writeShort(s *socket) {
	var packet []byte
	c.mu.Lock()
	if len(c.backlog) <= promptBytes {
		packet, c.backlog = c.backlog, nil
	}
	c.mu.Unlock()
	var err error
	if len(packet) > 0 {
		err = s.message(packet)
		c.wrote(len(packet))
	}
	if all := s.under.release(); err != nil {
		c.broke(err)
	} else if !all {
		// The rest goes with an empty frame, even if the link has ended: it may say why.
		c.mu.Lock()
		defer c.mu.Unlock()
		c.backlog = append(c.backlog, 0)
		c.countUnsent(1)
	}
}
