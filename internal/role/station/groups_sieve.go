package station

import (
	"cmp"
	"context"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/topic"
	"github.com/baton/baton/internal/rules/group"
)

// checkRead returns an error unless a cursor is well formed, and each of its filters could give the client something.
func (c *groupClient) checkRead(cursor *proto.GroupCursor) error {
	ref := group.RefOf(cursor)
	if err := cmp.Or(ref.Check(), topic.CheckFilters(cursor.GetFilters())); err != nil {
		return err
	}
	return group.MayFilter(c.identity(), ref, cursor.Filters...)
}

// retained gets a page of retained messages from the log.
func (c *groupClient) retained(ctx context.Context, asked *proto.GroupRetainedQuery) (*proto.Frame, error) {
	if err := c.checkRead(asked.Cursor); err != nil {
		return nil, err
	}
	if len(asked.After) > topic.MaxBytes {
		return nil, fault.TooLarge.Errorf("the topic in the query has more than %d bytes", topic.MaxBytes)
	}
	q := &proto.GroupRetainedQuery{Cursor: c.own(asked.Cursor), Last: asked.Last, ByTopic: asked.ByTopic, After: asked.After, Opening: asked.Opening}
	q.Cursor.Filters = asked.Cursor.Filters

	w := c.groups.source(group.RefOf(q.Cursor))
	if !acquire(ctx, w.fetches) {
		return nil, context.Cause(ctx)
	}
	defer func() { <-w.fetches }()
	page, err := c.readableRetained(ctx, q)
	if err != nil {
		return nil, err
	}
	w = c.groups.source(group.RefOf(q.Cursor)) // it may have moved meanwhile
	w.bulk.want()
	if err := w.relay.clock.await(ctx); err != nil {
		return nil, err
	}
	page.Clock = w.relay.clock.reading()
	return (&proto.GroupFrame{Body: &proto.GroupFrame_RetainedPage{RetainedPage: page}}).Frame(), nil
}
