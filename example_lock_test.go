package baton_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/baton/baton"
)

// Two turns on a lock. An empty Config finds the station and the credentials as the command line does.
func ExampleClient_Lock() {
	ctx := context.Background()
	client, err := baton.Dial(ctx, baton.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	first, err := client.Lock(ctx, "lift/east")
	if err != nil {
		log.Fatal(err)
	}
	// Work under first.Context(), which ends if the hold is lost, and show first.Fence() to the lift.

	_, err = client.TryLock(ctx, "lift/east")
	fmt.Println("busy while it is held:", errors.Is(err, baton.ErrBusy))

	// An error here means that the hold had been lost, so the work may have overlapped another's.
	if err := first.Release(); err != nil {
		log.Fatal(err)
	}

	// Closing the client releases whatever it still holds.
	second, err := client.Lock(ctx, "lift/east")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("the next fence is higher:", second.Fence() > first.Fence())
	// Output:
	// busy while it is held: true
	// the next fence is higher: true
}

// A counted lock lets several callers in at once.
func ExampleLimit() {
	ctx := context.Background()
	client, err := baton.Dial(ctx, baton.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	for robot := 1; robot <= 3; robot++ {
		_, err := client.TryLock(ctx, "chargers", baton.Limit(2)) // held until the client closes
		if errors.Is(err, baton.ErrBusy) {
			fmt.Println("robot", robot, "must wait")
			continue
		}
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("robot", robot, "is charging")
	}
	// Output:
	// robot 1 is charging
	// robot 2 is charging
	// robot 3 must wait
}

// A kept hold belongs to a named owner, and outlasts the client that took it.
func ExampleClient_LockKept() {
	ctx := context.Background()
	before, err := baton.Dial(ctx, baton.Config{})
	if err != nil {
		log.Fatal(err)
	}
	fence, err := before.LockKept(ctx, "web-3", []string{"upgrade"})
	if err != nil {
		log.Fatal(err)
	}
	before.Close() // the machine reboots

	after, err := baton.Dial(ctx, baton.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer after.Close()
	again, err := after.LockKept(ctx, "web-3", []string{"upgrade"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("still the same hold:", again == fence)

	if err := after.Unlock(ctx, "web-3", "upgrade"); err != nil {
		log.Fatal(err)
	}
	// Output:
	// still the same hold: true
}

// One client leads until it resigns, and anyone may ask who does.
func ExampleElection() {
	ctx := context.Background()
	client, err := baton.Dial(ctx, baton.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	election := client.Election("scheduler")
	for _, candidate := range []string{"east", "west"} {
		term, err := election.Campaign(ctx, candidate)
		if err != nil {
			log.Fatal(err)
		}
		leader, err := election.Leader(ctx)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("the leader is", leader.Value)

		// Lead for as long as term.Context() is live.
		if err := term.Resign(); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// the leader is east
	// the leader is west
}
