package replica

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/internal/base/fault"
)

func TestOneIdentitysListingsTakeAPartOfOneProcessor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const (
			page = 10 * time.Millisecond // by the test's own clock
			turn = (1 + restFactor) * page
		)
		var (
			all   turns
			lists sync.WaitGroup
		)
		ann := make(chan error, Patience/turn+10)
		bob := make(chan error, 1)
		for who, done := range map[string]chan error{"ann": ann, "bob": bob} {
			for range cap(done) {
				lists.Go(func() {
					done <- all.take(t.Context(), who, func() error { time.Sleep(page); return nil })
				})
			}
		}
		time.Sleep(page + 1)
		if len(bob) != 1 {
			t.Error("bob had to wait for ann")
		}
		time.Sleep(9 * turn)
		if len(ann) != 10 {
			t.Errorf("in the time of ten turns, ann had %d pages", len(ann))
		}

		lists.Wait()
		var last error
		for len(ann) > 0 {
			if err := <-ann; err != nil {
				last = err
			}
		}
		if !errors.Is(last, fault.Full) {
			t.Errorf("the listings that had no turn in time got %v", last)
		}
		time.Sleep(turn)
		all.mu.Lock()
		defer all.mu.Unlock()
		if len(all.queues) != 0 {
			t.Errorf("%d queues are left", len(all.queues))
		}
	})
}
