// Package load puts measured work on a system, and checks its answers. It drives Baton and its peers alike.
// It reaches a system only through the functions and clients that it is given, and starts no server.
package load

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/internal/base/bell"
)

// Window says for how long work runs before it is counted, and for how long it is then counted.
// Each part lasts until at least one piece of work has ended.
type Window struct{ Warm, Count time.Duration }

// Result is what ended within a window.
type Result struct {
	Done    int64
	Elapsed time.Duration
	// Waits are sorted. Those that the end of the window cut short are among them, so that starving shows.
	Waits []time.Duration
}

// Rate returns how many ended each second.
func (r Result) Rate() float64 { return float64(r.Done) / r.Elapsed.Seconds() }

// Wait returns the wait that a share of them, from 0 to 1, did not pass. It is 0 if none was timed.
func (r Result) Wait(share float64) time.Duration {
	if len(r.Waits) == 0 {
		return 0
	}
	rank := int(math.Ceil(share * float64(len(r.Waits)))) // counted from 1
	return r.Waits[max(0, rank-1)]
}

var errOver = errors.New("the window is over")

// meter counts what some tasks do within a window.
type meter struct {
	counting atomic.Bool
	done     atomic.Int64
}

// measure runs tasks until the window is over, or one fails. What they return after the end is no failure.
func (m *meter) measure(ctx context.Context, w Window, tasks ...func(context.Context) error) (Result, error) {
	var r Result
	all, running := errgroup.WithContext(ctx)
	for _, task := range tasks {
		all.Go(func() error { return task(running) })
	}
	all.Go(func() error {
		if w.Warm > 0 {
			m.await(running, w.Warm)
		}
		m.counting.Store(true)
		start := time.Now()
		before := m.done.Load()
		if !m.await(running, w.Count) {
			return context.Cause(running)
		}
		r.Done = m.done.Load() - before
		r.Elapsed = time.Since(start)
		return errOver // as the group's first error, it stops the tasks
	})
	if err := all.Wait(); !errors.Is(err, errOver) {
		return Result{}, err
	}
	return r, nil
}

// await lets some time pass, and more if nothing has ended in it. It reports whether ctx is still live.
func (m *meter) await(ctx context.Context, d time.Duration) bool {
	before := m.done.Load()
	for bell.Sleep(ctx, d) {
		if m.done.Load() > before {
			return true
		}
		d = time.Millisecond
	}
	return false
}

// Step is one piece of work, the nth of its caller. It returns how long it waited, even if it failed.
type Step func(ctx context.Context, caller, n int) (time.Duration, error)

// Timed returns a step that waits for as long as work takes.
func Timed(work func(ctx context.Context, caller, n int) error) Step {
	return func(ctx context.Context, caller, n int) (time.Duration, error) {
		start := time.Now()
		err := work(ctx, caller, n)
		return time.Since(start), err
	}
}

// Repeat has each of some callers take one step after another.
func Repeat(ctx context.Context, w Window, callers int, step Step) (Result, error) {
	var (
		m     meter
		waits = make([][]time.Duration, callers)
		tasks []func(context.Context) error
	)
	for caller := range callers {
		tasks = append(tasks, func(ctx context.Context) error {
			for n := 0; ctx.Err() == nil; n++ {
				wait, err := step(ctx, caller, n)
				if m.counting.Load() {
					waits[caller] = append(waits[caller], wait)
				}
				if err != nil {
					return err
				}
				m.done.Add(1)
			}
			return context.Cause(ctx)
		})
	}
	r, err := m.measure(ctx, w, tasks...)
	r.Waits = slices.Concat(waits...)
	slices.Sort(r.Waits)
	return r, err
}
