// Package bell wakes goroutines that wait for something to change.
package bell

import (
	"context"
	"sync"
	"time"
)

// Bell wakes all of its listeners at once. The zero value is ready.
type Bell struct {
	mu   sync.Mutex
	next chan struct{}
}

// Next returns a channel that the next Ring closes. Take it before looking at the state, or a change can be missed.
func (b *Bell) Next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.next == nil {
		b.next = make(chan struct{})
	}
	return b.next
}

// Ring wakes every listener.
func (b *Bell) Ring() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.next != nil {
		close(b.next)
		b.next = nil
	}
}

// Wait reports whether a bell rang before ctx ended.
func Wait(ctx context.Context, ring <-chan struct{}) bool {
	select {
	case <-ring:
		return true
	case <-ctx.Done():
		return false
	}
}

// Sleep reports whether d passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
