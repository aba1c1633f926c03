package wire

import (
	"context"
	"sync"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// Splice joins two links, so that their far ends talk to each other. It is the receiver of both, and returns when
// either has ended, which ends the other. A slow end holds the other back.
func Splice(a, b *Conn) {
	var back sync.WaitGroup
	back.Go(func() { b.passTo(a) })
	a.passTo(b)
	back.Wait()
}

func (c *Conn) passTo(other *Conn) {
	for c.ctx.Err() == nil {
		f := c.Peek()
		c.next = nil
		switch {
		case f == nil:
			c.readPacket()
		case f.ReplyTo == 0 && f.Error != nil:
			c.end(fault.Decode(f.Error))
		case f.Body != nil || f.Id != 0 || f.ReplyTo != 0: // each link has pulses of its own
			if err := other.SendWait(c.ctx, f); err != nil {
				c.Fail(err)
			}
		}
	}
	// The cause is told as text. Its code concerns this link, and the other end might take it for its own.
	other.Fail(fault.Unavailable.Errorf("the tunnel has closed: %v", c.Err().Error()))
}

// OpenTunnel asks the hub at the other end of a new link to join it to a site's log. If that fails, it closes the link.
func OpenTunnel(ctx context.Context, conn *Conn, t *proto.PlaceFrame_Tunnel) error {
	stop := context.AfterFunc(ctx, func() { conn.Fail(fault.Unavailable.Errorf("the tunnel is no longer wanted")) })
	conn.Send((&proto.PlaceFrame{Body: &proto.PlaceFrame_Tunnel_{Tunnel: t}}).Frame())
	_, err := conn.Receive()
	if !stop() {
		err = fault.Unavailable.Errorf("the tunnel did not open in time")
	}
	if err != nil {
		conn.Close()
	}
	return err
}
