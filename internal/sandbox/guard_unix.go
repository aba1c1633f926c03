//go:build unix

package sandbox

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/wrapper"
)

// guard is a process that kills a group if the worker dies, or is paused past a deadline. See wrapper.Guard.
type guard struct {
	cmd      *exec.Cmd
	orders   io.Writer
	hold     wrapper.Hold
	group    int
	deadline time.Duration
	// leader, if set, is dead and not yet reaped. It keeps the group in being, and the guard is outside that.
	leader *exec.Cmd
}

// startGuard guards a group until its hold, if it has one, runs out. Given 0, the guard leads a new group,
// so that a process which joins that is never unguarded.
func startGuard(command []string, group int, hold wrapper.Hold) (_ *guard, err error) {
	g := &guard{cmd: ownCommand(command), hold: hold}
	g.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if g.orders, err = g.cmd.StdinPipe(); err == nil {
		err = g.cmd.Start()
	}
	if err != nil {
		return nil, fault.CannotRun.Errorf("the worker cannot start the process that guards a step: %w", err)
	}
	if g.group = cmp.Or(group, g.cmd.Process.Pid); !g.renew() {
		g.dismiss()
		return nil, lapsed(hold)
	}
	return g, nil
}

// startLastingGuard guards a new group that can be killed and joined again and again.
func startLastingGuard(command []string) (*guard, error) {
	leader, err := startGuard(command, 0, nil)
	if err != nil {
		return nil, err
	}
	leader.killGroup()
	g, err := startGuard(command, leader.group, nil)
	if err != nil {
		leader.dismiss()
		return nil, err
	}
	g.leader = leader.cmd
	return g, nil
}

func (g *guard) lasting() bool { return g.leader != nil }

// tell gives the guard its group and its deadline, and reports whether it is there to take them.
func (g *guard) tell() bool {
	_, err := fmt.Fprintln(g.orders, g.group, int64(g.deadline))
	return err == nil
}

// renew moves the deadline on as far as the hold allows. It reports false once the group must be dead.
func (g *guard) renew() bool {
	now, deadline := sharedClock(), time.Duration(math.MaxInt64) // the clock first, so that a pause here shortens the deadline
	if g.hold != nil {
		deadline = now + g.hold.Remaining() - killMargin
	}
	if deadline <= now || (g.deadline != 0 && g.deadline <= now) {
		return false
	}
	if deadline-g.deadline > lookEvery {
		g.deadline = deadline
		g.tell() // if the guard has been killed, the worker keeps the same deadline
	}
	return true
}

// killGroup is safe until dismiss, since the group's number cannot be reused before its leader is reaped.
func (g *guard) killGroup() { _ = syscall.Kill(-g.group, syscall.SIGKILL) } // it may have ended

// dismiss ends the guard, if there is one, before it can see its input close.
func (g *guard) dismiss() {
	if g != nil {
		_, _ = g.cmd.Process.Kill(), g.cmd.Wait() // they can only report that it is dead
	}
	if g != nil && g.leader != nil {
		_ = g.leader.Wait()
	}
}

// sharedClock reads the clock that the guard goes by.
func sharedClock() time.Duration {
	var now unix.Timespec
	if err := unix.ClockGettime(guardClock, &now); err != nil {
		panic(err) // every system has that clock
	}
	return time.Duration(now.Nano())
}

// signalOf returns the signal that ended a process, or 0.
func signalOf(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return int(status.Signal())
	}
	return 0
}
