//go:build unix

package guard

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Guard is the owner's handle on a guard, which runs one program after another. It is for one goroutine at a time.
type Guard struct {
	cmd      *exec.Cmd
	link     *link
	detached bool

	closed   atomic.Bool
	reaped   sync.Once
	follower sync.WaitGroup
}

// Open starts a guard whose programs share this process's environment, terminal and inherited files. Close it.
func Open() (*Guard, error) {
	program, err := self()
	if err != nil {
		return nil, err
	}
	return open([]string{program, Command}, false)
}

// OpenDetached starts a guard in a session of its own, by a command that calls Serve. Close it.
func OpenDetached(command []string) (*Guard, error) { return open(command, true) }

func open(command []string, detached bool) (*Guard, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer ours.Close() // the link has a copy
	defer theirs.Close()
	g := &Guard{cmd: exec.Command(command[0], command[1:]...), detached: detached}
	g.link, err = newLink(ours)
	if err != nil {
		return nil, err
	}
	g.cmd.Args[0] = os.Args[0] // the name is for ps
	g.cmd.Stdin = theirs
	// Either way, it is out of reach of what is sent to its owner's group.
	g.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: detached, Setpgid: !detached}
	if detached {
		g.cmd.Env = []string{}
	}
	if err := g.launch(); err != nil {
		return nil, errors.Join(err, g.link.conn.Close())
	}
	return g, nil
}

func (g *Guard) tell(o order, files ...int) error {
	_ = g.cmd.Process.Signal(syscall.SIGCONT) // somebody may have stopped it
	return g.link.send(o, files...)
}

// Alive reports whether the guard is there to take orders.
func (g *Guard) Alive() bool {
	_, err := g.link.conn.Write(nil) // it fails if the other end has closed, and does not wake the guard
	return err == nil
}

// Start runs a program. The last one must be gone.
func (g *Guard) Start(p Program, files Files) (*Job, error) {
	// Of two variables with one name, the later must win. With none, exec would supply this process's.
	if len(p.Env) > 0 {
		p.Env = (&exec.Cmd{Env: p.Env}).Environ()
	}
	if runtime.GOOS != "linux" {
		p.Linger = 0
	}
	numbers := []int{int(files.Stdin.Fd()), int(files.Stdout.Fd()), int(files.Stderr.Fd())}
	if files.Terminal != nil {
		numbers = append(numbers, int(files.Terminal.Fd()))
	}
	err := g.tell(order{Start: &p}, numbers...)
	runtime.KeepAlive(files)
	told := err == nil
	var answer report
	if told {
		err = g.link.receive(&answer)
	}
	switch {
	case err != nil && told && p.Linger > 0: // the program has most likely run
		g.takeOver(0)
		answer = unguarded()
		answer.Began = Clock()
	case err != nil:
		g.takeOver(0)
		return nil, fmt.Errorf("the process that guards it has died: %w", err)
	case answer.Late:
		return nil, ErrLate
	case answer.Errno != 0:
		return nil, answer.Errno
	}
	job := newJob(g, answer.Group, answer.Began)
	job.take(answer)
	if !answer.Gone {
		g.follower.Go(job.follow)
	}
	return job, nil
}

// Watch has the guard kill a process group that the owner has started, at a deadline or when the owner dies.
func (g *Guard) Watch(group int, deadline time.Duration) {
	_ = g.tell(order{Watch: group, Deadline: deadline}) // if the guard has died, the owner keeps the same deadline
}

// MoveDeadline moves the deadline, unless that has passed.
func (g *Guard) MoveDeadline(deadline time.Duration) {
	_ = g.tell(order{Deadline: deadline}) // if the guard has died, so has its job
}

// Close ends the guard. Whatever is left of its job lives on.
func (g *Guard) Close() {
	g.closed.Store(true)
	g.reap() // first, since a guard that sees its link close kills its job
	_ = g.link.conn.Close()
	g.follower.Wait()
}

func (g *Guard) reap() {
	g.reaped.Do(func() {
		_ = g.cmd.Process.Kill() // it may be dead already
		_ = g.cmd.Wait()         // it reports the kill
		g.forget()
	})
}

// takeOver kills the job of a guard that has died. Group is 0 if it is not known.
func (g *Guard) takeOver(group int) {
	g.reap() // its children are now this process's
	if group != 0 {
		_ = syscall.Kill(-group, syscall.SIGKILL) // it may have ended
	}
	giveUp := Clock() + KillPatience
	for {
		found := g.killAdopted()
		if !found || Clock() >= giveUp {
			return
		}
		time.Sleep(lookEvery)
	}
}

// follow passes the guard's reports on, until the job is gone or the guard is closed.
func (j *Job) follow() {
	for !j.IsGone() {
		var r report
		if err := j.guard.link.receive(&r); err != nil {
			if j.guard.closed.Load() {
				return
			}
			j.guard.takeOver(j.Group)
			r = unguarded()
		}
		j.take(r)
	}
}

// unguarded stands for the last report of a guard that has died.
func unguarded() report {
	return report{Gone: true, Exit: &Exit{Code: 128 + int(syscall.SIGKILL), Signal: syscall.SIGKILL, Unguarded: true}}
}

// take shows a report to whoever waits on the job.
func (j *Job) take(r report) {
	if r.Stop != 0 {
		select {
		case j.Stops <- r.Stop:
		default:
		}
	}
	exits := r.Exit != nil && !isClosed(j.Exited)
	if exits {
		j.Exit = *r.Exit
	}
	if r.Gone { // before Exited, so that a program which left nothing is never seen to have left something
		close(j.Gone)
	}
	if exits {
		close(j.Exited)
	}
}

// Processes returns the program's process and its descendants, parents first. It knows of none except on Linux.
func (j *Job) Processes() []int { return descendants(j.guard.cmd.Process.Pid) }

// Signal sends a signal to the program's group.
func (j *Job) Signal(s syscall.Signal) { _ = syscall.Kill(-j.Group, s) } // the group may have ended

// Terminate asks the program and all its descendants to end.
func (j *Job) Terminate() {
	outside := j.outsiders()
	// The group goes first, so that a script does not take its child's end as the cue for its next line.
	terminate(-j.Group)
	terminate(outside...)
}

// TerminateOutsiders asks the descendants that have left the program's group to end.
func (j *Job) TerminateOutsiders() { terminate(j.outsiders()...) }

func (j *Job) outsiders() (pids []int) {
	for _, pid := range j.Processes() {
		if group, err := unix.Getpgid(pid); err == nil && group != j.Group {
			pids = append(pids, pid)
		}
	}
	return pids
}

func terminate(pids ...int) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGTERM) // it may have ended
		_ = syscall.Kill(pid, syscall.SIGCONT) // a stopped process could not act on it
	}
}

// Kill kills the program and all its descendants. Gone says when that is done.
func (j *Job) Kill() { _ = j.guard.tell(order{Kill: true}) } // if the guard has died, follow does it
