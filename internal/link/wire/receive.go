package wire

import (
	"context"
	"sync"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// Receive returns the next frame that is not a reply. Replies go to the calls that await them.
func (c *Conn) Receive() (*proto.Frame, error) {
	for c.ctx.Err() == nil {
		if f := c.takeFrame(); f != nil {
			return f, nil
		}
		c.readPacket()
	}
	return nil, c.endReceiving()
}

// takeFrame is Receive for what is left of the last packet. It returns nil if that has no more, or the link has ended.
func (c *Conn) takeFrame() *proto.Frame {
	for c.ctx.Err() == nil {
		f := c.Peek()
		c.next = nil
		switch {
		case f == nil:
			return nil
		case f.ReplyTo != 0:
			if reply := c.takeCall(f.ReplyTo); reply != nil {
				reply <- f
			}
		case f.Error != nil: // the peer says why it has ended the link
			c.end(fault.Decode(f.Error))
		case f.Body != nil || f.Id != 0:
			return f
		default: // an empty frame, which only shows that the peer is alive
		}
	}
	return nil
}

// endReceiving gives back the receiver's part of the quota, and says why the link has ended.
func (c *Conn) endReceiving() error {
	_ = c.countUnread(0) // only more can be too much
	return c.Err()
}

// Peek returns the next frame if it has arrived already, and otherwise nil. Only the receiver may call it.
func (c *Conn) Peek() *proto.Frame {
	if c.next != nil || len(c.unread) == 0 {
		return c.next
	}
	if err := c.decodeNext(); err != nil {
		c.unread = nil
		c.Fail(err)
	}
	return c.next
}

// decodeNext moves a frame from c.unread to c.next.
func (c *Conn) decodeNext() (err error) {
	if c.quota.Load() != nil {
		if err := checkParts(c.unread); err != nil {
			return err
		}
	}
	c.next, c.unread, err = Next(c.unread)
	return err
}

// readPacket waits for the next packet, or ends the link. Every frame of the last one has been handled.
func (c *Conn) readPacket() {
	if c.ctx.Err() != nil {
		return
	}
	buf := c.reusable(c.packet)
	c.beginWait()
	packet, err := c.transport.read(buf, c.limit, func(bytes int) error {
		c.waiting.Store(1) // a long packet that is still arriving is no silence
		return c.countUnread(bytes)
	})
	c.waiting.Store(0)
	if err != nil {
		c.broke(err)
		return
	}
	c.packet, c.unread = packet, packet
}

// beginWait lets go of the last packet, and has the peer's silence counted from now.
func (c *Conn) beginWait() {
	_ = c.countUnread(0)          // only more can be too much
	c.packet, c.unread = nil, nil // so that a buffer which is not reused is freed during the wait
	c.waiting.Store(1)
}

// Trust lifts the small packet limit that an accepted link starts with. Only the receiver may call it.
func (c *Conn) Trust() {
	c.limit = maxPacket
	if s, ok := c.transport.(*socket); ok {
		vouch(s.raw)
	}
}

// Serve passes frames to handle, in order, until the link ends, and says why it did.
// While handle runs, nothing else arrives on the link, replies included.
func (c *Conn) Serve(handle func(*proto.Frame)) error {
	for {
		f, err := c.Receive()
		if err != nil {
			return err
		}
		handle(f)
	}
}

// Call sends f and waits for the reply. Another goroutine must be receiving.
// If it fails because the link ended, the peer may still have acted on f.
func (c *Conn) Call(ctx context.Context, f *proto.Frame) (*proto.Frame, error) {
	call, err := c.Begin(ctx, f)
	if err != nil {
		return nil, err
	}
	return call.Wait(ctx)
}

// Pending is a call that has been sent. Its owner must call Wait, once.
type Pending struct {
	conn  *Conn
	id    uint64
	reply chan *proto.Frame
}

// Begin is the first half of Call. With it, one goroutine can have several calls on their way, in order.
func (c *Conn) Begin(ctx context.Context, f *proto.Frame) (*Pending, error) {
	call := &Pending{conn: c, reply: make(chan *proto.Frame, 1)}
	c.mu.Lock()
	c.lastID++
	call.id = c.lastID
	if c.calls == nil {
		c.calls = map[uint64]chan *proto.Frame{}
	}
	c.calls[call.id] = call.reply
	alone := len(c.calls) == 1
	c.mu.Unlock()

	err := c.WaitForRoom(ctx)
	if err == nil {
		err = c.queue(promptIf(alone), &proto.Frame{Id: call.id, Body: f.Body})
	}
	if err != nil {
		c.takeCall(call.id)
		return nil, err
	}
	return call, nil
}

// Wait is the second half of Call.
func (p *Pending) Wait(ctx context.Context) (*proto.Frame, error) {
	defer p.conn.takeCall(p.id)
	select {
	case r := <-p.reply:
		return r, fault.Decode(r.Error)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-p.conn.ctx.Done():
		select {
		case r := <-p.reply: // it came just before the end
			return r, fault.Decode(r.Error)
		default:
			return nil, p.conn.Err()
		}
	}
}

func (c *Conn) takeCall(id uint64) chan *proto.Frame {
	c.mu.Lock()
	defer c.mu.Unlock()
	reply := c.calls[id]
	delete(c.calls, id)
	return reply
}

// Reply answers a call with err, or else with the body of answer, which may be nil.
// If request was not a call, an error ends the link and anything else is dropped.
func (c *Conn) Reply(request, answer *proto.Frame, err error) {
	c.reply(wakeNow, request, answer, err)
}

func (c *Conn) reply(when waking, request, answer *proto.Frame, err error) {
	if request.Id == 0 {
		if err != nil {
			c.Fail(err)
		}
		return
	}
	if err == nil {
		err = c.queue(when, &proto.Frame{ReplyTo: request.Id, Body: answer.GetBody()})
	}
	if err != nil {
		c.Send(&proto.Frame{ReplyTo: request.Id, Error: fault.Encode(err)})
	}
}

// Unexpected is the error for a frame that has no meaning on its link.
func Unexpected() error {
	return fault.Protocol.Errorf("this kind of frame is not understood here; the peer may be a newer baton")
}

// OnlyCalls receives on a link that is used for nothing but calls. The function that it returns closes the link.
func (c *Conn) OnlyCalls() (done func()) {
	var receiver sync.WaitGroup
	receiver.Go(func() { _ = c.Serve(func(*proto.Frame) {}) }) // Call reports why it ended
	return func() {
		c.Close()
		receiver.Wait()
	}
}

// CallOnce makes one call on a link that nobody is receiving from, and closes it.
func (c *Conn) CallOnce(ctx context.Context, f *proto.Frame) (*proto.Frame, error) {
	done := c.OnlyCalls()
	defer done()
	return c.Call(ctx, f)
}
