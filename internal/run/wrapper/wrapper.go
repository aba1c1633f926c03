// Package wrapper runs a command under a hold, and makes sure that it has stopped before anyone else can be granted.
//
// It knows a hold only by its context and the time that it has left. It takes over this process's signals and
// terminal while the command runs, and leaves the killing to a guard, which does that even if this process dies.
package wrapper

import (
	"context"
	"errors"
	"io/fs"
	"os/exec"
	"syscall"
	"time"

	"github.com/baton/baton/internal/base/fault"
)

// Hold is what a command runs under.
type Hold interface {
	// Context ends, with a cause, if the hold does.
	Context() context.Context
	// Remaining is how long the hold is safe if nothing more is heard.
	Remaining() time.Duration
}

// lookEvery is how often the hold is checked.
const lookEvery = 20 * time.Millisecond

// Command is a program that is ready to run. Close it.
type Command struct {
	path string
	argv []string
	// With this much of the hold left the command is told to stop, and with this much it is killed.
	// A healthy hold always has more than either: it is renewed each quarter of its TTL.
	termAt, killAt time.Duration
	platform
}

// Ending is how a command ended, and so how its wrapper should.
type Ending struct {
	Code int
	// Warned is set if a signal that asks for an end was passed on to the command.
	Warned bool
	// Signal, if set, is what the wrapper should die by, so that whatever ran it knows that it was interrupted.
	Signal syscall.Signal
	// Typed is set if the signal came from the terminal while the command had that to itself.
	// The rest of the wrapper's job, such as the script that runs it, has yet to hear of it.
	Typed bool
}

// Prepare finds a program, so that a lock is not taken for one that cannot run. TTL is that of the coming hold.
func Prepare(argv []string, ttl time.Duration) (*Command, error) {
	path, err := exec.LookPath(argv[0])
	if err != nil && !errors.Is(err, exec.ErrDot) { // the user's own PATH may name the current directory
		return nil, cannotRun(argv[0], err)
	}
	c := &Command{
		path:   path,
		argv:   argv,
		termAt: min(ttl/4, 30*time.Second),
		killAt: min(ttl/20, time.Second),
	}
	return c, c.prepare()
}

func cannotRun(name string, err error) error {
	if lookup, ok := errors.AsType[*exec.Error](err); ok {
		err = lookup.Err
	}
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	return fault.CannotRun.Errorf("cannot run %q: %w", name, err)
}

// stopped is the error for a command that was not allowed to finish.
func stopped(hold Hold) error {
	if cause := context.Cause(hold.Context()); cause != nil {
		return fault.Lost.Errorf("%w; the command was stopped", cause)
	}
	return fault.Lost.Errorf("the hold is lost: no station vouched for its lease in time; the command was stopped. To outlast longer outages, raise --ttl")
}
