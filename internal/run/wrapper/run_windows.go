package wrapper

import (
	"context"
	"os"
	"os/exec"
	"time"
)

type platform struct{}

func (c *Command) prepare() error { return nil }

// Close frees what Prepare took.
func (c *Command) Close() {}

// Run runs the command with this process's standard files, and returns how it ended.
// If the hold comes into doubt it kills the command, though not its children, and returns fault.Lost.
func (c *Command) Run(ctx context.Context, hold Hold, env []string) (Ending, error) {
	if ctx.Err() != nil {
		return Ending{}, ctx.Err()
	}
	cmd := &exec.Cmd{Path: c.path, Args: c.argv, Env: env, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	if err := cmd.Start(); err != nil {
		return Ending{}, cannotRun(c.argv[0], err)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = cmd.Wait() // the exit code is read below
	}()
	for hold.Remaining() > c.termAt {
		select {
		case <-done:
			return Ending{Code: cmd.ProcessState.ExitCode()}, nil
		case <-time.After(lookEvery):
		}
	}
	_ = cmd.Process.Kill() // it may have ended
	<-done
	return Ending{}, stopped(hold)
}
