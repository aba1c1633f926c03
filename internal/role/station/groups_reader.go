package station

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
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

	// What the reader of an inbox has been sent since the hubs were last told.
	passedCount uint64
	passedCost  int

	incarnation, unsent atomic.Uint64 // the cursor, for consoles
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
	switch err := group.RefOf(read.Cursor).Check(); {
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
	release, err := c.Charge(0)
	if err != nil {
		refuse(err)
		return
	}
	ctx, stop := context.WithCancel(c.Context())
	r := &reader{client: c, id: read.Id, cursor: c.own(read.Cursor), spent: make(chan struct{}, group.ReadWindow), stop: stop}
	c.readers[r.id] = r
	c.Go(func(context.Context) {
		defer stop()
		c.groups.readers.Store(r, nil)
		defer c.groups.readers.Delete(r)
		err := r.serve(ctx)
		release()
		c.mu.Lock()
		delete(c.readers, r.id)
		c.mu.Unlock()
		if ctx.Err() == nil {
			refuse(err)
		}
	})
}

// own returns a copy of a cursor that names this client as the reader.
func (c *groupClient) own(cursor *proto.GroupCursor) *proto.GroupCursor {
	return &proto.GroupCursor{Realm: cursor.Realm, Group: cursor.Group, Reader: c.identity().Name, Incarnation: cursor.Incarnation, Next: cursor.Next}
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
	for {
		if err := r.serveStay(ctx); err != nil {
			return err
		}
	}
}

// serveStay returns nil once it has sent the reader's own departure. Only the hubs know whether it has come back.
func (r *reader) serveStay(ctx context.Context) error {
	opening := r.client.account.opening
	if !acquire(ctx, opening) {
		return context.Cause(ctx)
	}
	opened, err := r.ask(ctx, &proto.GroupFrame{Body: &proto.GroupFrame_Open{Open: r.cursor}})
	<-opening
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
	// A read that starts in the future passes the entries before it too, since one may be its departure.
	r.cursor.Incarnation, r.cursor.Next = start.Incarnation, min(start.Next, start.Last+1)
	if !acquire(ctx, r.spent) {
		return context.Cause(ctx)
	}
	r.client.Send((&proto.GroupFrame_Page{Id: r.id, Start: start}).Frame())
	for {
		r.showCursor()
		if !acquire(ctx, r.spent) {
			return context.Cause(ctx)
		}
		blocks, err := r.next(ctx, w, start.First)
		blocks, left := group.UntilDeparture(blocks, r.cursor.Reader)
		if err == nil {
			err = r.send(ctx, blocks)
		}
		if err != nil {
			return err
		}
		r.cursor.Next = blocks[len(blocks)-1].Last + 1
		r.notePassed(ctx, blocks)
		if left {
			r.cursor.Next = max(r.cursor.Next, start.Next)
			return nil
		}
	}
}

// notePassed tells the hubs, now and then, how far an inbox has been read.
func (r *reader) notePassed(ctx context.Context, blocks []*proto.GroupBlock) {
	if !group.RefOf(r.cursor).IsInbox() {
		return
	}
	for _, b := range blocks {
		r.passedCount += b.Last + 1 - b.First
		r.passedCost += group.Cost(b)
	}
	if r.passedCount < group.NoteCount && r.passedCost < group.NoteBytes {
		return
	}
	r.passedCount, r.passedCost = 0, 0
	// Whatever would make the hubs refuse this also ends the read, or means that their rules have no shares.
	_, _ = r.ask(ctx, &proto.GroupFrame{Body: &proto.GroupFrame_Passed{Passed: r.cursor}})
}

func acquire(ctx context.Context, tokens chan<- struct{}) bool {
	select {
	case tokens <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// next waits for the blocks at the cursor. Those before first are trimmed, even if the station remembers them.
func (r *reader) next(ctx context.Context, w *watch, first uint64) ([]*proto.GroupBlock, error) {
	if err := r.client.WaitForRoom(ctx); err != nil { // first, so that a stalled link holds no page
		return nil, err
	}
	if r.cursor.Next < first {
		return r.fetch(ctx)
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
		err = fault.Damaged.Errorf("the hubs do not have entry %d of %v; check their logs", r.cursor.Next, group.RefOf(r.cursor))
	}
	return page.GetBlocks(), err
}

func (r *reader) send(ctx context.Context, blocks []*proto.GroupBlock) error {
	// The hubs checked this when the read began. A right can be taken away since.
	if err := group.MayRead(r.client.identity(), group.RefOf(r.cursor)); err != nil {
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
