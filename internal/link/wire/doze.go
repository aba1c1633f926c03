package wire

import (
	"errors"
	"os"
	"time"

	"github.com/baton/baton/internal/base/proto"
)

// drowsyAfter is how long a packet must have been awaited for the link to doze after it.
const drowsyAfter = time.Second

// Attend is Serve for one of a server's many links, most of which are idle. It returns at once.
// Ended is called once the link has ended, as the receiver's last act.
//
// A goroutine that waits inside WebSocket and TLS keeps 8 KiB of stack, which is a third of what an idle link costs.
// So when packets come seldom, the link dozes: a new goroutine takes over, and waits at the socket with the least stack.
func (c *Conn) Attend(handle func(*proto.Frame), ended func(reason error)) {
	go c.attend(handle, ended, time.Now())
}

// attend receives until the link ends or dozes. It has been waiting for a packet since a given time.
func (c *Conn) attend(handle func(*proto.Frame), ended func(error), since time.Time) {
	s, _ := c.transport.(*socket)
	for {
		for f := c.takeFrame(); f != nil; f = c.takeFrame() {
			handle(f)
		}
		if c.ctx.Err() != nil {
			ended(c.endReceiving())
			return
		}
		drowsy := time.Since(since) >= c.drowsyAfter
		since = time.Now()
		if drowsy && s.drained() {
			go func() {
				c.doze(s)
				c.readPacket()
				c.attend(handle, ended, since)
			}()
			return
		}
		c.readPacket()
	}
}

// doze waits until there is something to read, or the socket is closed.
func (c *Conn) doze(s *socket) {
	c.beginWait()
	awaitBytes(s.under.Conn)
}

// drained reports whether WebSocket and TLS can give nothing more until the socket does. It says no if it cannot tell.
func (s *socket) drained() bool {
	if s == nil || s.buffer == nil || s.under == nil {
		return false
	}
	// A read that is past its deadline gets only what is in their buffers, and does neither any harm.
	_ = s.raw.SetReadDeadline(time.Unix(1, 0)) // these fail only on a socket that is closed, and then so does the read
	_, err := s.buffer.Peek(1)
	_ = s.raw.SetReadDeadline(time.Time{})
	return errors.Is(err, os.ErrDeadlineExceeded)
}
