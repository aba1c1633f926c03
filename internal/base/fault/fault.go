// Package fault gives errors a stable code that survives a link.
package fault

import (
	"errors"
	"fmt"
	"strings"

	"github.com/baton/baton/internal/base/proto"
)

// Code is a kind of failure. It is itself an error, so errors.Is(err, fault.Busy) works.
// Codes are only ever added to.
type Code string

// The codes.
const (
	Internal     Code = "internal"        // a bug, or a fault of the machine
	Invalid      Code = "invalid"         // bad input
	Usage        Code = "usage"           // a command line that makes no sense
	TooLarge     Code = "too_large"       // past a stated limit
	NotFound     Code = "not_found"       // no such thing
	Exists       Code = "exists"          // the name is taken
	Conflict     Code = "conflict"        // at odds with the current state
	Busy         Code = "busy"            // held or in use by another
	Full         Code = "full"            // a bounded queue has no room
	Unavailable  Code = "unavailable"     // no station, or no majority of hubs; the request may still take effect
	Lost         Code = "lost"            // a hold has ended without its release
	Unidentified Code = "unauthenticated" // no credentials, or ones that the cluster does not accept
	Denied       Code = "denied"          // the identity lacks the right
	WrongCluster Code = "wrong_cluster"   // the server belongs to another cluster
	Protocol     Code = "protocol"        // the peer sent something malformed, or speaks another version
	CannotRun    Code = "cannot_run"      // a program cannot be started
	Damaged      Code = "damaged"         // stored data cannot be read
	Closed       Code = "closed"          // used after Close
	Failed       Code = "failed"          // an agent's program exited with a code other than 0
	Crashed      Code = "crashed"         // an agent's program trapped, was killed, or ran out of memory
	TimedOut     Code = "timed_out"       // an agent's program ran for longer than its timeout
	Cancelled    Code = "cancelled"       // its owner or an admin ended an agent
)

func (c Code) Error() string { return strings.ReplaceAll(string(c), "_", " ") }

// Errorf returns an error of this code. The text should name the cause and the next step. %w works.
func (c Code) Errorf(format string, args ...any) error {
	return &coded{code: c, error: fmt.Errorf(format, args...)}
}

// NoRoom returns a Full error for a disk. Unlike a full queue, that is not worth trying again at once.
func NoRoom(format string, args ...any) error {
	return &coded{code: Full, noRoom: true, error: fmt.Errorf(format, args...)}
}

// IsNoRoom reports whether err is from NoRoom, here or at the other end of a link.
func IsNoRoom(err error) bool {
	outermost, ok := errors.AsType[*coded](err)
	return ok && outermost.noRoom
}

// Elsewhere returns the error of a log that does not decide a name just now. Nothing has been done, and the caller
// should ask again at the log that its table of placements names. The code and the text are for one that cannot.
func Elsewhere(code Code, format string, args ...any) error {
	return &coded{code: code, elsewhere: true, error: fmt.Errorf(format, args...)}
}

// IsElsewhere reports whether err is from Elsewhere, here or at the other end of a link.
func IsElsewhere(err error) bool {
	outermost, ok := errors.AsType[*coded](err)
	return ok && outermost.elsewhere
}

// Waiting returns, for a log's word that it is waiting before it decides a name, the error for a caller that gives up.
// It has the log's reason, but not the code Busy, which would say that a lock is in use. For any other error it returns nil.
func Waiting(err error) error {
	if !IsElsewhere(err) || !errors.Is(err, Busy) {
		return nil
	}
	return Unavailable.Errorf("%s", err.Error())
}

type coded struct {
	code              Code
	noRoom, elsewhere bool
	error
}

// Unwrap puts the code first, so that the outermost code is the one that CodeOf finds.
func (e *coded) Unwrap() []error { return []error{e.code, e.error} }

// CodeOf returns the outermost code in err, or Internal if it has none.
func CodeOf(err error) Code {
	if code, ok := errors.AsType[Code](err); ok {
		return code
	}
	return Internal
}

// Encode returns err's form on a link; nil for nil.
func Encode(err error) *proto.Error {
	if err == nil {
		return nil
	}
	message := strings.ToValidUTF8(err.Error(), "\uFFFD")
	return &proto.Error{Code: string(CodeOf(err)), Message: message, NoRoom: IsNoRoom(err), Elsewhere: IsElsewhere(err)}
}

// Decode reverses Encode. A code from a later version keeps its name.
func Decode(e *proto.Error) error {
	if e == nil {
		return nil
	}
	return &coded{code: Code(e.Code), noRoom: e.NoRoom, elsewhere: e.Elsewhere, error: errors.New(e.Message)}
}
