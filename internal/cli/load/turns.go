package load

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// Locker is one client's way to wait for a lock.
type Locker func(ctx context.Context, name string) (release func() error, err error)

// Turns has clients take turns on one lock, and stay inside for some time. It fails if two are ever inside at once.
func Turns(ctx context.Context, w Window, clients []Locker, name string, stay time.Duration) (Result, error) {
	var inside atomic.Bool
	return Repeat(ctx, w, len(clients), func(ctx context.Context, caller, _ int) (time.Duration, error) {
		start := time.Now()
		release, err := clients[caller](ctx, name)
		waited := time.Since(start)
		if err != nil {
			return waited, err
		}
		if inside.Swap(true) {
			return waited, fmt.Errorf("two clients held the lock %s at once", name)
		}
		time.Sleep(stay)
		inside.Store(false)
		return waited, release()
	})
}

// NewNames has a client take and release a lock that nobody has used, again and again.
func NewNames(ctx context.Context, w Window, client Locker, prefix string) (Result, error) {
	return Repeat(ctx, w, 1, Timed(func(ctx context.Context, _, n int) error {
		release, err := client(ctx, fmt.Sprint(prefix, "/", n))
		if err != nil {
			return err
		}
		return release()
	}))
}
