package cli

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/baton/baton/internal/base/fault"
)

// exitCode is an error that ends the process with that code, and prints nothing.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// signalExit is an error that ends the process by a signal, and prints nothing.
type signalExit struct {
	signal syscall.Signal
	// wholeJob sends the signal to the rest of this process's group too.
	wholeJob bool
}

func (e signalExit) Error() string { return "stopped by a signal: " + e.signal.String() }

// withExitCode returns an error that prints as err and exits with code.
func withExitCode(code int, err error) error { return explainedExit{err, code} }

type explainedExit struct {
	error
	code int
}

// exitCodes are those of sysexits.h where one fits. Any other failure exits with 1.
var exitCodes = map[fault.Code]int{
	fault.Usage:        64,
	fault.Invalid:      65,
	fault.TooLarge:     65,
	fault.Damaged:      65,
	fault.Protocol:     65,
	fault.CannotRun:    69,
	fault.Unavailable:  75,
	fault.Lost:         76,
	fault.Unidentified: 77,
	fault.Denied:       77,
	fault.WrongCluster: 77,
}

// report prints a command's error, and returns the exit code.
func (a *app) report(err error) int {
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if exit, ok := errors.AsType[signalExit](err); ok {
		return 128 + int(exit.signal)
	}
	a.notify("%s", hideSecrets(err.Error()))
	if exit, ok := errors.AsType[explainedExit](err); ok {
		return exit.code
	}
	if code, ok := exitCodes[fault.CodeOf(err)]; ok {
		return code
	}
	return 1
}
