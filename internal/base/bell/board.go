package bell

import "sync"

// Board is a bell for each key that somebody listens to. The zero value is ready.
type Board[K comparable] struct {
	mu        sync.Mutex
	listeners map[K]map[chan struct{}]struct{}
}

// Listen returns a channel that gets a value after each Ring of key; rings that come together may share one.
func (b *Board[K]) Listen(key K) (rings <-chan struct{}, stop func()) {
	ch := make(chan struct{}, 1)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.listeners == nil {
		b.listeners = map[K]map[chan struct{}]struct{}{}
	}
	if b.listeners[key] == nil {
		b.listeners[key] = map[chan struct{}]struct{}{}
	}
	b.listeners[key][ch] = struct{}{}
	return ch, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if delete(b.listeners[key], ch); len(b.listeners[key]) == 0 {
			delete(b.listeners, key)
		}
	}
}

// Ring wakes those who listen to any of these keys.
func (b *Board[K]) Ring(keys ...K) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, key := range keys {
		wake(b.listeners[key])
	}
}

// RingAll wakes every listener.
func (b *Board[K]) RingAll() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, listeners := range b.listeners {
		wake(listeners)
	}
}

func wake(listeners map[chan struct{}]struct{}) {
	for ch := range listeners {
		select {
		case ch <- struct{}{}:
		default:
		}
	}
}
