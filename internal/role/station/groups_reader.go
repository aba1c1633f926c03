package station

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/stationside"
)

const (
	maxClientReaders = 1024
	// maxFetches keeps readers that are catching up from crowding live messages off the hub's link.
	maxFetches = 8
)

// reader is one subscription. It holds only a cursor, so one that has stalled costs next to nothing.
//
// It takes recent entries from the fan-out, and fetches older ones from the hubs. It sends them in pages, and stops
// when a window of those is out, until the client gives credit for some.
type reader struct {
	client *groupClient
	id     uint64
	cursor *proto.GroupCursor
	// filters choose the topics that it wants. With none it wants every message.
	filters      []string
	onlyMessages bool
	spent        chan struct{} // holds a token for each page that the client has not given credit for
	// hasToken says that spent has one for the next page already.
	hasToken bool
	stop     context.CancelFunc
	stay     atomic.Pointer[stay]

	sieve stationside.Sieve
	bed   *stationside.Bed // nil unless it has filters

	// What the reader of an inbox has been sent since the hubs were last told.
	passedCount uint64
	passedCost  int

	incarnation, unsent atomic.Uint64 // the cursor, for consoles
}

// stay is one spell of reading from one log.
type stay struct {
	ref  group.Ref
	wing *wing
	end  context.CancelCauseFunc
}

var errRerouted = fault.Elsewhere(fault.Unavailable, "the group is read from another log now")

// reroute has the reader start again, from where it is, if its group is to be read from another log.
func (r *reader) reroute() {
	if s := r.stay.Load(); s != nil && s.wing != r.client.groups.source(s.ref) {
		s.end(errRerouted)
	}
}

func (r *reader) wing() *wing { return r.stay.Load().wing }

func (c *groupClient) reader(id uint64) *reader {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.readers[id]
}

func (c *groupClient) startReader(read *proto.GroupFrame_Read) {
	c.mu.Lock()
	defer c.mu.Unlock()
	refuse := func(err error) { c.Send((&proto.GroupFrame_Page{Id: read.Id, Error: fault.Encode(err)}).Frame()) }
	if err := c.checkRead(read.Cursor); err != nil {
		refuse(err)
		return
	}
	if c.readers[read.Id] != nil {
		c.Fail(fault.Protocol.Errorf("two subscriptions have the id %d", read.Id))
		return
	}
	if len(c.readers) >= maxClientReaders {
		refuse(fault.Full.Errorf("this client has %d reads under way, which is the limit; end some, or use another client", maxClientReaders))
		return
	}
	if c.readers == nil {
		c.readers = map[uint64]*reader{}
	}
	release, err := c.Charge(proto.Size(read))
	if err != nil {
		refuse(err)
		return
	}
	ctx, stop := context.WithCancel(c.Context())
	r := &reader{
		client: c, id: read.Id, cursor: c.own(read.Cursor), filters: read.Cursor.Filters, onlyMessages: read.Cursor.OnlyMessages,
		spent: make(chan struct{}, group.ReadWindow), stop: stop,
	}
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

// give takes the client's credit for some pages. Credit for more than were sent is ignored.
func (r *reader) give(pages uint32) {
	for range pages {
		select {
		case <-r.spent:
		default:
			return
		}
	}
}

// serve sends pages until ctx ends or the reader is refused. It waits out any outage, and follows the group's moves.
func (r *reader) serve(ctx context.Context) error {
	for {
		err := r.serveStay(ctx)
		if fault.IsElsewhere(err) && bell.Sleep(ctx, elsewherePause) {
			continue
		}
		if err != nil {
			return err
		}
	}
}

// takeToken waits until the reader may be sent another page.
func (r *reader) takeToken(ctx context.Context) bool {
	r.hasToken = r.hasToken || acquire(ctx, r.spent)
	return r.hasToken
}

// serveStay sends the entries of one stay in the group, from where the log says that the reader may start.
// It returns nil once it has sent the reader's own departure. Only the log knows whether it has come back.
func (r *reader) serveStay(ctx context.Context) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	ref := group.RefOf(r.cursor)
	r.stay.Store(&stay{ref: ref, wing: r.client.groups.source(ref), end: end})
	r.reroute() // the table may have changed just now

	start, err := r.open(ctx)
	if err != nil {
		return err
	}
	fanout := &r.wing().fanout
	w := fanout.join(start)
	defer fanout.leave(w)
	if len(r.filters) > 0 {
		var leave func()
		r.bed, leave = fanout.lodge(w, r)
		defer leave()
	}
	r.wing().bulk.want()
	r.cursor.Incarnation = start.Incarnation
	// A read that starts in the future passes the entries before it too, since one may be its departure.
	r.cursor.Next = min(start.Next, start.Last+1)
	defer func() { r.cursor.Next = max(r.cursor.Next, start.Next) }()
	if !r.takeToken(ctx) {
		return context.Cause(ctx)
	}
	r.hasToken = false
	r.client.Send((&proto.GroupFrame_Page{Id: r.id, Start: start, Clock: r.wing().relay.clock.reading()}).Frame())
	r.sieve = stationside.Sieve{Due: start.Visible, OnlyMessages: r.onlyMessages}
	for {
		r.showCursor()
		if !r.takeToken(ctx) {
			return context.Cause(ctx)
		}
		blocks, err := r.next(ctx, w, start.First)
		if err != nil {
			return err
		}
		blocks, left := group.UntilDeparture(blocks, r.cursor.Reader)
		if err := r.send(ctx, blocks); err != nil {
			return err
		}
		r.cursor.Next = blocks[len(blocks)-1].Last + 1
		r.notePassed(ctx, blocks)
		if left {
			return nil
		}
	}
}

