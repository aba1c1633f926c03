// Package wire carries frames over links. A link is a WebSocket whose binary messages are packets,
// and a packet is every frame that was waiting, each behind its length. No timer delays a frame.
package wire

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

const (
	packetTarget = 128 << 10                    // a packet takes no more frames once it is this long
	maxPacket    = packetTarget + MaxFrame + 16 // so this is the longest
	roomyBacklog = 256 << 10                    // SendWait waits while more than this is unsent
	maxBacklog   = 32 << 20                     // a peer that lets more than this pile up is dropped
	keptBuffer   = 16 << 10                     // a quiet link keeps no buffer larger than this
	closeGrace   = time.Second                  // how long Close tries to deliver the last frames
)

var errNotReading = fault.Unavailable.Errorf("the peer has stopped reading")

// transport moves packets. Its close unblocks read and write.
type transport interface {
	// read appends the next packet to buf, and tells progress how much has arrived.
	read(buf []byte, limit int, progress func(bytes int) error) ([]byte, error)
	write(packet []byte) error
	close()
}

// Conn is one end of a link. Any goroutine may send; one at a time may call Receive or Serve.
// Its owner must Close it.
type Conn struct {
	transport transport
	ctx       context.Context
	cancel    context.CancelCauseFunc
	wake      chan struct{} // tells the writer that there is a backlog
	stopped   chan struct{} // closed when the link has ended, and its last frames have left
	pulse     time.Duration

	packet, unread []byte
	next           *proto.Frame
	limit          int
	arrived        int // of the packet that is being read, as far as the quota has counted it
	quota          atomic.Pointer[Quota]
	waiting        atomic.Int32 // pulses for which the reader has waited in vain, plus one; 0 if it is busy

	pen sync.Mutex // held while a backlog is taken and written

	mu      sync.Mutex
	backlog []byte
	unsent  int64         // the backlog, and what the writer has taken of it and not finished
	stuck   int           // pulses since the writer last finished a packet
	room    chan struct{} // if not nil, closed when the writer next takes the backlog
	spoke   bool          // whether anything was sent since the last pulse
	writing bool          // whether there is a writer
	resting bool          // whether the link was quiet for the last pulse, and has been since
	lastID  uint64
	calls   map[uint64]chan *proto.Frame
	timer   *time.Timer
}

func newConn(t transport, pulse time.Duration) *Conn {
	c := &Conn{transport: t, pulse: pulse, limit: maxPacket, wake: make(chan struct{}, 1), stopped: make(chan struct{})}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	if pulse > 0 {
		c.mu.Lock()
		c.timer = time.AfterFunc(pulse, c.checkPulse)
		c.mu.Unlock()
	}
	return c
}

// Context ends when the link does. Its cause is Err.
func (c *Conn) Context() context.Context { return c.ctx }

// Err says why the link ended, or is nil. A link that merely broke gives fault.Unavailable.
func (c *Conn) Err() error { return context.Cause(c.ctx) }

// Send queues frames and never blocks. It is for traffic that something else bounds, such as a window.
// If the link has ended they are dropped, as they might be by the network.
func (c *Conn) Send(frames ...*proto.Frame) {
	if err := c.queue(true, frames...); err != nil {
		c.Fail(err)
	}
}

// SendWait is Send for bulk data: it first waits until the backlog is short.
func (c *Conn) SendWait(ctx context.Context, f *proto.Frame) error {
	if err := c.WaitForRoom(ctx); err != nil {
		return err
	}
	return c.queue(true, f)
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

func (c *Conn) queue(stir bool, frames ...*proto.Frame) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return nil
	}
	if len(c.backlog) > maxBacklog || c.clogged(2*QuotaBytes) {
		c.endLocked(errNotReading)
		return nil
	}
	if c.unsent == 0 {
		c.stuck = 0
	}
	before := len(c.backlog)
	for i := 0; i < len(frames) && err == nil; i++ {
		c.backlog, err = Append(c.backlog, frames[i])
	}
	c.countUnsent(len(c.backlog) - before)
	if c.spoke, c.resting = true, false; stir {
		c.stir()
	}
	return err
}

