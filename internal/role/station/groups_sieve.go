package station

import (
	"cmp"
	"context"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/topic"
	"github.com/baton/baton/internal/rules/group"
)

// wants returns a test of whether this client is to be sent a message of a group, by its topic. It returns nil if all are.
func (c *groupClient) wants(_ group.Ref, filters []string) func(topic string) bool {
	if len(filters) == 0 {
		return nil
	}
	return func(name string) bool { return topic.MatchAny(filters, name) }
}

// retained gets a page of retained messages from the hubs.
func (c *groupClient) retained(ctx context.Context, asked *proto.GroupRetainedQuery) (*proto.Frame, error) {
	ref := group.RefOf(asked.Cursor)
	if err := cmp.Or(ref.Check(), topic.CheckFilters(asked.Cursor.GetFilters())); err != nil {
		return nil, err
	}
	if len(asked.After) > topic.MaxBytes {
		return nil, fault.TooLarge.Errorf("the topic in the query has more than %d bytes", topic.MaxBytes)
	}
	q := &proto.GroupRetainedQuery{Cursor: c.own(asked.Cursor), Last: asked.Last, ByTopic: asked.ByTopic, After: asked.After, Opening: asked.Opening}
	q.Cursor.Filters = asked.Cursor.Filters

	x := c.groups
	if !acquire(ctx, x.fetches) {
		return nil, context.Cause(ctx)
	}
	defer func() { <-x.fetches }()
	reply, err := x.ask(ctx, &proto.GroupFrame{Body: &proto.GroupFrame_Retained{Retained: q}})
	if err == nil {
		err = x.relay.clock.await(ctx)
	}
	if err != nil {
		return nil, err
	}
	page := cmp.Or(reply.GetGroup().GetRetainedPage(), new(proto.GroupRetainedPage))
	page.Clock = x.relay.clock.reading()
	if wants := c.wants(ref, nil); wants != nil { // the hubs have applied the filters
		page.Blocks = slices.DeleteFunc(page.Blocks, func(b *proto.GroupBlock) bool { return !wants(group.InBlock(b).Label(0).GetTopic()) })
	}
	return (&proto.GroupFrame{Body: &proto.GroupFrame_RetainedPage{RetainedPage: page}}).Frame(), nil
}