// open asks the hubs whether the reader may read, and from where.
func (r *reader) open(ctx context.Context) (*proto.GroupStart, error) {
	opening := r.client.account.opening
	if !acquire(ctx, opening) {
		return nil, context.Cause(ctx)
	}
	defer func() { <-opening }()
	r.client.groups.freshen(ctx, group.RefOf(r.cursor), r.wing())
	page, err := r.ask(ctx, &proto.GroupFrame{Body: &proto.GroupFrame_Open{Open: r.cursor}})
	if err != nil {
		return nil, err
	}
	if page.GetStart() == nil {
		return nil, fault.Protocol.Errorf("the hub did not say where the read starts")
	}
	return page.Start, r.wing().relay.clock.await(ctx)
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
	r.passedCount = 0
	r.passedCost = 0
	// Whatever would make the hubs refuse this also ends the read, or means that their rules have no shares.
	_, _ = r.ask(ctx, &proto.GroupFrame{Body: &proto.GroupFrame_Passed{Passed: r.cursor}})
}

// acquire puts a token in a channel, and reports whether there was room before ctx ended.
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
		return r.fetch(ctx, w)
	}
	if gap, err := r.sleep(ctx, w); gap != nil || err != nil {
		return gap, err
	}
	for {
		blocks, grown := r.wing().fanout.page(w, r.cursor.Next)
		if len(blocks) > 0 {
			return blocks, nil
		}
		if grown == nil {
			return r.fetch(ctx, w)
		}
		if !bell.Wait(ctx, grown) {
			return nil, context.Cause(ctx)
		}
	}
}

// sleep has a reader with filters wait for an entry that it may want, if it has had all the others.
// It returns a gap for those that it has slept through, if there are any.
func (r *reader) sleep(ctx context.Context, w *watch) ([]*proto.GroupBlock, error) {
	next := r.cursor.Next
	if r.bed == nil || next <= r.sieve.Due {
		return nil, nil
	}
	woken := r.wing().fanout.sleep(w, r.bed, next)
	if woken == nil {
		return nil, nil
	}
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case at := <-woken:
		if at <= next {
			return nil, nil
		}
		return []*proto.GroupBlock{{Kind: proto.GroupBlock_GAP, First: next, Last: at - 1, Unwanted: true}}, nil
	}
}

// fetch gets the blocks at the cursor from the hubs. There is at least one.
func (r *reader) fetch(ctx context.Context, w *watch) ([]*proto.GroupBlock, error) {
	fetches := r.wing().fetches
	if !acquire(ctx, fetches) {
		return nil, context.Cause(ctx)
	}
	defer func() { <-fetches }()
	page, err := r.ask(ctx, &proto.GroupFrame{Body: &proto.GroupFrame_Fetch{Fetch: r.cursor}})
	if err == nil && len(page.GetBlocks()) == 0 {
		if w.ended.Load() { // the group had left this log, and is back
			return nil, errRerouted
		}
		err = fault.Damaged.Errorf("the hubs do not have entry %d of %v; check their logs", r.cursor.Next, group.RefOf(r.cursor))
	}
	return page.GetBlocks(), err
}

// send sends what the reader is to see of some blocks.
func (r *reader) send(ctx context.Context, blocks []*proto.GroupBlock) error {
	// The hubs checked this when the read began. A right can be taken away since.
	if err := group.MayRead(r.client.identity(), group.RefOf(r.cursor)); err != nil {
		return err
	}
	r.client.sending.Lock()
	defer r.client.sending.Unlock()
	clock := r.wing().relay.clock.reading()
	page := &proto.GroupFrame_Page{Id: r.id}
	page.Blocks = r.sieve.Sift(blocks, r.client.wants(group.RefOf(r.cursor), r.filters), clock.Station+clock.Ahead)
	if len(page.Blocks) == 0 {
		return nil
	}
	if slices.ContainsFunc(page.Blocks, group.CanExpire) {
		page.Clock = clock
	}
	err := r.client.SendWait(ctx, page.Frame())
	r.hasToken = err != nil
	return err
}

// ask calls the log until it gives a definite answer.
func (r *reader) ask(ctx context.Context, f *proto.GroupFrame) (*proto.GroupFrame_Page, error) {
	var backoff bell.Backoff
	for {
		reply, err := r.wing().ask(ctx, &r.wing().bulk, f.Frame())
		mayPass := (errors.Is(err, fault.Unavailable) || errors.Is(err, fault.Full)) && !fault.IsElsewhere(err)
		if !mayPass || !backoff.Sleep(ctx) {
			return reply.GetGroup().GetPage(), err
		}
	}
}
