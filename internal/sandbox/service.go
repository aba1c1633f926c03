package sandbox

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/proto"
)

const (
	// memoryLooks is how many looks pass between two counts of a service's memory, which read all of /proc.
	memoryLooks = 5
	// strayPatience is how long a process that has left the service's group may keep a silent pipe open.
	strayPatience = time.Second
)

var pieces = sync.Pool{New: func() any { return new([pieceSize]byte) }}

// RunService runs a native command in dir, with the step's arguments after its own and only the step's variables.
// The command has a process group to itself, all of which is dead by the time that RunService returns.
func (p *Pool) RunService(ctx context.Context, g Guest, command []string, dir string) Result {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, []string{}
	for _, arg := range g.Step.Args {
		cmd.Args = append(cmd.Args, string(arg))
	}
	for _, variable := range g.Step.Env {
		cmd.Env = append(cmd.Env, string(variable))
	}
	guard, err := p.takeGuard(g.Hold)
	if err != nil {
		return Result{Outcome: failure(err)}
	}
	defer p.putGuard(guard)
	tether(cmd, guard.group)
	s, err := startService(cmd, len(g.Input) > 0)
	if err != nil {
		return Result{Outcome: failure(fault.CannotRun.Errorf("the worker cannot start the service %s: %w", g.Step.Service, err))}
	}
	looks := 0
	w := &watch{Guest: g, guard: guard}
	w.kill = func() {
		guard.killGroup()
		_ = cmd.Process.Kill() // in case it has left the group
	}
	w.memory = func() error {
		if looks++; g.Step.Memory > 0 && looks%memoryLooks == 0 && groupResident(guard.group) > g.Step.Memory {
			return outOfMemory(g.Step.Memory)
		}
		return nil
	}
	w.begin(ctx)
	w.started()
	s.attend(w)

	outcome := &proto.AgentOutcome{State: proto.AgentState_AGENT_STATE_FAILED, ExitCode: uint32(cmd.ProcessState.ExitCode())}
	switch cause, signal := w.end(), signalOf(cmd.ProcessState); {
	case cause != nil:
		outcome = failure(cause)
	case signal != 0:
		outcome = failure(fault.Crashed.Errorf("the service %s was ended by a %s", g.Step.Service, cmd.ProcessState))
		outcome.ExitCode = uint32(128 + signal)
	case outcome.ExitCode == 0:
		outcome.State = proto.AgentState_AGENT_STATE_DONE
	}
	return w.result(outcome)
}

// service is a running command, and the worker's ends of its standard files.
type service struct {
	stdin, stdout, stderr *os.File
	exited                <-chan struct{}
}

// startService makes its own pipes, since those of package exec would wait for the command's children.
// A command that is not fed reads the null device.
func startService(cmd *exec.Cmd, fed bool) (*service, error) {
	var (
		stdin, feed *os.File
		inErr       error
	)
	if fed {
		stdin, feed, inErr = os.Pipe()
		cmd.Stdin = stdin
	}
	output, stdout, outErr := os.Pipe()
	log, stderr, logErr := os.Pipe()
	defer closeFiles(stdin, stdout, stderr)
	s, err := &service{stdin: feed, stdout: output, stderr: log}, cmp.Or(inErr, outErr, logErr)
	if cmd.Stdout, cmd.Stderr = stdout, stderr; err == nil {
		s.exited, err = launch(cmd)
	}
	if err != nil {
		closeFiles(feed, output, log)
	}
	return s, err
}

func closeFiles(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // nothing is buffered, and it may be nil
	}
}

// attend feeds the command and reads it until it has exited, and then kills what it has left behind.
func (s *service) attend(w *watch) {
	var (
		streams sync.WaitGroup
		over    atomic.Bool
	)
	drain := func(pipe *os.File, take func([]byte) error) {
		defer closeFiles(pipe)
		piece := pieces.Get().(*[pieceSize]byte)
		defer pieces.Put(piece)
		for buffer := piece[:]; ; {
			if over.Load() {
				_ = pipe.SetReadDeadline(time.Now().Add(strayPatience)) // where pipes have none, the read waits
			}
			if n, err := pipe.Read(buffer); err != nil || take(buffer[:n]) != nil || (over.Load() && w.ctx.Err() != nil) {
				return
			}
		}
	}
	if s.stdin != nil {
		streams.Go(func() {
			_, _ = s.stdin.Write(w.Input) // a command need not read its input
			closeFiles(s.stdin)
		})
	}
	streams.Go(func() { drain(s.stdout, w.print) })
	streams.Go(func() { drain(s.stderr, w.log) })
	<-s.exited
	w.guard.killGroup()
	closeFiles(s.stdin)
	over.Store(true)
	for _, pipe := range []*os.File{s.stdout, s.stderr} {
		_ = pipe.SetReadDeadline(time.Now().Add(strayPatience)) // it may be closed
	}
	streams.Wait()
}
