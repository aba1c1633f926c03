package wire

import (
	"context"
	"sync"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/proto"
)

// Current holds whichever link is in use, for a caller that reconnects. The zero value has none.
type Current struct {
	mu      sync.Mutex
	conn    *Conn
	err     error
	changed bell.Bell
}

// Set makes conn the link in use.
func (c *Current) Set(conn *Conn) {
	c.mu.Lock()
	c.conn = conn
	c.mu.Unlock()
	c.changed.Ring()
}

// End says that there will be no other link. Wait and Call then return the first reason given.
func (c *Current) End(reason error) {
	c.mu.Lock()
	if c.err == nil {
		c.err = reason
	}
	c.mu.Unlock()
	c.changed.Ring()
}

// Wait returns a live link as soon as there is one.
func (c *Current) Wait(ctx context.Context) (*Conn, error) {
	for {
		changed := c.changed.Next()
		c.mu.Lock()
		conn, err := c.conn, c.err
		c.mu.Unlock()
		switch {
		case err != nil:
			return nil, err
		case conn != nil && conn.Err() == nil:
			return conn, nil
		}
		if !bell.Wait(ctx, changed) {
			return nil, context.Cause(ctx)
		}
	}
}

// Call makes a call that is safe to repeat, on one link after another until it is answered.
func (c *Current) Call(ctx context.Context, f *proto.Frame) (*proto.Frame, error) {
	for {
		conn, err := c.Wait(ctx)
		if err != nil {
			return nil, err
		}
		reply, err := conn.Call(ctx, f)
		lostWithLink := reply == nil && conn.Err() != nil
		if !lostWithLink || ctx.Err() != nil {
			return reply, err
		}
	}
}
