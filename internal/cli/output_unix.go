//go:build unix

package cli

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// roomIn returns how many bytes a file can take without waiting, at least. A pipe that is writable has room for PIPE_BUF.
func roomIn(file *os.File) int {
	poll := [1]unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLOUT}}
	if _, err := unix.Poll(poll[:], 0); err != nil || poll[0].Revents != unix.POLLOUT {
		return 0
	}
	if runtime.GOOS == "linux" {
		return 4096
	}
	return 512
}
