package baton

import (
	"context"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/clientside"
)

const (
	// resendPause keeps a client from spinning against a station that has no room.
	resendPause = 50 * time.Millisecond
	// stallPatience is how long the hubs may be silent before a client stops waiting for them on behalf of stored messages.
	stallPatience = 2 * time.Second
)

// add queues a message once there is room.
func (g *groups) add(ctx context.Context, ref group.Ref, m clientside.Message, p *Pending) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for {
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case g.client.ctx.Err() != nil:
			return context.Cause(g.client.ctx)
		case g.closing:
			return errClosed
		case !g.outbox.Full(), m.AtOnce && !g.outbox.Crowded():
			g.moved = time.Now()
			g.outbox.Add(g.moved.UnixNano(), ref, m, p)
			p.noted = g.file.usable()
			g.nudge()
			return nil
		case m.AtOnce, m.Store && g.outbox.Crowded() && time.Since(g.moved) >= stallPatience:
			return fault.Full.Errorf("the client's outbox is full, with %d messages in %d MiB that the hubs have not ordered; "+
				"send this one again when they are back", g.outbox.Len(), g.outbox.Bytes()>>20)
		}
		g.awaitAnswer(ctx)
	}
}

// awaitAnswer lets go of the mutex until an answer comes, and reports false if none has within stallPatience.
func (g *groups) awaitAnswer(ctx context.Context) bool {
	room := g.room.Next()
	g.mu.Unlock()
	defer g.mu.Lock()
	ctx, cancel := context.WithTimeout(ctx, stallPatience)
	defer cancel()
	return bell.Wait(ctx, room)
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
	durable, cause := g.closeState(), context.Cause(ctx)
	kept := fault.CodeOf(cause).Errorf("%w: %w", ErrKept, cause)
	g.outbox.Finish = func(p *Pending, _ uint64, unknown error) {
		if p.noted && durable {
			p.finish(0, kept)
		} else {
			p.finish(0, unknown)
		}
	}
	g.abandoned, g.left = g.outbox.Waiting(), g.outbox.Len()
	g.outbox.Abandon(fault.CodeOf(cause).Errorf("the message may or may not have been ordered: %w", cause))
	g.room.Ring()
}

// sendBatch reports whether there may be more to send.
func (g *groups) sendBatch(ctx context.Context) bool {
	g.mu.Lock()
	conn, rewound := g.conn, g.rewound
	g.rewound = false
	var (
		send *proto.GroupSend
		err  error
	)
	if conn != nil && !rewound {
		send = g.outbox.Next()
	}
	alone := g.outbox.Len() == 1
	if send != nil || g.file.urgent {
		err = g.syncState()
	}
	g.mu.Unlock()
	switch {
	case err != nil:
		g.client.end(err)
		return false
	case rewound:
		return bell.Sleep(ctx, resendPause)
	case send == nil:
		return false
	case group.RefOf(send.Origin) == group.All:
		group.Sign(send, g.client.creds.Key(), g.client.creds.Pin)
	}
	send.Waited, send.Written = time.Now().UnixNano()-send.Written, 0
	// Waiting for room keeps lock traffic from queueing behind a whole window. If the link has ended, the next one starts again.
	if !alone {
		return conn.SendWait(ctx, send.Frame()) == nil
	}
	if conn.WaitForRoom(ctx) != nil {
		return false
	}
	conn.Stage(send.Frame())
	conn.Flush()
	return true
}

func (g *groups) answer(sent *proto.GroupSent) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.outbox.Answer(sent) {
		g.rewound = true
	}
	if sent.Stored || sent.Error != nil || len(sent.Outcomes) > 0 {
		g.answered = time.Now()
	}
	if sent.Stored {
		g.cutOff = !sent.Linked
	} else if len(sent.Outcomes) > 0 {
		g.cutOff = false
	}
	if g.outbox.Len() > 0 {
		g.nudge()
	}
	g.room.Ring()
}

// drain is called by Close, while the client is still connected.
func (g *groups) drain(ctx context.Context) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closing = true
	g.room.Ring()
	// A client that never had a link has nothing on its way, and leaves its messages to the next if it can.
	hopeful := g.conn != nil || !g.file.usable()
	for hopeful && g.outbox.Waiting() > 0 && ctx.Err() == nil {
		g.awaitAnswer(ctx)
	}
	if left := g.outbox.Waiting() + g.abandoned; left > 0 {
		step := "read the group to see which were ordered"
		if g.file.usable() {
			step = "they are kept on disk, for the next client with this state directory to send"
		}
		return fault.Unavailable.Errorf("the client closed with no answer for %d of its messages; %s", left, step)
	}
	// What is left is stored or inherited. Its outcomes are worth a short wait, since the next process would send it again.
	for hopeful && g.file.Journal != nil && g.outbox.Len() > 0 && !g.cutOff && g.awaitAnswer(ctx) {
	}
	return nil
}
