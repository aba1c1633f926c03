package slack

import (
	"errors"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestWidenReachesEveryThreadAndYieldsToTheOperator(t *testing.T) {
	const chosen = 70 * time.Microsecond
	for started, want := range map[time.Duration]time.Duration{usual: wide, chosen: chosen} {
		_, _, errno := syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(started), 0)
		if errors.Is(errno, syscall.ENOTSUP) {
			t.Skip("a build with cgo cannot reach all its threads")
		}
		onThreads(func() {}) // so that there are several already
		if err := widen(); err != nil {
			t.Fatal(err)
		}
		onThreads(func() {
			got, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
			if err != nil || time.Duration(got) != want {
				t.Errorf("started with %v, a thread has %v (%v), want %v", started, time.Duration(got), err, want)
			}
		})
	}
}

// onThreads calls visit on eight different threads.
func onThreads(visit func()) {
	const threads = 8
	var arrived, ended sync.WaitGroup
	arrived.Add(threads)
	for range threads {
		ended.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			arrived.Done()
			arrived.Wait()
			visit()
		})
	}
	ended.Wait()
}
