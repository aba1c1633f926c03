package baton

import (
	"bytes"
	"context"
	"math"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/topic"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/clientside"
)

// MaxRetained is how many topics of one group may have a retained message.
const MaxRetained = group.MaxRetained

// labelOf returns a message's label, which it makes if need be.
func labelOf(m *clientside.Message) *proto.GroupLabel {
	if m.Label == nil {
		m.Label = new(proto.GroupLabel)
	}
	return m.Label
}

// Topic gives a message a topic, such as "robots/r7/state", by which readers can choose it. See [Topics].
func Topic(name string) PublishOption {
	return func(m *clientside.Message) error {
		labelOf(m).Topic = name
		return topic.Check(name)
	}
}

// Retain has the group keep the message as the latest of its [Topic], whatever else it trims. A message with no data
// clears the topic. A new topic past [MaxRetained] fails with [ErrFull]. See [Retained].
func Retain() PublishOption {
	return func(m *clientside.Message) error {
		labelOf(m).Retain = true
		return nil
	}
}

// Expires says for how long the message is worth delivering, from this call on. If it has not been ordered by then it
// fails with [ErrExpired], once the hubs can be reached. If it has, later readers get a gap in its place.
func Expires(after time.Duration) PublishOption {
	return func(m *clientside.Message) error {
		if after <= 0 {
			return group.PastExpiry(after)
		}
		labelOf(m).Life = int64(after)
		return nil
	}
}

// Properties sends up to 64 KiB beside a message's data. Baton gives them no meaning.
func Properties(data []byte) PublishOption {
	return func(m *clientside.Message) error {
		labelOf(m).Properties = bytes.Clone(data)
		return nil
	}
}

// Topics passes over the messages whose topic fits none of these filters, and those that have no topic.
// In a filter, the level + stands for any one level, and a last level # for any number: "robots/+/state", "robots/#".
func Topics(filters ...string) ReadOption {
	return func(r *groupRead) { r.cursor.Filters = append(r.cursor.Filters, filters...) }
}

// Retained first yields each topic's retained message, if that is from before the read's start, oldest first and marked
// Initial. So the loop learns the latest of every topic, and then each change, with no gap and no repeat.
// With [NoFollow] and no other start, it yields one message for each topic, and nothing else.
func Retained() ReadOption { return func(r *groupRead) { r.retained = true } }

// Synced has the loop call f once, after the messages of [Retained] and before any other entry.
// Its argument is the place between them, from which a read can be resumed with [After].
func Synced(f func(before Entry)) ReadOption { return func(r *groupRead) { r.synced = f } }

// Latest returns a topic's retained message, or [ErrNotFound]. Give its Seq to [Expect] to replace it only if nobody else has.
func (g *Group) Latest(ctx context.Context, name string) (Entry, error) {
	if err := topic.Check(name); err != nil {
		return Entry{}, err
	}
	for entry, err := range g.Entries(ctx, Topics(name), Retained(), NoFollow()) {
		return entry, err
	}
	return Entry{}, fault.NotFound.Errorf("the topic %q of %v has no retained message", name, g.ref)
}

// retainedRead is the part of a read that gives retained messages.
type retainedRead struct {
	*groupRead
	// given has the topics so far, if nothing will follow the retained messages. Otherwise it is nil.
	given map[string]bool
	// overtaken says that some topic has had a message since the start, which took the place of the one to be given.
	overtaken bool
}

// giveRetained yields the retained messages from before the read's start, and leaves the cursor there.
func (r *groupRead) giveRetained(ctx context.Context) error {
	read := retainedRead{groupRead: r}
	alone := r.noFollow && r.cursor.Next == 0
	if alone {
		read.given = map[string]bool{}
	}
	err := read.givePages(ctx, &proto.GroupRetainedQuery{Cursor: r.cursor, Opening: true})
	if err == nil && alone && read.overtaken {
		// These go by topic, since a busy one could stay ahead of a search by number for ever.
		err = read.givePages(ctx, &proto.GroupRetainedQuery{Cursor: r.cursor, Last: math.MaxUint64, ByTopic: true})
	}
	if err != nil {
		return err
	}
	if alone || r.count == 0 {
		callOnce(&r.synced, &proto.GroupStart{Incarnation: r.cursor.Incarnation, Next: r.cursor.Next})
		return errReadOver
	}
	return nil
}

func (r *retainedRead) givePages(ctx context.Context, q *proto.GroupRetainedQuery) error {
	for q != nil {
		reply, err := r.client.persist(ctx, (&proto.GroupFrame{Body: &proto.GroupFrame_Retained{Retained: q}}).Frame())
		if err != nil {
			return err
		}
		page := reply.GetGroup().GetRetainedPage()
		if start := page.GetStart(); start != nil {
			r.cursor.Incarnation = start.Incarnation
			r.cursor.Next = start.Next
			callOnce(&r.started, start)
		}
		r.expiry.take(page.GetClock(), true)
		for _, b := range page.GetBlocks() {
			if err := r.giveOne(ctx, b); err != nil {
				return err
			}
		}
		r.overtaken = page.GetNewer()
		q = page.GetMore()
	}
	return nil
}

func (r *retainedRead) giveOne(ctx context.Context, b *proto.GroupBlock) error {
	data, _, _ := group.Unpack(b.Packed)
	entry := messageOf(r.sharedFields(b), b, b.First, data)
	entry.Initial = true
	if r.given[entry.Topic] || r.expiry.passed(entry.Expires) {
		return nil
	}
	if r.given != nil {
		r.given[entry.Topic] = true
	}
	return r.give(ctx, entry)
}
