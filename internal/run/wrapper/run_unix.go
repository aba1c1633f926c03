//go:build unix

package wrapper

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/run/guard"
)

// lingerGrace is how long processes may take to stop when there is no trust left to measure by.
const lingerGrace = time.Second

// passedOn are the signals that the wrapper catches, and passes on to the command.
var passedOn = []os.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2,
	syscall.SIGALRM, syscall.SIGWINCH, syscall.SIGTSTP, syscall.SIGCONT,
}

type platform struct{ guard *guard.Guard }

func (c *Command) prepare() (err error) {
	c.guard, err = guard.Open()
	if err != nil {
		return fault.CannotRun.Errorf("cannot start the process that guards the command: %w", err)
	}
	return nil
}

// Close frees what Prepare took. A daemon that the command has left lives on.
func (c *Command) Close() { c.guard.Close() }

// run is one run of a command, whose process leads a group.
type run struct {
	*Command
	hold     Hold
	terminal *terminal
	signals  chan os.Signal
	job      *guard.Job

	deadline time.Duration // by the guard's clock: when all must be dead
	doubted  bool          // all have been told to stop, and the deadline no longer moves
	// passed are the signals that ask for an end, and have been passed on.
	passed map[syscall.Signal]bool
}

// Run runs the command with this process's standard files, and returns how it ended.
// If the hold comes into doubt it stops the command, and returns fault.Lost.
// Unless the command ended of its own accord, its descendants are gone by the time that Run returns.
// The context matters only until the command starts: after that, signals are passed on.
func (c *Command) Run(ctx context.Context, hold Hold, env []string) (Ending, error) {
	r := &run{Command: c, hold: hold, terminal: openTerminal(), signals: make(chan os.Signal, 16), passed: map[syscall.Signal]bool{}}
	defer r.terminal.close()
	for _, s := range passedOn {
		if !signal.Ignored(s) { // as under nohup; the command inherits that
			signal.Notify(r.signals, s)
		}
	}
	defer signal.Stop(r.signals)
	if ctx.Err() != nil {
		return Ending{}, ctx.Err()
	}
	if err := r.start(env); err != nil {
		return Ending{}, err
	}
	defer r.terminal.takeBack(r.job.Group)
	var w *witness
	if r.terminal != nil {
		w = startWitness(r.job.Group)
	}

	exited := r.supervise()
	witnessed := w.dismiss()
	if !exited {
		return Ending{}, fault.Lost.Errorf("the hold is lost, and the command (process %d) cannot be killed; end it yourself", r.job.Group)
	}
	exit := r.job.Exit

	// A SIGINT that the wrapper did not pass on, while the command had the terminal, was typed there.
	interrupted := witnessed || exit.Signal == syscall.SIGINT
	typed := interrupted && r.terminal.heldBy(r.job.Group) && !r.passed[syscall.SIGINT]

	// Only a command that ended of its own accord may leave a daemon behind.
	// An interactive one may take Ctrl-C in its stride, and go on to succeed.
	cutShort := r.doubted || len(r.passed) > 0 || exit.Signal != 0
	gaveUp := typed && exit.Code != 0
	if cutShort || gaveUp {
		r.finishDescendants(typed)
	}
	return r.ending(typed)
}

func (r *run) start(env []string) (err error) {
	r.deadline = guard.Clock() + r.hold.Remaining() - r.killAt
	r.job, err = r.guard.Start(
		guard.Program{Path: r.path, Args: r.argv, Env: env, Deadline: r.deadline},
		guard.Files{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Terminal: r.terminal.offer()},
	)
	if errors.Is(err, guard.ErrLate) {
		return stopped(r.hold)
	}
	if err != nil {
		r.terminal.recover()
		return cannotRun(r.argv[0], err)
	}
	return nil
}

