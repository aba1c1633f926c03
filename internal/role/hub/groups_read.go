package hub

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/hubside"
)

// open says where a read begins, in a state that has everything acknowledged before it.
func (x *groups) open(ctx context.Context, c *proto.GroupCursor) (*proto.Frame, error) {
	page := new(proto.GroupFrame_Page)
	read := func(r kv.Reader) (err error) {
		page.Start, err = hubside.Open(r, c)
		return err
	}
	err := x.hub.read(ctx, read)
	if hubside.Unprovided(c, err) {
		if _, err = x.propose(ctx, &proto.GroupCommand{Body: &proto.GroupCommand_Provide{Provide: c}}); err == nil {
			err = x.hub.read(ctx, read)
		}
	}
	if err == nil && group.RefOf(c).IsInbox() {
		// A reader has no use for what lies before its start. If that stayed unread, it could keep senders out for good.
		start := proto.Clone(c)
		start.Next = min(page.Start.Next, page.Start.Last+1)
		err = x.notePassed(ctx, start)
	}
	return page.Frame(), err
}

// notePassed frees the senders' shares of an inbox, as far as its reader's cursor.
func (x *groups) notePassed(ctx context.Context, c *proto.GroupCursor) error {
	worth := false
	err := x.hub.db.State().View(func(r kv.Reader) error {
		worth = hubside.WorthNoting(r, c)
		return nil
	})
	if worth {
		_, err = x.propose(ctx, &proto.GroupCommand{Body: &proto.GroupCommand_Passed{Passed: c}})
	}
	return err
}

// fetch returns a page of history. Entries never change, so it needs a majority only if this hub is behind.
func (x *groups) fetch(ctx context.Context, c *proto.GroupCursor) (*proto.Frame, error) {
	page := new(proto.GroupFrame_Page)
	read := func(r kv.Reader) (err error) {
		page.Blocks, err = hubside.Fetch(r, c)
		return err
	}
	err := x.hub.db.State().View(read)
	if err != nil || len(page.Blocks) == 0 {
		err = x.hub.read(ctx, read)
	}
	return page.Frame(), err
}

// watches are the groups whose new entries go to one station.
type watches struct {
	mu    sync.Mutex
	next  map[uint64]uint64 // by incarnation, the first entry not yet sent
	due   map[uint64]bool   // the incarnations in queue
	queue []uint64          // those that may have something to send, which take turns by the page
	bell  bell.Bell
}

func (w *watches) start(incarnation, next uint64) {
	w.mu.Lock()
	w.next[incarnation] = next
	w.mu.Unlock()
	w.wake(incarnation)
}

func (w *watches) stop(incarnation uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.next, incarnation)
}

func (w *watches) all() []uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.next))
}

func (w *watches) wake(incarnations ...uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, incarnation := range incarnations {
		if _, watched := w.next[incarnation]; watched && !w.due[incarnation] {
			w.due[incarnation] = true
			w.queue = append(w.queue, incarnation)
			w.bell.Ring()
		}
	}
}

func (w *watches) take() (incarnation, next uint64, ok bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.queue) > 0 && !ok {
		incarnation, w.queue = w.queue[0], w.queue[1:]
		delete(w.due, incarnation)
		next, ok = w.next[incarnation]
	}
	return incarnation, next, ok
}

// advance moves a watch on, unless the station has stopped or replaced it meanwhile.
func (w *watches) advance(incarnation, from, to uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if next, watched := w.next[incarnation]; watched && next == from {
		w.next[incarnation] = to
	}
}

// feedWatches sends new blocks as fast as the link takes them. A slow link only leaves them in the store for longer.
func (l *groupLink) feedWatches(ctx context.Context) error {
	for {
		woken := l.watches.bell.Next()
		incarnation, next, ok := l.watches.take()
		if !ok {
			if !bell.Wait(ctx, woken) {
				return context.Cause(ctx)
			}
			continue
		}
		page := &proto.GroupFrame_Page{Id: incarnation}
		err := l.groups.hub.db.State().View(func(r kv.Reader) error {
			blocks, full, ended := hubside.Page(r, incarnation, next)
			if page.Blocks, page.Error = blocks, fault.Encode(ended); full {
				l.watches.wake(incarnation)
			}
			return nil
		})
		if n := len(page.Blocks); err == nil && n > 0 {
			// Before the page leaves, or a new watch from the same entry could be taken for the old one.
			l.watches.advance(incarnation, next, page.Blocks[n-1].Last+1)
		}
		if err == nil && (len(page.Blocks) > 0 || page.Error != nil) {
			err = l.SendWait(ctx, page.Frame())
		}
		if err != nil {
			return err
		}
	}
}

// shedWhenCutOff sends watching stations to other hubs while this one has no majority.
// To a reader, a hub that is cut off would look like a group that has gone quiet.
func (x *groups) shedWhenCutOff(ctx context.Context) error {
	for bell.Sleep(ctx, 2*time.Second) {
		var watching []*groupLink
		x.eachLink(func(l *groupLink) {
			if len(l.watches.all()) > 0 {
				watching = append(watching, l)
			}
		})
		if len(watching) == 0 {
			continue
		}
		if err := x.hub.read(ctx, func(kv.Reader) error { return nil }); err != nil {
			for _, l := range watching {
				l.Fail(err)
			}
		}
	}
	return nil
}
