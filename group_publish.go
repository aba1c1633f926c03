package baton

import (
	"bytes"
	"context"

	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/clientside"
	"github.com/baton/baton/internal/session/outbox"
)

// MaxMessage is the size of the largest message, 1 MiB.
const MaxMessage = group.MaxMessage

// PublishOption changes how a message is sent.
type PublishOption func(*clientside.Message) error

// Stored has the answer come as soon as the station has the message on disk, with every earlier one to that group
// which is not yet ordered. It works while the hubs are out of reach, and the sequence number is then 0.
// The station delivers the message even if the client has gone; if the hubs refuse it, it goes to the sender's inbox.
// With [ErrFull], there was no room and the message will never be ordered.
func Stored() PublishOption {
	return func(m *clientside.Message) error {
		m.Store = true
		return nil
	}
}

// Expect appends the message only if seq is the group's newest entry, of any kind. Otherwise it fails with [ErrConflict].
// With [Retain], seq must instead be the topic's retained message, or 0 if it has none.
func Expect(seq uint64) PublishOption {
	return func(m *clientside.Message) error {
		m.Expect = &seq
		return nil
	}
}

// Key makes a message happen once, however often and from wherever this identity sends it within 24 hours.
// A repeat gets the first one's number. Other data under the same key fails with [ErrConflict].
func Key(key string) PublishOption {
	return func(m *clientside.Message) error {
		m.Key = key
		return names.Check("key", key)
	}
}

// AtOnce has the message queued at once, even past the 4,096 that await their answers. It is for a sender that cannot
// wait out an outage, and leaves the rest to its StateDir. If the outbox is full, the error is [ErrFull].
func AtOnce() PublishOption {
	return func(m *clientside.Message) error {
		m.AtOnce = true
		return nil
	}
}

// Publish appends a message, and returns its sequence number once a majority of the hubs has it on disk.
// It waits out outages. If ctx ends first, the message may still be appended, but never twice.
func (g *Group) Publish(ctx context.Context, data []byte, options ...PublishOption) (uint64, error) {
	pending, err := g.PublishAsync(ctx, data, options...)
	if err != nil {
		return 0, err
	}
	return pending.Wait(ctx)
}

// PublishAsync queues a copy of a message. One client's messages to a group are appended in the order of the calls.
// It blocks while 4,096 messages or 8 MiB await their answers; ctx bounds only that wait.
// If it returns an error, the message was not queued.
func (g *Group) PublishAsync(ctx context.Context, data []byte, options ...PublishOption) (*Pending, error) {
	if err := g.ref.Check(); err != nil {
		return nil, err
	}
	if err := group.CheckSize(len(data)); err != nil {
		return nil, err
	}
	m := clientside.Message{Data: bytes.Clone(data)}
	for _, option := range options {
		changed := m // so that a message with no options stays off the heap
		if err := option(&changed); err != nil {
			return nil, err
		}
		m = changed
	}
	if err := group.CheckLabel(g.ref, m.Label); err != nil {
		return nil, err
	}
	out, err := g.client.router().OutboxFor(ctx, g.ref)
	if err != nil {
		return nil, err
	}
	p, err := out.Add(ctx, g.ref, m)
	return (*Pending)(p), err
}

// Pending is a message on its way to the hubs.
type Pending outbox.Pending

func (p *Pending) inner() *outbox.Pending { return (*outbox.Pending)(p) }

// Done is closed once Wait would not block.
func (p *Pending) Done() <-chan struct{} { return p.inner().Done() }

// Wait returns the message's sequence number, or why it has none. If ctx ends first, Wait can be called again.
// With [Stored], it returns 0 and no error if that is all that is known so far.
// If the client ends first, the error matches [ErrKept] if the next client with its StateDir will send the message.
func (p *Pending) Wait(ctx context.Context) (uint64, error) { return p.inner().Wait(ctx) }

// Ordered is Wait for the hubs' answer, even if the message was sent with [Stored].
func (p *Pending) Ordered(ctx context.Context) (uint64, error) { return p.inner().Ordered(ctx) }
