package hub

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/internal/base/fault"
)

func TestAChoreRepeatsSoonerWhileThereIsWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, times := time.Now(), []time.Duration(nil)
		err := repeat(t.Context(), blobSweepInterval, func(context.Context) (bool, error) {
			if times = append(times, time.Since(start)); len(times) == 4 {
				return false, fault.Damaged
			}
			return len(times) == 2, nil
		})
		if got := fmt.Sprint(times); got != "[1m0s 2m0s 2m1s 3m1s]" || !errors.Is(err, fault.Damaged) {
			t.Fatal(got, err)
		}
	})
}
