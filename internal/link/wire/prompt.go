package wire

import (
	"runtime"

	"github.com/baton/baton/internal/base/proto"
)

// promptBytes is the longest backlog that Flush writes by itself.
const promptBytes = 1 << 10

// Stage is Send for a caller that will call Flush as soon as it has let go of its mutexes.
func (c *Conn) Stage(frames ...*proto.Frame) {
	if err := c.queue(wakeOnFlush, frames...); err != nil {
		c.Fail(err)
	}
}

// Flush writes a short backlog on the caller's goroutine, which is sooner than the writer could wake.
// It never waits for the peer: what cannot go at once is left to the writer. A nil link has nothing to write.
func (c *Conn) Flush() {
	if c == nil {
		return
	}
	// Only a socket on Linux can be written without waiting. If the writer is at work, it will take the backlog.
	s, isSocket := c.transport.(*socket)
	if isSocket && runtime.GOOS == "linux" && c.writeLock.TryLock() {
		defer c.writeLock.Unlock()
		c.writeShort(s)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.backlog) > 0 && !c.handOver() {
		c.wakeWriter()
	}
}

// handOver gives a short backlog to the other end of a pipe, if that is waiting for it. The caller holds c.mu.
func (c *Conn) handOver() (taken bool) {
	p, isPipe := c.transport.(*pipe)
	size := len(c.backlog)
	writerHasSome := c.unsent != int64(size) // which must arrive first
	if !isPipe || writerHasSome || size == 0 || size > promptBytes || !p.offer(c.backlog) {
		return false
	}
	c.backlog = nil
	c.countUnsent(-size)
	return true
}

// writeShort writes a small backlog without blocking. The caller holds the write lock.
//
// WebSocket and TLS have no write that does not wait. So the gatherer under them is told to hold all that they
// produce, and then offers that to the socket once.
func (c *Conn) writeShort(s *socket) {
	if !s.under.hold() {
		return
	}
	var err error
	packet := c.takeShortBacklog()
	if len(packet) > 0 {
		err = s.message(packet)
		c.wrote(len(packet))
	}
	allSent := s.under.release()
	switch {
	case err != nil:
		c.broke(err)
	case !allSent:
		c.queueEmptyFrame()
	}
}

// takeShortBacklog takes the backlog, unless it is longer than promptBytes.
func (c *Conn) takeShortBacklog() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.backlog) > promptBytes {
		return nil
	}
	packet := c.backlog
	c.backlog = nil
	return packet
}

// queueEmptyFrame gives the writer something to write, which takes along what the gatherer still holds.
// It does so even if the link has ended, since what is held may say why.
func (c *Conn) queueEmptyFrame() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.backlog = append(c.backlog, 0) // a length of 0
	c.countUnsent(1)
}
