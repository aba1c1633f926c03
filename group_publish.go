package baton

import (
	"bytes"
	"context"
	"time"

	"github.com/baton/baton/internal/bell"
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/group"
	"github.com/baton/baton/internal/names"
	"github.com/baton/baton/internal/proto"
)

// MaxMessage is the size of the largest message, 1 MiB.
const MaxMessage = group.MaxMessage

// resendPause keeps a client from spinning against a station that has no room.
const resendPause = 50 * time.Millisecond

// Publish appends a message, and returns its sequence number once a majority of the hubs has it on disk.
// It waits out outages. If ctx ends first, the message may still be appended, but never twice.
func (g *Group) Publish(ctx context.Context, data []byte) (uint64, error) {
	pending, err := g.PublishAsync(ctx, data)
	if err != nil {
		return 0, err
	}
	return pending.Wait(ctx)
}

// PublishAsync queues a copy of a message. One client's messages to a group are appended in the order of the calls.
// It blocks while 4,096 messages or 8 MiB await their answers; ctx bounds only that wait.
// If it returns an error, the message was not queued.
func (g *Group) PublishAsync(ctx context.Context, data []byte) (*Pending, error) {
	if err := names.Check("group", g.ref.Name); err != nil {
		return nil, err
	}
	if err := group.CheckSize(len(data)); err != nil {
		return nil, err
	}
	pending, data := &Pending{done: make(chan struct{})}, bytes.Clone(data)
	for ctx.Err() == nil {
		switch room, err := g.client.groups.add(g.ref.Name, data, pending); {
		case err != nil:
			return nil, err
		case room == nil:
			return pending, nil
		default:
			bell.Wait(ctx, room)
		}
	}
	return nil, context.Cause(ctx)
}

// Pending is a message on its way to the hubs.
type Pending struct {
	done chan struct{}
	seq  uint64
	err  error
}

// Done is closed once Wait would not block.
func (p *Pending) Done() <-chan struct{} { return p.done }

// Wait returns the message's sequence number, or why it has none. If ctx ends first, Wait can be called again.
func (p *Pending) Wait(ctx context.Context) (uint64, error) {
	select {
	case <-p.done: // an answer outranks an ended context
	default:
		if !bell.Wait(ctx, p.done) {
			return 0, context.Cause(ctx)
		}
	}
	return p.seq, p.err
}

func (p *Pending) finish(seq uint64, err error) {
	p.seq, p.err = seq, err
	close(p.done)
}

// add queues a message, or returns a channel on which to wait for room.
func (g *groups) add(name string, data []byte, p *Pending) (room <-chan struct{}, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.client.ctx.Err() != nil:
		return nil, context.Cause(g.client.ctx)
	case g.closing:
		return nil, fault.Closed.Errorf("the client is closed")
	case g.outbox.Full():
		return g.room.Next(), nil
	}
	g.outbox.Add(time.Now().UnixNano(), name, data, p)
	g.nudge()
	return nil, nil
}

func (g *groups) nudge() {
	select {
	case g.wake <- struct{}{}:
	default:
	}
}

// sendBatches sends whatever has gathered in the outbox, until the client ends.
func (g *groups) sendBatches() {
	ctx := g.client.ctx
	for bell.Wait(ctx, g.wake) {
		for g.sendBatch(ctx) {
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.abandoned = g.outbox.Len()
	g.outbox.Abandon(fault.CodeOf(context.Cause(ctx)).Errorf("the message may or may not have been ordered: %w", context.Cause(ctx)))
	g.room.Ring()
}

// sendBatch reports whether there may be more to send.
func (g *groups) sendBatch(ctx context.Context) bool {
	g.mu.Lock()
	conn, rewound := g.conn, g.rewound
	g.rewound = false
	var send *proto.GroupSend
	if conn != nil && !rewound {
		send = g.outbox.Next()
	}
	g.mu.Unlock()
	if rewound {
		return bell.Sleep(ctx, resendPause)
	}
	// Waiting for room keeps lock traffic from queueing behind a whole window. If the link has ended, the next one starts again.
	return send != nil && conn.SendWait(ctx, send.Frame()) == nil
}

func (g *groups) answer(sent *proto.GroupSent) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.outbox.Answer(sent) {
		g.rewound = true
	}
	if g.outbox.Len() > 0 {
		g.nudge()
	}
	g.room.Ring()
}

// drain is called by Close, while the client is still connected.
func (g *groups) drain(ctx context.Context) error {
	for {
		g.mu.Lock()
		g.closing = true
		left, room := g.outbox.Len()+g.abandoned, g.room.Next()
		g.mu.Unlock()
		switch {
		case left == 0:
			return nil
		case ctx.Err() != nil:
			return fault.Unavailable.Errorf("the client closed with no answer for %d of its messages; read the group to see which were ordered", left)
		}
		bell.Wait(ctx, room)
	}
}
