//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/test/faults/history"
)

// The longest that holds last.
const brief, long = 80 * time.Millisecond, 3 * time.Second

// locker is a client's work on the locks under one prefix, which is empty for those at the hubs.
type locker struct {
	*client
	prefix string
}

func (c locker) named(locks ...string) (names []string) {
	for _, lock := range locks {
		names = append(names, c.prefix+lock)
	}
	return names
}

// door is a lent lock that guards the store.
func (c locker) door(ctx context.Context) error {
	return c.turn(ctx, c.named("door"), history.Mode{}, brief, func(hold *baton.Hold, linger func()) error {
		return c.increment(c.prefix+"door", hold.Fence(), linger, func() bool { return hold.Remaining() > 0 })
	})
}

// lift is taken in sets with every other kind of exclusive hold, and alone after each. The checks of progress wait for
// a set, so whether one is asked for is not left to chance.
func (c locker) lift(ctx context.Context) error {
	others := []string{"door", "book"}
	if c.prefix != history.Settled { // there, a hold that is kept from afar would stop the lift for as long as a cut lasts
		others = append(others, "lane")
	}
	if err := c.turn(ctx, c.named("lift", pick(others)), history.Mode{}, brief, nil); err != nil {
		return err
	}
	return c.turn(ctx, c.named("lift"), history.Mode{}, brief, nil)
}

// hall is held nearly all the time, so that most faults find a holder and a waiter.
func (c locker) hall(ctx context.Context) error {
	return c.turn(ctx, c.named(pick([]string{"hall1", "hall2"})), history.Mode{}, long, nil)
}

func (c locker) book(ctx context.Context) error {
	return c.turn(ctx, c.named("book"), history.Mode{Shared: !oneIn(4)}, long/6, nil)
}

func (c locker) pool(ctx context.Context) error {
	return c.turn(ctx, c.named("pool"), history.Mode{Limit: 2}, long/3, nil)
}

// turn waits for some locks, or tries them, or gives up early, and holds them for a while.
func (c *client) turn(ctx context.Context, names []string, mode history.Mode, most time.Duration, work func(hold *baton.Hold, linger func()) error) error {
	var (
		options []baton.LockOption
		allowed = []error{context.DeadlineExceeded}
		// A wait that has no end shows a lost grant as a lack of progress, where asking again would hide it.
		waiting, cancel = context.WithCancel(ctx)
	)
	defer cancel()
	switch rand.N(10) {
	case 0:
		options, allowed = append(options, baton.NoWait()), append(allowed, baton.ErrBusy)
	case 1:
		options = append(options, baton.Priority(1))
	case 2, 3:
		waiting, cancel = context.WithTimeout(waiting, rand.N(time.Second))
		defer cancel()
	}
	if mode.Shared {
		options = append(options, baton.Shared())
	}
	if mode.Limit > 0 {
		options = append(options, baton.Limit(mode.Limit))
	}
	held := history.Event{Kind: history.Held, ID: c.newID(), Names: names, Mode: mode, Asked: history.Now()}
	hold, err := c.LockAll(waiting, names, options...)
	if err != nil {
		return excuse(err, allowed...)
	}
	held.Fence = hold.Fence()
	note := func() bool {
		held.At = history.Now() // before the look, so that a pause here understates the hold
		left := hold.Remaining()
		if held.Until = held.At + left*100/102; left > 0 { // this client's clock may run 2% fast
			c.Add(held)
		}
		return left > 0
	}
	linger := func() {
		end := history.Now() + rand.N(most)
		for note() && history.Now() < end && bell.Sleep(ctx, min(end-history.Now(), 200*time.Millisecond)) {
		}
	}
	if work == nil {
		linger()
	} else if note() {
		err = work(hold, linger)
	}
	c.Add(history.Event{Kind: history.Releasing, ID: held.ID})
	released := hold.Release()
	if errors.Is(released, baton.ErrLost) {
		c.Add(history.Event{Kind: history.Lost, ID: held.ID})
	}
	return errors.Join(err, excuse(released, baton.ErrLost))
}

// keep takes a kept hold. An earlier life may have left one, or a request, which this one resumes or unlocks.
func (c locker) keep(lock string) func(context.Context) error {
	const owner = "robot"
	names := c.named(lock)
	unlock := func(ctx context.Context) error {
		for {
			if err := c.Unlock(ctx, owner, names...); !errors.Is(err, baton.ErrUnavailable) || !bell.Sleep(ctx, 100*time.Millisecond) {
				return err
			}
		}
	}
	return func(ctx context.Context) error {
		if oneIn(8) {
			return unlock(ctx)
		}
		held := history.Event{Kind: history.Held, ID: c.newID(), Names: names, Mode: history.Mode{Kept: true}, Asked: history.Now()}
		var err error
		if held.Fence, err = c.LockKept(ctx, owner, names); err != nil {
			return err
		}
		c.Add(held)
		if bell.Sleep(ctx, rand.N(brief)); oneIn(4) {
			again, err := c.LockKept(ctx, owner, names)
			if err != nil {
				return err
			}
			if again != held.Fence {
				return fmt.Errorf("asking again gave the fence %d, not %d", again, held.Fence)
			}
		}
		c.Add(history.Event{Kind: history.Releasing, ID: held.ID})
		return unlock(ctx)
	}
}
