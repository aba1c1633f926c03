package station

import (
	"context"
	"errors"

	"github.com/baton/baton/internal/bell"
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/group"
	"github.com/baton/baton/internal/identity"
	"github.com/baton/baton/internal/names"
	"github.com/baton/baton/internal/proto"
)

const (
	maxClientReaders = 1024
	// maxFetches keeps readers that are catching up from crowding live messages off the hub's link.
	maxFetches = 8
)

// reader is one subscription. It holds only a cursor, so one that has stalled costs next to nothing.
type reader struct {
	client *groupClient
	id     uint64
	cursor *proto.GroupCursor
	spent  chan struct{} // holds a token for each page that the client has not given credit for
	stop   context.CancelFunc
}

func (c *groupClient) reader(id uint64) *reader {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.readers[id]
}

func (c *groupClient) startReader(read *proto.GroupFrame_Read) {
	c.mu.Lock()
	defer c.mu.Unlock()
	refuse := func(err error) { c.Send((&proto.GroupFrame_Page{Id: read.Id, Error: fault.Encode(err)}).Frame()) }
	switch err := names.Check("group", read.Cursor.GetGroup()); {
	case err != nil:
		refuse(err)
		return
	case c.readers[read.Id] != nil:
		c.Fail(fault.Protocol.Errorf("two subscriptions have the id %d", read.Id))
		return
	case len(c.readers) >= maxClientReaders:
		refuse(fault.Full.Errorf("this client has %d reads under way, which is the limit; end some, or use another client", maxClientReaders))
		return
	case c.readers == nil:
		c.readers = map[uint64]*reader{}
	}
	ctx, stop := context.WithCancel(c.Context())
	cursor := &proto.GroupCursor{Group: read.Cursor.Group, Reader: c.identity().Name, Incarnation: read.Cursor.Incarnation, Next: read.Cursor.Next}
	r := &reader{client: c, id: read.Id, cursor: cursor, spent: make(chan struct{}, group.ReadWindow), stop: stop}
	c.readers[r.id] = r
	c.Go(func(context.Context) {
		defer stop()
		err := r.serve(ctx)
		c.mu.Lock()
		delete(c.readers, r.id)
		c.mu.Unlock()
		if ctx.Err() == nil {
			refuse(err)
		}
	})
}

func (r *reader) give(pages uint32) {
	for range pages {
		select {
		case <-r.spent:
		default:
			return
		}
	}
}

// serve sends pages until ctx ends or the reader is refused. It waits out any outage of the hubs.
func (r *reader) serve(ctx context.Context) error {
	opened, err := r.ask(ctx, &proto.GroupFrame{Body: &proto.GroupFrame_Open{Open: r.cursor}})
	if err != nil {
		return err
	}
	start := opened.GetStart()
	if start == nil {
		return fault.Protocol.Errorf("the hub did not say where the read starts")
	}
	fanout := &r.client.groups.fanout
	w := fanout.join(start)
	defer fanout.leave(w)
	r.cursor.Incarnation, r.cursor.Next = start.Incarnation, start.Next
	r.client.Send((&proto.GroupFrame_Page{Id: r.id, Start: start}).Frame())
	for {
		if !acquire(ctx, r.spent) {
			return context.Cause(ctx)
		}
		blocks, err := r.next(ctx, w)
		if err == nil {
			err = r.send(ctx, blocks)
		}
		if err != nil {
			return err
		}
		r.cursor.Next = blocks[len(blocks)-1].Last + 1
	}
}

func acquire(ctx context.Context, tokens chan<- struct{}) bool {
	select {
	case tokens <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// next waits for the blocks at the cursor.
func (r *reader) next(ctx context.Context, w *watch) ([]*proto.GroupBlock, error) {
	if err := r.client.WaitForRoom(ctx); err != nil { // first, so that a stalled link holds no page
		return nil, err
	}
	for {
		switch blocks, grown := r.client.groups.fanout.page(w, r.cursor.Next); {
		case len(blocks) > 0:
			return blocks, nil
		case grown == nil:
			return r.fetch(ctx)
		case !bell.Wait(ctx, grown):
			return nil, context.Cause(ctx)
		}
	}
}

func (r *reader) fetch(ctx context.Context) ([]*proto.GroupBlock, error) {
	fetches := r.client.groups.fetches
	if !acquire(ctx, fetches) {
		return nil, context.Cause(ctx)
	}
	defer func() { <-fetches }()
	page, err := r.ask(ctx, &proto.GroupFrame{Body: &proto.GroupFrame_Fetch{Fetch: r.cursor}})
	if err == nil && len(page.GetBlocks()) == 0 {
		err = fault.Damaged.Errorf("the hubs do not have entry %d of the group %q; check their logs", r.cursor.Next, r.cursor.Group)
	}
	return page.GetBlocks(), err
}

func (r *reader) send(ctx context.Context, blocks []*proto.GroupBlock) error {
	// The hubs checked this when the read began. A right can be taken away since.
	if err := identity.Allow(r.client.identity(), identity.Group, r.cursor.Group); err != nil {
		return err
	}
	r.client.sending.Lock()
	defer r.client.sending.Unlock()
	return r.client.SendWait(ctx, (&proto.GroupFrame_Page{Id: r.id, Blocks: blocks}).Frame())
}

// ask calls the hubs until they give a definite answer.
func (r *reader) ask(ctx context.Context, f *proto.GroupFrame) (*proto.GroupFrame_Page, error) {
	for backoff := new(bell.Backoff); ; {
		reply, err := r.client.groups.ask(ctx, f)
		if passing := errors.Is(err, fault.Unavailable) || errors.Is(err, fault.Full); !passing || !backoff.Sleep(ctx) {
			return reply.GetGroup().GetPage(), err
		}
	}
}
