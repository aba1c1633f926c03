// Command fence shows why a resource should check fences. Start "baton serve", and then:
//
//	go run ./examples/fence
//
// One writer stalls, as if in a long pause, and loses its hold. When it wakes, its write is refused.
package main

import (
	"context"
	"fmt"
	"log"
	"sync"

	"github.com/baton/baton"
)

// store stands for a database or a device. It checks the fence and writes in one step.
type store struct {
	mu      sync.Mutex
	highest uint64
	value   string
}

func (s *store) write(fence uint64, value string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if fence < s.highest {
		return fmt.Errorf("the fence %d is below %d", fence, s.highest)
	}
	s.highest, s.value = fence, value
	return nil
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	c, err := baton.Dial(ctx, baton.Config{})
	if err != nil {
		return err
	}
	defer c.Close()
	var lift store

	slow, err := c.Lock(ctx, "example/lift")
	if err != nil {
		return err
	}
	// The slow writer has checked its hold, and stalls just before its write. Here an admin ends
	// the hold; a pause longer than the TTL would do the same.
	if err := c.Force(ctx, "example/lift", slow.Fence(), "an example of fencing"); err != nil {
		return err
	}

	next, err := c.Lock(ctx, "example/lift")
	if err != nil {
		return err
	}
	if err := lift.write(next.Fence(), "go to floor 2"); err != nil {
		return err
	}
	fmt.Println("the late write is refused:", lift.write(slow.Fence(), "go to floor 9"))
	fmt.Println("the lift will", lift.value)
	return next.Release()
}
