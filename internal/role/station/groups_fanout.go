package station

import (
	"sync"
	"sync/atomic"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/group/stationside"
)

// recentBytes bounds the history that a station keeps in memory, for all groups together.
const recentBytes = 32 << 20

// fanout gets each group's new blocks from a hub once, for all of its readers here. It never waits for one of them.
type fanout struct {
	mu      sync.Mutex
	hub     *wire.Conn
	watches map[uint64]*watch // by incarnation
	recent  stationside.Recent
}

// watch is a group that has readers here.
type watch struct {
	incarnation uint64
	readers     int
	tail        stationside.Tail
	ended       atomic.Bool // the log has said that it no longer has the group
	grown       bell.Bell
	dormitory   stationside.Dormitory
}

// join returns the watch for a read. Call leave when the read has ended.
func (f *fanout) join(start *proto.GroupStart) *watch {
	f.mu.Lock()
	defer f.mu.Unlock()
	w := f.watches[start.Incarnation]
	if w == nil || w.ended.Load() { // a group that has left this log can come back
		w = &watch{incarnation: start.Incarnation, tail: stationside.Tail{Next: start.Last + 1}}
		f.watches[w.incarnation] = w
		f.request(w)
	}
	w.readers++
	return w
}

func (f *fanout) leave(w *watch) {
	f.mu.Lock()
	defer f.mu.Unlock()
	w.readers--
	if w.readers > 0 {
		return
	}
	w.tail.Release()
	if f.watches[w.incarnation] == w {
		delete(f.watches, w.incarnation)
		f.hub.Send((&proto.GroupFrame{Body: &proto.GroupFrame_Unwatch{Unwatch: w.incarnation}}).Frame())
	}
}

func (f *fanout) inUse() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.watches) > 0
}

// request asks the hub for a group's new blocks. The mutex is held.
// There is always a link, if only one that has ended, since a read starts with a hub's answer.
func (f *fanout) request(w *watch) {
	ask := &proto.GroupFrame_Watch{Incarnation: w.incarnation, Next: w.tail.Next}
	f.hub.Send((&proto.GroupFrame{Body: &proto.GroupFrame_Watch_{Watch: ask}}).Frame())
}

// link resumes every watch at a new hub.
func (f *fanout) link(hub *wire.Conn) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hub = hub
	for _, w := range f.watches {
		f.request(w)
	}
}

// add takes new blocks from the hub, and wakes their group's readers.
func (f *fanout) add(page *proto.GroupFrame_Page) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if w := f.watches[page.Id]; w != nil {
		for _, b := range page.Blocks {
			next := w.tail.Next
			f.recent.Add(&w.tail, b)
			if w.tail.Next != next {
				w.dormitory.Pass(b, next)
			}
		}
		if page.Error != nil {
			w.ended.Store(true)
			w.dormitory.WakeAll(w.tail.Next)
		}
		w.grown.Ring()
	}
}

// page returns the blocks in memory from entry next, or a channel on which to wait for them.
// It returns neither if only the hubs can say what comes next.
func (f *fanout) page(w *watch, next uint64) ([]*proto.GroupBlock, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if next >= w.tail.Next && !w.ended.Load() {
		return nil, w.grown.Next()
	}
	return w.tail.Page(next), nil
}

// lodge gives a reader with filters a bed at a watch, until leave is called.
func (f *fanout) lodge(w *watch, r *reader) (bed *stationside.Bed, leave func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	bed = w.dormitory.Add(r.cursor.Reader, r.filters, r.onlyMessages)
	return bed, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		w.dormitory.Remove(bed)
	}
}

// sleep returns a channel that gives the first entry from next onwards which a reader may want, once there is one.
// It returns nil if the watch has gone past next already, or has ended.
func (f *fanout) sleep(w *watch, bed *stationside.Bed, next uint64) <-chan uint64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	if next < w.tail.Next || w.ended.Load() {
		return nil
	}
	return bed.Sleep()
}
