//go:build unix

package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// leastRoom is what POSIX promises that a writable pipe can take.
const leastRoom = 512

// hasRoom reports whether a write of this size would not have to wait.
func hasRoom(file *os.File, size int) bool {
	if size > leastRoom {
		return false
	}
	poll := [1]unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLOUT}}
	_, err := unix.Poll(poll[:], 0)
	return err == nil && poll[0].Revents == unix.POLLOUT
}
