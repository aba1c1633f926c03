//go:build unix

package wrapper

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/internal/fault"
)

// guard is a second process that kills the command's group if the wrapper dies, or is paused past the deadline.
// It reads lines of "GROUP DEADLINE".
type guard struct {
	cmd  *exec.Cmd
	pipe io.WriteCloser
}

func startGuard() (*guard, error) {
	self, err := os.Executable()
	g := &guard{cmd: exec.Command(self, GuardCommand)}
	g.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of what is sent to the wrapper's job
	if err == nil {
		g.pipe, err = g.cmd.StdinPipe()
	}
	if err == nil {
		err = g.cmd.Start()
	}
	if err != nil {
		return nil, fault.CannotRun.Errorf("cannot start the process that guards the command: %w", err)
	}
	return g, nil
}

// watch ignores a guard that someone has killed: the wrapper itself keeps the same deadline.
func (g *guard) watch(group int, deadline time.Duration) {
	_, _ = fmt.Fprintln(g.pipe, group, int64(deadline))
}

// dismiss ends the guard before it can see its input close.
func (g *guard) dismiss() {
	_ = g.cmd.Process.Kill()
	_ = g.cmd.Wait() // it reports the kill
}

// Guard is the main function of the guard's process.
func Guard(orders io.Reader) {
	signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM) // it ends with its input
	type order struct {
		group    int
		deadline time.Duration
	}
	lines := make(chan order)
	go func() { // ends with the process
		defer close(lines)
		for input := bufio.NewReader(orders); ; {
			var o order
			if _, err := fmt.Fscanln(input, &o.group, &o.deadline); err != nil || o.group <= 1 {
				return
			}
			lines <- o
		}
	}()
	o, live := <-lines
	for live && clock() < o.deadline {
		select {
		case next, open := <-lines:
			if live = open; open {
				o = next
			}
		case <-time.After(min(o.deadline-clock(), 10*lookEvery)): // timers stop while the machine sleeps
		}
	}
	if o.group != 0 {
		_ = syscall.Kill(-o.group, syscall.SIGKILL) // it may have ended
	}
}

// clock reads a clock that all processes share, and that runs on while the machine sleeps.
func clock() time.Duration {
	var now unix.Timespec
	if err := unix.ClockGettime(sharedClock, &now); err != nil {
		panic(err) // it fails only for a clock that does not exist
	}
	return time.Duration(now.Nano())
}
