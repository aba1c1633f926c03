package wrapper

import (
	"context"
	"io"
	"os"
	"time"
)

type platform struct{}

func (c *Command) prepare() error { return nil }

// Close frees what Prepare took.
func (c *Command) Close() {}

// Guard has nothing to do on Windows.
func Guard(io.Reader) {}

// Run runs the command with this process's standard files, and returns its exit code.
// If the hold comes into doubt it kills the command, though not its children, and returns fault.Lost.
func (c *Command) Run(ctx context.Context, hold Hold, env []string) (int, error) {
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr, c.cmd.Env = os.Stdin, os.Stdout, os.Stderr, env
	if err := c.cmd.Start(); err != nil {
		return 0, cannotRun(c.cmd.Args[0], err)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = c.cmd.Wait() // the exit code is read below
	}()
	for hold.Remaining() > c.termAt {
		select {
		case <-done:
			return c.cmd.ProcessState.ExitCode(), nil
		case <-time.After(lookEvery):
		}
	}
	_ = c.cmd.Process.Kill() // it may have ended
	<-done
	return 0, stopped(hold)
}
