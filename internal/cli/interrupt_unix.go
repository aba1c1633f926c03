//go:build unix

package cli

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// bornDeaf is set if SIGINT was ignored when this process started, as it is in a script's background job.
var bornDeaf = signal.Ignored(syscall.SIGINT)

// die ends the process by the signal. Where that cannot be, it returns the exit code that a shell would have shown.
func (e signalExit) die() int {
	code := 128 + int(e.signal)
	switch {
	case e.signal == syscall.SIGQUIT: // Go would answer with a dump of its stacks
		return code
	case e.signal == syscall.SIGINT && bornDeaf:
		return code
	case os.Getpid() == 1: // the kernel shields a container's first process
		return code
	}
	target := os.Getpid()
	if e.wholeJob {
		target = 0
	}
	signal.Reset(e.signal)
	if syscall.Kill(target, e.signal) == nil {
		time.Sleep(time.Second) // another thread may be the one that takes it
	}
	return code
}
