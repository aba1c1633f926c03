package baton

import (
	"github.com/baton/baton/internal/base/fault"
)

// Errors from this package match one of these with errors.Is. Their text names the cause and the next step.
var (
	// ErrBusy means that a lock is held or has waiters.
	ErrBusy error = fault.Busy
	// ErrLost means that a hold ended without being released. It is the cause of the hold's context.
	ErrLost error = fault.Lost
	// ErrUnavailable means that no station, or no majority of hubs, answered. The request may still take effect.
	ErrUnavailable error = fault.Unavailable
	// ErrUnauthenticated means that there are no credentials, or that the cluster does not accept them.
	ErrUnauthenticated error = fault.Unidentified
	// ErrDenied means that the identity lacks a right, or is not a member.
	ErrDenied error = fault.Denied
	// ErrWrongCluster means that a server is not in the cluster that the credentials are for.
	ErrWrongCluster error = fault.WrongCluster
	// ErrInvalid means bad input.
	ErrInvalid error = fault.Invalid
	// ErrTooLarge means input past a stated limit.
	ErrTooLarge error = fault.TooLarge
	// ErrNotFound means that the named thing does not exist.
	ErrNotFound error = fault.NotFound
	// ErrExists means that the name is taken.
	ErrExists error = fault.Exists
	// ErrConflict means that the request is at odds with the current state.
	ErrConflict error = fault.Conflict
	// ErrFull means that a bounded queue has no room. Try again later.
	ErrFull error = fault.Full
	// ErrExpired means that a message was not ordered in the time given with [Expires], and never will be.
	ErrExpired error = fault.Expired
	// ErrCannotRun means that an agent's program cannot be started.
	ErrCannotRun error = fault.CannotRun
	// ErrFailed means that an agent's program exited with a code other than 0.
	ErrFailed error = fault.Failed
	// ErrCrashed means that an agent's program trapped, was killed, or ran out of memory.
	ErrCrashed error = fault.Crashed
	// ErrTimedOut means that an agent's program ran for longer than its timeout.
	ErrTimedOut error = fault.TimedOut
	// ErrCancelled means that somebody else cancelled an agent.
	ErrCancelled error = fault.Cancelled
	// ErrClosed means that the client has been closed.
	ErrClosed error = fault.Closed
)

// ErrorCode returns the stable code of err, such as "busy". It is "internal" for an error that has none.
func ErrorCode(err error) string { return string(fault.CodeOf(err)) }
