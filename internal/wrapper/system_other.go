//go:build unix && !linux

package wrapper

import (
	"syscall"

	"golang.org/x/sys/unix"
)

const sharedClock = unix.CLOCK_MONOTONIC

// dieWithParent has no equivalent here, so the guard works alone.
func dieWithParent(*syscall.SysProcAttr) {}
