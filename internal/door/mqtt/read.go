package mqtt

// This file reads a group's messages through a link: entries in order, and retained ones.

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/topic"
	"github.com/baton/baton/internal/rules/group"
)

// message is an entry that has a topic. Many connections may share one, so it never changes.
type message struct {
	seq        uint64
	topic      string
	data       []byte
	properties []byte
	qos        byte
	retain     bool
	session    uint64 // of its publisher
	picks      []uint64
	expires    time.Time
}

// cost is about what a message takes in memory.
func (m *message) cost() int { return len(m.topic) + len(m.data) + len(m.properties) + 160 }

// appendMessages adds those of a block, from the entry next onwards. Clock is the station's, as the block left it.
func appendMessages(list []*message, b *proto.GroupBlock, next uint64, clock *proto.GroupClock) []*message {
	packed := b.Packed
	for i, label := range b.Labels {
		m := &message{seq: b.First + uint64(i), topic: label.Topic, retain: label.Retain, session: label.Session, picks: label.Picks}
		m.data, packed, _ = group.Unpack(packed)
		if m.seq < next || m.topic == "" {
			continue
		}
		m.properties = deliverable(label.Properties)
		m.qos = 2 // one that came another way was published once, so each subscriber can have the QoS that it asks for
		if label.Quality == 1 || label.Quality == 2 {
			m.qos = byte(label.Quality - 1)
		}
		if label.Expires != 0 {
			m.expires = time.Now().Add(time.Duration(label.Expires - clock.GetStation() - clock.GetAhead()))
		}
		list = append(list, m)
	}
	return list
}

// read gives take each page's messages, from the entry next onwards, with the entry that follows that page.
// They may include some that fit no filter. It goes on until take or the group refuses, or ctx ends.
//
// If the key may read nothing at the start, it waits until it may. So a session can be resumed meanwhile, to publish.
func (l *link) read(ctx context.Context, next uint64, filters []string, take func(page []*message, next uint64) error) error {
	cursor := &proto.GroupCursor{Group: l.broker.ref.Name, Next: next, OnlyMessages: true}
	if len(filters) <= topic.MaxFilters {
		cursor.Filters = filters
	}
	var backoff bell.Backoff
	begun := false
	for {
		var refused error
		err := l.Read(ctx, cursor, func(page *proto.GroupFrame_Page) error {
			if page.Error != nil {
				refused = fault.Decode(page.Error)
				return refused
			}
			begun = true
			messages := l.advance(cursor, page)
			return take(messages, cursor.Next)
		})
		switch {
		case errors.Is(refused, fault.Full): // with other connections' reads
		case errors.Is(refused, fault.Denied) && !begun && l.barred():
			for l.barred() {
				if !backoff.Sleep(ctx) {
					return context.Cause(ctx)
				}
			}
		case errors.Is(refused, fault.Denied) && len(cursor.Filters) > 0:
			// The key may have lost the right to one filter, which must not cost it the others.
			// With none, the station sends what the key may read.
			cursor.Filters = nil
		default:
			return err
		}
		if !backoff.Sleep(ctx) {
			return context.Cause(ctx)
		}
	}
}

// barred reports whether the key may read nothing of the group, or nothing of one of some filters.
// It is false for a key that no longer counts, since its link is ending.
func (l *link) barred(filters ...string) bool {
	rights, err := l.pass.Rights()
	return err == nil && l.mayRead(rights, filters...) != nil
}

// mayRead returns why the station would refuse a read with some filters, or nil.
func (l *link) mayRead(rights *proto.Identity, filters ...string) error {
	return cmp.Or(group.MayRead(rights, l.broker.ref), group.MayFilter(rights, l.broker.ref, filters...))
}

// advance moves a cursor past a page, and returns its messages.
func (l *link) advance(cursor *proto.GroupCursor, page *proto.GroupFrame_Page) (messages []*message) {
	if start := page.Start; start != nil {
		cursor.Incarnation = start.Incarnation
		cursor.Next = start.Next
	}
	for _, b := range page.Blocks {
		if b.Last < cursor.Next {
			continue
		}
		if b.Kind == proto.GroupBlock_GAP && !b.Unwanted && b.Reason == "" {
			l.broker.door.complain("entries were trimmed before an MQTT subscriber came to them",
				"group", cursor.Group, "identity", l.pass.Creds.Name, "first", cursor.Next, "last", b.Last)
		}
		messages = appendMessages(messages, b, cursor.Next, page.Clock)
		cursor.Next = b.Last + 1
	}
	return messages
}

// readRetained gives take, in order, the retained messages that fit a filter and are among the entries first to last.
// There are none if the key has lost the right to that filter.
func (l *link) readRetained(ctx context.Context, filter string, first, last uint64, take func(*message) error) error {
	q := &proto.GroupRetainedQuery{Cursor: &proto.GroupCursor{Group: l.broker.ref.Name, Next: first, Filters: []string{filter}}, Last: last}
	for q != nil {
		var page *proto.GroupRetainedPage
		err := l.persist(ctx, func() error {
			reply, err := l.Call(ctx, (&proto.GroupFrame{Body: &proto.GroupFrame_Retained{Retained: q}}).Frame())
			page = reply.GetGroup().GetRetainedPage()
			return err
		})
		if errors.Is(err, fault.Denied) && l.barred(filter) {
			return nil
		}
		if err != nil {
			return err
		}
		var messages []*message
		for _, b := range page.GetBlocks() {
			messages = appendMessages(messages, b, first, page.Clock)
		}
		for _, m := range messages {
			if err := take(m); err != nil {
				return err
			}
		}
		q = page.GetMore()
	}
	return nil
}
