package replica

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/log/consensus"
)

func TestAChoreRepeatsSoonerWhileThereIsWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, times := time.Now(), []time.Duration(nil)
		chore := soonerAfterWork(time.Minute, func(context.Context) (bool, error) {
			if times = append(times, time.Since(start)); len(times) == 4 {
				return false, fault.Damaged
			}
			return len(times) == 2, nil
		})
		err := chore.run(t.Context(), 1, func() consensus.Status { return consensus.Status{Leader: 1} })
		if got := fmt.Sprint(times); got != "[1m0s 2m0s 2m1s 3m1s]" || !errors.Is(err, fault.Damaged) {
			t.Fatal(got, err)
		}
	})
}

func TestAChoreRunsOnlyInItsRounds(t *testing.T) {
	const self = 1
	statuses := []consensus.Status{
		{Leader: 0, Term: 1},
		{Leader: 2, Term: 2},
		{Leader: 2, Term: 2},
		{Leader: self, Term: 3},
		{Leader: self, Term: 3},
		{Leader: self, Term: 5},
	}
	for when, want := range map[When]string{
		WhileLeading: "[{true 3 true} {true 3 false} {true 5 true}]",
		WhileLed:     "[{false 2 true} {false 2 false} {true 3 true} {true 3 false} {true 5 true}]",
		Always:       "[{false 1 true} {false 2 true} {false 2 false} {true 3 true} {true 3 false} {true 5 true}]",
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 6500*time.Millisecond)
			defer cancel()
			start := time.Now()
			status := func() consensus.Status { return statuses[time.Since(start)/time.Second-1] }
			var rounds []Round
			chore := Chore{Every: time.Second, When: when, Do: func(_ context.Context, round Round) (time.Duration, error) {
				rounds = append(rounds, round)
				return time.Second, nil
			}}
			err := chore.run(ctx, self, status)
			if got := fmt.Sprint(rounds); got != want || err != nil {
				t.Errorf("chore %d had the rounds %s, and ended with %v", when, got, err)
			}
		})
	}
}

func TestWhatAChoreSubmittedIsGivenUpWhenTheLeaderChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var leader atomic.Uint64
		leader.Store(1)
		rounds := make(chan context.Context, 16)
		chore := Chore{Every: time.Second, Do: func(ctx context.Context, _ Round) (time.Duration, error) {
			rounds <- ctx
			return time.Second, nil
		}}
		go func() {
			_ = chore.run(t.Context(), 1, func() consensus.Status { return consensus.Status{Leader: leader.Load()} })
		}()
		first := <-rounds
		<-rounds
		if first.Err() != nil {
			t.Fatal("the context ended with its round")
		}
		leader.Store(2)
		time.Sleep(time.Second)
		synctest.Wait()
		if first.Err() == nil {
			t.Fatal("the context outlived the leadership")
		}
	})
}
