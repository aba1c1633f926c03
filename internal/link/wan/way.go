package wan

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/base/bell"
)

// Way is one direction between two machines. Its faults may overlap, and each has its own end. The zero value has none.
type Way struct {
	delay   atomic.Int64
	resumed bell.Bell

	mu           sync.Mutex
	stalls, cuts int
	passages     map[net.Conn]*passage // by caller
}

// passage is one connection's use of a way.
type passage struct {
	cancel func()
	silent bool
}

// Delay makes bytes take longer by d.
func (w *Way) Delay(d time.Duration) (end func()) {
	w.delay.Add(int64(d))
	return func() { w.delay.Add(-int64(d)) }
}

// Stall holds everything back, a close included, and then delivers it. That is what TCP makes of lost packets.
func (w *Way) Stall() (end func()) {
	w.change(func() { w.stalls++ })
	return func() {
		w.change(func() { w.stalls-- })
		w.resumed.Ring()
	}
}

// Cut closes the connections that take the way, in both directions, and refuses new ones.
func (w *Way) Cut() (end func()) {
	w.change(func() {
		w.cuts++
		for caller, p := range w.passages {
			p.cancel()
			_ = caller.Close()
		}
	})
	return func() { w.change(func() { w.cuts-- }) }
}

// Silence drops all that the present connections will ever send, a close included, as a NAT that has forgotten them does.
// New connections pass.
func (w *Way) Silence() {
	w.change(func() {
		for _, p := range w.passages {
			p.silent = true
		}
	})
}

func (w *Way) change(edit func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	edit()
}

// enter admits a connection, unless the way is cut. A later cut closes caller and calls cancel.
func (w *Way) enter(caller net.Conn, cancel func()) (leave func(), open bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cuts > 0 {
		return nil, false
	}
	if w.passages == nil {
		w.passages = map[net.Conn]*passage{}
	}
	w.passages[caller] = &passage{cancel: cancel}
	return func() { w.change(func() { delete(w.passages, caller) }) }, true
}

// await returns once the way is not stalled, or ctx has ended.
func (w *Way) await(ctx context.Context) {
	for {
		resumed := w.resumed.Next()
		if !w.stalled() {
			return
		}
		if !bell.Wait(ctx, resumed) {
			return
		}
	}
}

func (w *Way) stalled() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.stalls > 0
}

func (w *Way) silent(caller net.Conn) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.passages[caller].silent
}
