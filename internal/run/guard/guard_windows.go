package guard

import (
	"os"
	"os/exec"
	"sync"
	"time"
)

// Guard has no process here. It keeps no deadline, and does not outlive its owner.
type Guard struct {
	cmd    *exec.Cmd
	waiter sync.WaitGroup
}

// Serve has nothing to do.
func Serve(*os.File) {}

var began = time.Now()

// Clock is what deadlines go by.
func Clock() time.Duration { return time.Since(began) }

// OpenDetached returns a guard. Close it.
func OpenDetached([]string) (*Guard, error) { return new(Guard), nil }

// Start runs a program. The last one must be gone.
func (g *Guard) Start(p Program, files Files) (*Job, error) {
	cmd := &exec.Cmd{Path: p.Path, Args: p.Args, Env: p.Env, Dir: p.Dir, Stdin: files.Stdin, Stdout: files.Stdout, Stderr: files.Stderr}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	g.cmd = cmd
	job := newJob(g, cmd.Process.Pid, Clock())
	g.waiter.Go(func() {
		_ = cmd.Wait() // the exit code says all
		job.Exit.Code = cmd.ProcessState.ExitCode()
		close(job.Gone)
		close(job.Exited)
	})
	return job, nil
}

// Watch does nothing.
func (g *Guard) Watch(int, time.Duration) {}

// MoveDeadline does nothing.
func (g *Guard) MoveDeadline(time.Duration) {}

// Alive reports true.
func (g *Guard) Alive() bool { return true }

// Close waits for the program, if there is one.
func (g *Guard) Close() { g.waiter.Wait() }

// Terminate kills the program, since there is no way to ask it.
func (j *Job) Terminate() { j.Kill() }

// Kill kills the program.
func (j *Job) Kill() { _ = j.guard.cmd.Process.Kill() } // it may have ended

// Processes knows of none.
func (j *Job) Processes() []int { return nil }
