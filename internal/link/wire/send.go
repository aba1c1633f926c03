package wire

import (
	"context"
	"runtime"

	"github.com/baton/baton/internal/base/proto"
)

// manyCalls is how many must be under way on a link for its writer to expect more frames than the one that woke it.
const manyCalls = 8

// waking says who wakes the writer for the frames that are being queued.
type waking int

const (
	wakeNow waking = iota
	wakeOnFlush
	flushNow
)

// promptIf is for a call or a reply. One that is alone on its link has no others to share a packet with.
func promptIf(alone bool) waking {
	if alone {
		return flushNow
	}
	return wakeNow
}

// Send queues frames and never blocks. It is for traffic that something else bounds, such as a window.
// If the link has ended they are dropped, as they might be by the network.
func (c *Conn) Send(frames ...*proto.Frame) {
	if err := c.queue(wakeNow, frames...); err != nil {
		c.Fail(err)
	}
}

// SendWait is Send for bulk data: it first waits until the backlog is short.
func (c *Conn) SendWait(ctx context.Context, f *proto.Frame) error {
	if err := c.WaitForRoom(ctx); err != nil {
		return err
	}
	return c.queue(wakeNow, f)
}

// WaitForRoom waits until the backlog is short.
func (c *Conn) WaitForRoom(ctx context.Context) error {
	for {
		c.mu.Lock()
		if len(c.backlog) < roomyBacklog {
			c.mu.Unlock()
			return c.waitForQuota(ctx)
		}
		if c.room == nil {
			c.room = make(chan struct{})
		}
		room := c.room
		c.mu.Unlock()
		select {
		case <-room:
		case <-c.ctx.Done():
			return c.Err()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// queue adds frames to the backlog, up to the first that cannot be encoded. That is its only error: on a link that
// has ended, the frames are dropped.
func (c *Conn) queue(when waking, frames ...*proto.Frame) (err error) {
	if when == flushNow {
		defer c.Flush() // once the mutex is free
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return nil
	}
	if len(c.backlog) > maxBacklog || c.clogged(2*QuotaBytes) {
		c.endLocked(errNotReading)
		return nil
	}
	if c.unsent == 0 { // the pulses for which it had nothing to write do not count against the peer
		c.stuck = 0
	}
	before := len(c.backlog)
	for _, f := range frames {
		c.backlog, err = Append(c.backlog, f)
		if err != nil {
			break
		}
	}
	c.countUnsent(len(c.backlog) - before)
	c.spoke = true
	c.resting = false
	if when == wakeNow && !c.handOver() {
		c.wakeWriter()
	}
	return err
}

// wakeWriter wakes the writer, or starts one. The caller holds c.mu.
func (c *Conn) wakeWriter() {
	if !c.writing {
		c.writing = true
		go c.writeLoop()
	}
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// writeLoop is the writer. It returns when the link rests, or once it has sent the last frames of one that has ended.
func (c *Conn) writeLoop() {
	var spare []byte // the writer and the backlog swap two buffers
	for {
		ended := false
		select {
		case <-c.wake:
		case <-c.ctx.Done():
			ended = true
		}
		c.letOthersAdd()
		batch := c.writeBacklog(spare)
		if ended {
			c.shutDown()
			return
		}
		spare = c.reusable(batch)
		if c.retire() {
			return
		}
	}
}

// letOthersAdd gives a turn to the goroutines that are ready to run, if many of them may have frames for this link.
// Go runs the writer straight after the one that woke it, so each frame would otherwise take a system call of its own.
func (c *Conn) letOthersAdd() {
	c.mu.Lock()
	calls := len(c.calls) + int(c.owed.Load())
	c.mu.Unlock()
	if calls >= manyCalls {
		runtime.Gosched()
	}
}

// writeBacklog takes the whole backlog, leaves an empty buffer in its place, and writes it. It returns what it took.
func (c *Conn) writeBacklog(empty []byte) (batch []byte) {
	c.writeLock.Lock()
	c.mu.Lock()
	batch = c.backlog
	c.backlog = empty
	if c.room != nil {
		close(c.room)
		c.room = nil
	}
	c.mu.Unlock()
	c.writePackets(batch)
	c.writeLock.Unlock()
	c.wrote(len(batch))
	return batch
}

// writePackets writes whole frames, in as many packets as they need. The caller holds the write lock.
func (c *Conn) writePackets(frames []byte) {
	for len(frames) > 0 {
		n := firstPacket(frames)
		if err := c.transport.write(frames[:n]); err != nil {
			c.broke(err)
			return
		}
		frames = frames[n:]
		if len(frames) > 0 {
			c.wrote(0) // the peer is reading, but the buffer is held until all of it has gone
		}
	}
}

// wrote notes that the peer is taking packets, and that so many bytes are no longer held.
func (c *Conn) wrote(bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stuck = 0
	c.countUnsent(-bytes)
}

// retire reports whether the writer may end for now, which spares an idle link its stack.
// The writer of a link that has ended may not, since it has yet to shut that down.
func (c *Conn) retire() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, isPipe := c.transport.(*pipe) // which has no pulse to find it resting, and seldom needs a writer
	idle := (c.resting || isPipe) && len(c.backlog) == 0 && c.ctx.Err() == nil
	c.writing = !idle
	return idle
}

// shutDown is the writer's last act.
func (c *Conn) shutDown() {
	c.transport.close()
	c.mu.Lock()
	c.timer.Stop()
	c.mu.Unlock()
	close(c.stopped)
}
