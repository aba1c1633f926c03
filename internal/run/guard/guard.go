// Package guard runs a program under a second process, which ends it and all its descendants when told to,
// when a deadline passes, or when the process that owns the guard dies.
//
// The guard is the program's parent, and on Linux a subreaper: a descendant whose parent dies becomes the guard's child,
// whatever group or session it has moved to. So when the guard has no child, nothing of the program is left.
// Other Unix systems reach only the program's process group. Windows has no guard, and reaches only the program.
package guard

import (
	"errors"
	"math"
	"os"
	"syscall"
	"time"
)

// Command is the argument with which this program must call Serve, and do nothing else.
const Command = "lock-guard"

// Never is a deadline that does not come.
const Never = time.Duration(math.MaxInt64)

// KillPatience is how long a killed process can reasonably take to go.
// One that takes longer is stuck in the kernel, or belongs to another user.
const KillPatience = 5 * time.Second

// ErrLate says that a program was not started, since its deadline had passed.
var ErrLate = errors.New("its deadline has passed")

// Program is what a guard runs. It leads a new process group.
type Program struct {
	Path, Dir string
	Args, Env []string
	// Deadline is when, by Clock, to kill it.
	Deadline time.Duration
	// Linger is how long Start may wait for it to end. One that does needs no watching.
	// It counts only on Linux. Elsewhere, an owner that has yet to hear of a program could not end it if the guard died.
	Linger time.Duration
}

// Files are a program's standard files.
type Files struct {
	Stdin, Stdout, Stderr *os.File
	// Terminal, if set, is where the program starts in the foreground.
	Terminal *os.File
}

// Exit is how a program's own process ended.
type Exit struct {
	// Code is as a shell gives it: after a signal, 128 plus that signal.
	Code   int
	Signal syscall.Signal
	// Late is set if the guard killed it at its deadline.
	Late bool
	// Unguarded is set if it was killed because its guard had died.
	Unguarded bool
}

// Job is a program that has started, with its descendants.
type Job struct {
	// Group is the number of the program's process, and of its group.
	Group int
	// Began is when it started, by Clock.
	Began time.Duration
	// Stops gets the signal when the program stops. It need not be read.
	Stops chan syscall.Signal
	// Exited is closed once Exit is set, and Gone once no descendant is left either.
	Exited, Gone chan struct{}
	Exit         Exit

	guard *Guard
}

func newJob(g *Guard, group int, began time.Duration) *Job {
	return &Job{Group: group, Began: began, Stops: make(chan syscall.Signal, 1), Exited: make(chan struct{}), Gone: make(chan struct{}), guard: g}
}

// IsGone reports whether the program and all its descendants have ended.
func (j *Job) IsGone() bool { return isClosed(j.Gone) }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
