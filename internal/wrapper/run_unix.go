//go:build unix

package wrapper

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

// lingerGrace is how long a group may take to stop when there is no trust left to measure by.
const lingerGrace = time.Second

type platform struct{ guard *guard }

func (c *Command) prepare() (err error) {
	c.guard, err = startGuard()
	return err
}

// Close frees what Prepare took.
func (c *Command) Close() { c.guard.dismiss() }

// run is one run of a command, whose process leads a group.
type run struct {
	*Command
	hold     Hold
	terminal *terminal
	group    int
	changes  chan syscall.WaitStatus

	deadline    time.Duration // by the guard's clock: when the group must be dead
	doubted     bool          // the group has been told to stop, and the deadline no longer moves
	interrupted bool          // a signal that asks for an end was passed on
}

// Run runs the command with this process's standard files, and returns its exit code.
// If the hold comes into doubt it stops the command's process group, and returns fault.Lost.
// The context matters only until the command starts: after that, signals are passed on.
func (c *Command) Run(ctx context.Context, hold Hold, env []string) (int, error) {
	signals := make(chan os.Signal, 16)
	for _, s := range []os.Signal{
		syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2,
		syscall.SIGALRM, syscall.SIGWINCH, syscall.SIGTSTP, syscall.SIGCONT,
	} {
		if !signal.Ignored(s) { // as under nohup; the command inherits that
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	r := &run{Command: c, hold: hold, terminal: openTerminal(), changes: make(chan syscall.WaitStatus)}
	defer r.terminal.close()
	if r.deadline = clock() + hold.Remaining() - c.killAt; clock() >= r.deadline {
		return 0, stopped(hold)
	}
	if err := r.start(env); err != nil {
		return 0, cannotRun(c.cmd.Args[0], err)
	}
	status := r.supervise(signals)
	if r.doubted || r.interrupted {
		r.finishGroup()
	}
	hadTerminal := r.terminal.takeBack(r.group)
	switch {
	case r.doubted:
		return 0, stopped(hold)
	case !status.Signaled():
		return status.ExitStatus(), nil
	case hadTerminal && status.Signal() == syscall.SIGINT && !r.interrupted:
		_ = syscall.Kill(0, syscall.SIGINT) // a script that runs this wrapper would have had that Ctrl-C too
	}
	return 128 + int(status.Signal()), nil
}

func (r *run) start(env []string) error {
	r.cmd.Stdin, r.cmd.Stdout, r.cmd.Stderr, r.cmd.Env = os.Stdin, os.Stdout, os.Stderr, env
	r.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	r.terminal.offer(r.cmd.SysProcAttr)
	dieWithParent(r.cmd.SysProcAttr) // covers the moment before the guard knows the group
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // "parent" means this thread
		defer runtime.UnlockOSThread()
		err := r.cmd.Start()
		if started <- err; err == nil {
			r.reap()
		}
	}()
	if err := <-started; err != nil {
		r.terminal.recover()
		return err
	}
	r.group = r.cmd.Process.Pid
	r.guard.watch(r.group, r.deadline)
	return nil
}

// reap reports each stop of the command, and then its end.
func (r *run) reap() {
	for {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(r.cmd.Process.Pid, &status, syscall.WUNTRACED, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if err != nil {
			status = syscall.WaitStatus(syscall.SIGKILL) // it is gone, and must not pass for a success
		}
		if r.changes <- status; !status.Stopped() {
			return
		}
	}
}

func (r *run) supervise(signals <-chan os.Signal) syscall.WaitStatus {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			r.look()
		case s := <-signals:
			r.look() // so that a command is never woken under a hold that lapsed while it slept
			r.pass(s.(syscall.Signal))
		case status := <-r.changes:
			if !status.Stopped() {
				r.doubted = r.doubted || clock() >= r.deadline || r.hold.Context().Err() != nil
				return status
			}
			r.suspended(status.StopSignal())
		}
	}
}

// look moves the deadline on while the hold is sound, and otherwise stops the group.
func (r *run) look() {
	now := clock() // before Remaining, so that a pause between them shortens the deadline
	left := r.hold.Remaining()
	switch {
	case now >= r.deadline:
		r.doubted = true
		r.signal(syscall.SIGKILL)
	case r.doubted:
	case left < r.termAt:
		r.doubted = true
		if r.hold.Context().Err() != nil { // it was forced, so another may be running already
			r.deadline = min(r.deadline, now+lingerGrace)
			r.guard.watch(r.group, r.deadline)
		}
		r.signal(syscall.SIGTERM)
		r.signal(syscall.SIGCONT)
	case now+left-r.killAt > r.deadline+lookEvery:
		r.deadline = now + left - r.killAt
		r.guard.watch(r.group, r.deadline)
	}
}

func (r *run) pass(s syscall.Signal) {
	switch s {
	case syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM:
		r.interrupted = true
		defer r.signal(syscall.SIGCONT) // a stopped command could not act on it
	case syscall.SIGCONT:
		r.terminal.resume(r.group)
	}
	r.signal(s)
}

// suspended does what a shell's job control expects when the command stops.
func (r *run) suspended(s syscall.Signal) {
	switch {
	case r.terminal == nil || s == syscall.SIGSTOP || r.doubted: // whoever stopped it can continue it
	case s != syscall.SIGTSTP && r.terminal.lend(r.group): // it only wanted the terminal
		r.signal(syscall.SIGCONT)
	default:
		// The whole job stops, so that the shell gets its prompt back. The guard keeps the deadline meanwhile.
		r.terminal.takeBack(r.group)
		_ = syscall.Kill(0, syscall.SIGSTOP)
	}
}

// finishGroup gives what is left of the group time to stop, and then kills it.
func (r *run) finishGroup() {
	if !r.doubted {
		r.deadline = min(r.deadline, clock()+lingerGrace)
	}
	for syscall.Kill(-r.group, 0) == nil && clock() < r.deadline {
		time.Sleep(lookEvery)
	}
	r.signal(syscall.SIGKILL)
}

func (r *run) signal(s syscall.Signal) { _ = syscall.Kill(-r.group, s) } // the group may have ended
