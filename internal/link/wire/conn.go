// Package wire carries frames over links. A link is a WebSocket whose binary messages are packets,
// and a packet is every frame that was waiting, each behind its length. No timer delays a frame.
//
// A link has two halves. Any goroutine may add frames to its backlog, which a writer sends (send.go, prompt.go).
// One goroutine at a time, the receiver, reads packets and hands out their frames (receive.go, doze.go).
// A timer, the pulse, keeps a quiet link alive and ends a dead one (pulse.go).
//
// The package touches the network and the clock. It knows no service, and does not decide who may connect.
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

// Conn is one end of a link. Any goroutine may send; one at a time may call Receive, Serve or Attend.
// Its owner must Close it.
type Conn struct {
	transport transport
	ctx       context.Context
	cancel    context.CancelCauseFunc
	wake      chan struct{} // tells the writer that there is a backlog
	stopped   chan struct{} // closed when the link has ended, and its last frames have left

	// These are the receiver's.
	packet  []byte       // the latest, whose buffer may be used again
	unread  []byte       // the end of packet, which has yet to be decoded
	next    *proto.Frame // decoded by Peek, and not yet received
	limit   int          // the longest packet that is taken
	arrived int          // of the packet that is being read, as far as the quota has counted it

	drowsyAfter time.Duration // the constant of that name, but in tests

	quota   atomic.Pointer[Quota]
	owed    atomic.Int32 // the other end's calls that are being answered
	waiting atomic.Int32 // pulses for which the reader has waited in vain, plus one; 0 if it is busy

	// writeLock is held while a backlog is taken and written, so that packets leave in order. It comes before mu.
	writeLock sync.Mutex

	mu      sync.Mutex
	backlog []byte        // whole frames, each behind its length
	unsent  int64         // the backlog, and what the writer has taken of it and not finished
	stuck   int           // pulses since the writer last finished a packet
	room    chan struct{} // if not nil, closed when the writer next takes the backlog
	spoke   bool          // whether anything was sent since the last pulse
	writing bool          // whether there is a writer
	resting bool          // whether the link was quiet for the last pulse, and has been since
	lastID  uint64
	calls   map[uint64]chan *proto.Frame
	timer   *time.Timer // the next pulse or, once the link has ended, the end of closeGrace

	pulse    time.Duration
	haste    int   // how many pulses there are now for each of the route's, or 0
	leniency int32 // the pulses of silence that are borne beyond silentPulses
}

func newConn(t transport, pulse time.Duration) *Conn {
	c := &Conn{transport: t, pulse: pulse, limit: maxPacket, drowsyAfter: drowsyAfter, wake: make(chan struct{}, 1), stopped: make(chan struct{})}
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

// endLocked ends the link, unless it has ended. The writer has closeGrace to send what is left, and then the transport
// is closed under it. The caller holds c.mu.
func (c *Conn) endLocked(cause error) {
	if c.ctx.Err() != nil {
		return
	}
	c.cancel(cause)
	if c.timer != nil {
		c.timer.Stop()
	}
	c.timer = time.AfterFunc(closeGrace, c.transport.close)
	c.wakeWriter()
}

// broke ends the link after the transport has failed. An error with a code is a refusal, so the peer is told of it.
func (c *Conn) broke(err error) {
	if _, coded := errors.AsType[fault.Code](err); coded {
		c.Fail(err)
	} else {
		c.end(fault.Unavailable.Errorf("the link broke: %w", err))
	}
}

// reusable empties buf for its next use, or drops it if it is large and was mostly unused.
// Under a quota, which does not count idle buffers, it keeps none that is much larger than a packet's target.
func (c *Conn) reusable(buf []byte) []byte {
	if cap(buf) <= keptBuffer {
		return buf[:0]
	}
	mostlyUnused := len(buf) < cap(buf)/8
	escapesQuota := cap(buf) > 2*packetTarget && c.quota.Load() != nil
	if mostlyUnused || escapesQuota {
		return nil
	}
	return buf[:0]
}