// ending says how the wrapper should end. Typed is whether the command had a Ctrl-C that the wrapper did not.
func (r *run) ending(typed bool) (Ending, error) {
	exit := r.job.Exit
	end := Ending{Code: exit.Code, Warned: len(r.passed) > 0, Typed: typed}
	switch {
	case typed || r.passed[syscall.SIGINT]: // as under flock(1), Ctrl-C stops a script whatever the command makes of it
		end.Signal = syscall.SIGINT
	case r.passed[exit.Signal]:
		end.Signal = exit.Signal
	}
	switch {
	case r.doubted:
		return end, stopped(r.hold)
	case exit.Unguarded:
		return end, fault.Lost.Errorf("the process that guards the command was killed, so the command was stopped")
	}
	return end, nil
}

// supervise waits for the command's own process to end. It reports false if that has outlived its hold and SIGKILL.
func (r *run) supervise() bool {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for !r.beyondReach() {
		select {
		case <-ticker.C:
			r.look()
		case s := <-r.signals:
			r.look() // so that a command is never woken under a hold that lapsed while it slept
			r.pass(s.(syscall.Signal))
		case s := <-r.job.Stops:
			r.suspended(s)
		case <-r.job.Exited:
			overran := r.job.Exit.Late || guard.Clock() >= r.deadline
			if overran || r.hold.Context().Err() != nil {
				r.doubted = true
			}
			return true
		}
	}
	return false
}

// beyondReach reports whether waiting has lost its point: the hold is over, and what is left cannot be killed.
func (r *run) beyondReach() bool { return r.doubted && guard.Clock() > r.deadline+guard.KillPatience }

// look moves the deadline on while the hold is sound, and otherwise stops the command.
func (r *run) look() {
	now := guard.Clock() // before Remaining, so that a pause between them shortens the deadline
	left := r.hold.Remaining()
	latest := now + left - r.killAt // the latest deadline that the hold allows
	switch {
	case now >= r.deadline:
		r.doubted = true
		r.job.Kill()
	case r.doubted: // it has been told to stop, and has until the deadline
	case left < r.termAt:
		r.doubted = true
		if r.hold.Context().Err() != nil { // it was forced, so another may be running already
			r.deadline = min(r.deadline, now+lingerGrace)
			r.guard.MoveDeadline(r.deadline)
		}
		r.job.Terminate()
	case latest > r.deadline+lookEvery: // a smaller gain is not worth an order to the guard
		r.deadline = latest
		r.guard.MoveDeadline(r.deadline)
	}
}

// pass passes a signal on to the command.
func (r *run) pass(s syscall.Signal) {
	switch s {
	case syscall.SIGTERM:
		r.passed[s] = true
		r.job.Terminate()
	case syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT:
		r.passed[s] = true
		r.job.Signal(s)
		r.job.Signal(syscall.SIGCONT) // a stopped command could not act on it
	case syscall.SIGCONT:
		r.terminal.resume(r.job.Group)
		r.job.Signal(s)
	default:
		r.job.Signal(s)
	}
}

// suspended does what a shell's job control expects when the command stops.
func (r *run) suspended(s syscall.Signal) {
	if r.terminal == nil || s == syscall.SIGSTOP || r.doubted {
		return // whoever stopped it can continue it
	}
	if s != syscall.SIGTSTP { // it only wanted the terminal
		lent := r.terminal.lend(r.job.Group)
		if lent {
			r.job.Signal(syscall.SIGCONT)
			return
		}
	}
	// The whole job stops, so that the shell gets its prompt back. The guard keeps the deadline meanwhile.
	r.terminal.takeBack(r.job.Group)
	_ = syscall.Kill(0, syscall.SIGSTOP)
}

// finishDescendants gives what the command has left time to stop, kills it, and waits until it is gone.
// The hold is kept for as long as that takes, since a process of another user cannot be killed.
func (r *run) finishDescendants(typed bool) {
	if r.job.IsGone() {
		return
	}
	killAt := guard.Clock() + lingerGrace
	switch {
	case r.doubted:
		killAt = r.deadline
	case r.passed[syscall.SIGTERM]: // all of them have been told
	case len(r.passed) > 0 || typed: // the group has had its signal
		r.job.TerminateOutsiders()
	default:
		r.job.Terminate()
	}
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for !r.beyondReach() {
		select {
		case <-r.job.Gone:
			return
		case <-ticker.C:
			r.look()
			if guard.Clock() >= killAt {
				r.job.Kill()
			}
		}
	}
}
