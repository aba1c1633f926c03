package replica

import (
	"context"
	"errors"
	"fmt"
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
