package station

// This file holds a client to the topics that its rights name.
//
// All of a group's readers share one copy of its entries, so only the station can keep a message from one of them.
// What is sent is judged by the hubs, message by message. They know only the identity's rights, so the station marks
// the messages that a bearer key has no right to.

import (
	"cmp"
	"context"
	"slices"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/topic"
	"github.com/baton/baton/internal/rules/group"
)

// wants returns a test of whether this client is to be sent a message of a group, by its topic. It returns nil if all are.
func (c *groupClient) wants(ref group.Ref, filters []string) func(topic string) bool {
	readable := group.Readable(c.identity(), ref)
	if readable.All && len(filters) == 0 {
		return nil
	}
	return func(name string) bool {
		return readable.Has(name) && (len(filters) == 0 || topic.MatchAny(filters, name))
	}
}

// readableRetained asks the hubs for a page of retained messages, and takes out those that the client may not read.
//
// The query for the next page may name the last topic of this one, which the client must not learn either.
// So that is moved back to the last topic that is left, and a page with none left is passed over.
func (c *groupClient) readableRetained(ctx context.Context, q *proto.GroupRetainedQuery) (*proto.GroupRetainedPage, error) {
	topicOf := func(b *proto.GroupBlock) string { return group.InBlock(b).Label(0).GetTopic() }
	var start *proto.GroupStart // which comes only with the first page
	for {
		reply, err := c.groups.read(ctx, group.RefOf(q.Cursor), &proto.GroupFrame{Body: &proto.GroupFrame_Retained{Retained: q}})
		if err != nil {
			return nil, err
		}
		page := cmp.Or(reply.GetGroup().GetRetainedPage(), new(proto.GroupRetainedPage))
		start = cmp.Or(start, page.Start)
		page.Start = start
		id, ref := c.identity(), group.RefOf(q.Cursor)
		if err := group.MayRead(id, ref); err != nil {
			return nil, err
		}
		readable := group.Readable(id, ref)
		page.Blocks = slices.DeleteFunc(page.Blocks, func(b *proto.GroupBlock) bool { return !readable.Has(topicOf(b)) })
		switch {
		case !page.More.GetByTopic():
			return page, nil
		case len(page.Blocks) > 0:
			page.More.After = topicOf(page.Blocks[len(page.Blocks)-1])
			return page, nil
		}
		q = page.More
	}
}

// barTopics marks those of a batch's count messages that the client's bearer key may not send.
func (c *groupClient) barTopics(send *proto.GroupSend, count uint64) {
	rights, byKey := c.keyRights()
	if !byKey {
		return
	}
	sendable := group.Sendable(rights.id, group.RefOf(send.Origin))
	if sendable.All {
		return
	}
	for uint64(len(send.Labels)) < count {
		send.Labels = append(send.Labels, new(proto.GroupLabel))
	}
	for _, l := range send.Labels {
		l.Barred = !sendable.Has(l.Topic)
	}
}

// maySendSome returns an error unless the client has the right to send at least one message of a batch.
func (c *groupClient) maySendSome(send *proto.GroupSend) error {
	id, ref := c.identity(), group.RefOf(send.Origin)
	if err := group.MaySend(id, ref); err != nil {
		return err
	}
	sendable := group.Sendable(id, ref)
	if sendable.All || slices.ContainsFunc(send.Labels, func(l *proto.GroupLabel) bool { return sendable.Has(l.Topic) }) {
		return nil
	}
	return group.Unsendable(id.Name, ref, group.InSend(send).Label(0).GetTopic())
}
