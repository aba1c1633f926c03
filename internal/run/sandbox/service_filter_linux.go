package sandbox

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// isFinishingFilter reports whether a process reads a pipe that the service has finished writing to.
// Like sort or gzip, it may be silent for long, and has yet to deliver the service's output.
func (s *streams) isFinishingFilter(pid int) bool {
	stdin := fmt.Sprintf("/proc/%d/fd/0", pid)
	if target, _ := os.Readlink(stdin); !strings.HasPrefix(target, "pipe:") {
		return false
	}
	if info, err := os.Stat(stdin); err != nil || os.SameFile(info, s.input) { // any helper may inherit the service's own input
		return false
	}
	pipe, err := unix.Open(stdin, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC|unix.O_NOCTTY, 0)
	if err != nil {
		return false
	}
	defer unix.Close(pipe)
	poll := []unix.PollFd{{Fd: int32(pipe)}}
	_, err = unix.Poll(poll, 0)
	return err != nil || poll[0].Revents&unix.POLLHUP != 0 // after an interrupted poll it is asked again
}
