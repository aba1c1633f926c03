package slack

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	usual = 50 * time.Microsecond // Linux's own
	wide  = 2 * time.Millisecond
)

// widen sets the slack of every thread, unless the process was started with one of its own. It fails in a build with cgo.
func widen() error {
	present, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
	if err != nil || time.Duration(present) != usual {
		return err
	}
	if _, _, errno := syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(wide), 0); errno != 0 {
		return errno
	}
	return nil
}
