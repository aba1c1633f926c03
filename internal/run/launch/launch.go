// Package launch starts a program in the background, waits until it says that it is ready, and ends it.
// The demo, the tests and the benchmarks all run their servers with it.
//
// It knows one thing about Baton: a server's first line of output is "ready" and where it listens. The caller
// chooses the arguments, the environment and where the logs go. To restart a server, start a new Process.
package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// outputPatience is how long a process's descendants may keep its output open once it has ended.
const outputPatience = 5 * time.Second

// Process is one run of a program. Its owner must see it end, or Kill it. It is safe for concurrent use.
type Process struct {
	cmd   *exec.Cmd
	first *firstLine
	ended chan struct{}
}

// Start starts cmd, and takes over waiting for it. All of the output still reaches cmd.Stdout, which must stay open
// until the process has ended. If that is also cmd.Stderr, it must be safe for concurrent use, as a file is.
func Start(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, first: newFirstLine(), ended: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = io.Discard
	}
	// In this order, the caller's writer has the first line by the time that Ready returns.
	cmd.Stdout = io.MultiWriter(cmd.Stdout, p.first)
	if cmd.WaitDelay == 0 {
		cmd.WaitDelay = outputPatience
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(p.ended)
		_ = cmd.Wait() // State says how it ended
	}()
	return p, nil
}

// Ready waits for a server's first line, and returns what follows the word "ready": its address, if it has one.
// It fails if that line is any other, or if the process or ctx ends first. It does not end the process.
func (p *Process) Ready(ctx context.Context) (where string, err error) {
	select {
	case <-p.first.whole:
	case <-p.ended:
	case <-ctx.Done():
		return "", ctx.Err()
	}
	// A process that has ended may still have printed its line first.
	line, whole := p.first.get()
	if !whole {
		return "", errors.New("the server ended before it was ready")
	}
	where, ready := strings.CutPrefix(line, "ready ")
	if !ready {
		return "", fmt.Errorf("the server printed %.200q, not that it is ready", line)
	}
	return strings.TrimSpace(where), nil
}

// Ended returns a channel that is closed once the process has ended, and its output has been passed on.
func (p *Process) Ended() <-chan struct{} { return p.ended }

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// State waits until the process has ended, and says how it did.
func (p *Process) State() *os.ProcessState {
	<-p.ended
	return p.cmd.ProcessState
}

// Pid returns the process's id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Signal sends a signal. It fails if the process has ended.
func (p *Process) Signal(s os.Signal) error { return p.cmd.Process.Signal(s) }

// Kill ends the process as a power cut would, and waits until it has gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
	<-p.ended
}

// Environ returns this process's environment without Baton's own variables, which would lead a child to the
// user's real cluster.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "BATON_") })
}
