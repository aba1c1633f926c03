package groups

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group/hubside"
)

// watches are the groups whose new entries go to one station. Those that may have something to send wait in a queue,
// and send one page at each turn, so a busy group cannot keep the others waiting.
type watches struct {
	mu     sync.Mutex
	next   map[uint64]uint64 // by incarnation, the first entry not yet sent
	queue  []uint64          // of incarnations
	queued map[uint64]bool   // the incarnations in queue
	bell   bell.Bell         // rings when queue grows
}

func newWatches() *watches {
	return &watches{next: map[uint64]uint64{}, queued: map[uint64]bool{}}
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

// wake queues those of the incarnations that are watched.
func (w *watches) wake(incarnations ...uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, incarnation := range incarnations {
		_, watched := w.next[incarnation]
		if watched && !w.queued[incarnation] {
			w.queued[incarnation] = true
			w.queue = append(w.queue, incarnation)
			w.bell.Ring()
		}
	}
}

// take returns the watch whose turn it is, passing over any that were stopped while they waited.
func (w *watches) take() (incarnation, next uint64, ok bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.queue) > 0 && !ok {
		incarnation = w.queue[0]
		w.queue = w.queue[1:]
		delete(w.queued, incarnation)
		next, ok = w.next[incarnation]
	}
	return incarnation, next, ok
}

// advance moves a watch on, unless the station has stopped or replaced it meanwhile.
func (w *watches) advance(incarnation, from, to uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	next, watched := w.next[incarnation]
	if watched && next == from {
		w.next[incarnation] = to
	}
}

// feedWatches sends new blocks as fast as the link takes them. A slow link only leaves them in the store for longer.
func (l *link) feedWatches(ctx context.Context) error {
	for {
		woken := l.watches.bell.Next()
		incarnation, next, ok := l.watches.take()
		if !ok {
			if !bell.Wait(ctx, woken) {
				return context.Cause(ctx)
			}
			continue
		}
		if err := l.sendPage(ctx, incarnation, next); err != nil {
			return err
		}
	}
}

// sendPage sends the page that begins at entry next, or word that the group has ended. If there is neither, it does nothing.
func (l *link) sendPage(ctx context.Context, incarnation, next uint64) error {
	var (
		blocks []*proto.GroupBlock
		full   bool
		ended  error
	)
	err := l.service.replica.View(func(r kv.Reader) error {
		blocks, full, ended = hubside.Page(r, incarnation, next)
		return nil
	})
	if err != nil {
		return err
	}
	if full { // there may be more
		l.watches.wake(incarnation)
	}
	if len(blocks) == 0 && ended == nil {
		return nil
	}
	if len(blocks) > 0 {
		// This comes before the page leaves, or a new watch from the same entry could be taken for the old one.
		last := blocks[len(blocks)-1].Last
		l.watches.advance(incarnation, next, last+1)
	}
	page := &proto.GroupFrame_Page{Id: incarnation, Blocks: blocks, Error: fault.Encode(ended)}
	return l.SendWait(ctx, page.Frame())
}