// stir wakes the writer, or starts one. The mutex is held.
func (c *Conn) stir() {
	if !c.writing {
		c.writing = true
		go c.writeLoop()
	}
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// retire reports whether the writer may end for now, which spares an idle link its stack.
func (c *Conn) retire() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writing = !c.resting || len(c.backlog) > 0 || c.ctx.Err() != nil
	return !c.writing
}

// Fail ends the link, and tells the peer why. It does not block.
func (c *Conn) Fail(reason error) {
	c.Send(&proto.Frame{Error: fault.Encode(reason)})
	c.end(reason)
}

// Close ends the link, and waits briefly for queued frames to leave.
func (c *Conn) Close() {
	c.end(fault.Unavailable.Errorf("the link was closed"))
	<-c.stopped
}

func (c *Conn) end(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endLocked(cause)
}

func (c *Conn) endLocked(cause error) {
	if c.ctx.Err() != nil {
		return
	}
	c.cancel(cause)
	if c.timer != nil {
		c.timer.Stop()
	}
	c.timer = time.AfterFunc(closeGrace, c.transport.close)
	c.stir()
}

func (c *Conn) broke(err error) {
	if _, coded := errors.AsType[fault.Code](err); coded {
		c.Fail(err)
	} else {
		c.end(fault.Unavailable.Errorf("the link broke: %w", err))
	}
}

func (c *Conn) writeLoop() {
	var batch []byte
	for last := false; !last; {
		select {
		case <-c.wake:
		case <-c.ctx.Done():
			last = true
		}
		c.pen.Lock()
		c.mu.Lock()
		batch, c.backlog = c.backlog, batch[:0]
		if c.room != nil {
			close(c.room)
			c.room = nil
		}
		c.mu.Unlock()
		for rest := batch; len(rest) > 0; {
			n := firstPacket(rest)
			if err := c.transport.write(rest[:n]); err != nil {
				c.broke(err)
				break
			}
			if rest = rest[n:]; len(rest) > 0 {
				c.wrote(0)
			}
		}
		c.pen.Unlock()
		c.wrote(len(batch))
		if batch = c.reusable(batch); c.retire() {
			return
		}
	}
	defer close(c.stopped)
	c.transport.close()
	c.mu.Lock()
	c.timer.Stop()
	c.mu.Unlock()
}

// wrote notes that the peer is taking packets, and that so many bytes are no longer held.
func (c *Conn) wrote(bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stuck = 0
	c.countUnsent(-bytes)
}

// reusable empties buf for its next use, or drops it if it is large and was mostly unused.
// Under a quota, which does not count idle buffers, it keeps none that is much larger than a packet's target.
func (c *Conn) reusable(buf []byte) []byte {
	if cap(buf) > keptBuffer && (len(buf) < cap(buf)/8 || (cap(buf) > 2*packetTarget && c.quota.Load() != nil)) {
		return nil
	}
	return buf[:0]
}

// checkPulse speaks on a quiet link, and ends one on which the peer has been silent.
// It counts pulses rather than time, so a pause of this process is not blamed on the peer.
func (c *Conn) checkPulse() {
	if n := c.waiting.Load(); n > silentPulses {
		c.end(fault.Unavailable.Errorf("the link has been silent for %v", silentPulses*c.pulse))
	} else if n > 0 {
		c.waiting.CompareAndSwap(n, n+1)
	}
	c.mu.Lock()
	quiet := !c.spoke
	c.mu.Unlock()
	if quiet {
		c.Send(&proto.Frame{})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.spoke, c.resting = false, quiet; quiet && c.writing {
		c.stir()
	}
	if c.stuck++; c.stuck > stuckPulses && c.clogged(QuotaBytes) {
		c.endLocked(errNotReading)
	}
	if c.ctx.Err() == nil {
		c.timer.Reset(c.pulse)
	}
}
