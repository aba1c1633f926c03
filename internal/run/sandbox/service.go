package sandbox

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	guards "github.com/baton/baton/internal/run/guard"
)

const (
	// memoryLooks is how many looks pass between two counts of a service's memory, which read much of /proc.
	memoryLooks = 5
	// linger is how long a service runs before its output is read. One that ends sooner is spared the goroutines for that.
	linger = briefRun / 2
	// stopGrace is how long a service has between TERM and KILL, if its hold lasts that long.
	stopGrace = 5 * time.Second
	// quietPatience is how long a process that a service has left behind may keep its output open and write nothing to it.
	quietPatience = 3 * time.Second
)

// service is one run of a native command.
type service struct {
	*watch
	job     *guards.Job
	streams *streams
	// stopped is closed once the watch has found a reason to stop the service, and looks no more.
	stopped chan struct{}
	looks   int
}

// RunService runs a native command in dir, with the step's arguments after its own and only the step's variables.
// The command and its descendants are gone by the time that RunService returns.
func (p *Pool) RunService(ctx context.Context, g Guest, command []string, dir string) Result {
	guard, err := p.takeGuard()
	if err != nil {
		return Result{Outcome: failure(err)}
	}
	guard.assign(g.Hold)
	s := &service{watch: &watch{Guest: g, guard: guard}, stopped: make(chan struct{})}
	if err := s.start(command, dir); err != nil {
		p.putGuard(guard)
		return Result{Outcome: failure(err)}
	}
	s.kill = func() { close(s.stopped) }
	s.memory = s.checkMemory
	s.begin(ctx)
	over := s.job.IsGone()
	age := guards.Clock() - s.job.Began
	brief := over && age < briefRun
	if over { // no timer may now say that it took too long
		s.since = time.Now().Add(-age)
	} else {
		s.started(time.Now().Add(-age))
		s.streams.carry(s.watch)
	}

	abandoned := s.awaitOutput()
	gone := s.finish()
	s.streams.finish(s.watch)
	if abandoned {
		_ = s.log([]byte("baton: the service left a process that kept its output open but wrote no more; it was stopped\n")) // a failure stops the watch
	}
	cause := s.end()
	outcome := s.outcome(cause)
	if gone {
		p.putGuard(guard)
	} else {
		guard.dismiss()
	}
	result := s.result(outcome)
	result.Brief = brief && outcome.State == proto.AgentState_AGENT_STATE_DONE
	return result
}

func (s *service) start(command []string, dir string) error {
	program := guards.Program{Path: command[0], Args: slices.Clone(command), Dir: dir, Env: []string{}, Deadline: s.guard.deadline}
	for _, arg := range s.Step.Args {
		program.Args = append(program.Args, string(arg))
	}
	for _, variable := range s.Step.Env {
		program.Env = append(program.Env, string(variable))
	}
	fed := len(s.Input) > 0
	if !fed {
		program.Linger = min(linger, cmp.Or(time.Duration(s.Step.Timeout), linger))
	}
	streams, theirs, err := openStreams(fed)
	if err == nil {
		s.job, err = s.guard.Start(program, theirs)
	}
	closeFiles(theirs.Stdin, theirs.Stdout, theirs.Stderr)
	if err == nil {
		s.streams = streams
		return nil
	}
	streams.close()
	if errors.Is(err, guards.ErrLate) {
		return lapsed(s.Hold)
	}
	return fault.CannotRun.Errorf("the worker cannot start the service %s: %s: %w", s.Step.Service, command[0], err)
}

func (s *service) checkMemory() error {
	s.looks++
	if s.Step.Memory == 0 || s.looks%memoryLooks != 0 {
		return nil
	}
	var total uint64
	for _, pid := range s.job.Processes() {
		total += resident(pid)
	}
	if total > s.Step.Memory {
		return outOfMemory(s.Step.Memory)
	}
	return nil
}

// awaitOutput waits until the command has exited and its output has ended, or it is to be stopped.
//
// The output may still be passing through another process, such as tee. But it may also be held open for ever
// by a helper that was started in the background. So awaitOutput reports true if it gave up on a silent one.
func (s *service) awaitOutput() (abandoned bool) {
	select {
	case <-s.job.Exited:
	case <-s.stopped:
		return false
	}
	if s.job.IsGone() {
		return false
	}
	for {
		select {
		case <-s.streams.ended:
			return false
		case <-s.job.Gone:
			return false
		case <-s.stopped:
			return false
		case <-s.streams.printed: // the patience starts again
		case <-time.After(quietPatience):
			if !slices.ContainsFunc(s.job.Processes(), s.streams.isFinishingFilter) {
				return true
			}
		}
	}
}

// finish ends what is left of the service, and reports whether all of it has gone. What cannot be killed,
// such as a process of another user, is waited for as long as the step has locks that keep others out.
func (s *service) finish() bool {
	if s.job.IsGone() {
		return true
	}
	if s.timeout != nil { // the work is over, or is being stopped already
		s.timeout.Stop()
	}
	if !s.isUrgent() {
		s.job.Terminate()
	}
	killAt := time.Now().Add(stopGrace)
	for {
		now := time.Now()
		urgent := s.isUrgent() // it also renews the guard, so it is asked in every round
		if urgent && now.Before(killAt) {
			killAt = now
		}
		overdue := time.Since(killAt)
		if overdue >= 0 {
			s.job.Kill()
		}
		keepsOthersOut := s.Hold != nil && s.Hold.Remaining() != 0
		if overdue > guards.KillPatience && !keepsOthersOut {
			return false
		}
		select {
		case <-s.job.Gone:
			return true
		case <-time.After(lookEvery):
		}
	}
}

// isUrgent reports whether the service can be given no more time, since it has passed a limit or its hold is running out.
// Once the watch has stopped looking, it also keeps the guard's deadline moving.
func (s *service) isUrgent() bool {
	select {
	case <-s.stopped:
	default:
		return false
	}
	if s.Hold != nil && !s.guard.renew() {
		return true
	}
	switch fault.CodeOf(context.Cause(s.ctx)) {
	case fault.Lost, fault.Crashed, fault.TooLarge:
		return true
	default:
		return s.checkMemory() != nil
	}
}

// outcome says how the service ended. Cause is why it was stopped, if it was.
func (s *service) outcome(cause error) *proto.AgentOutcome {
	if cause != nil {
		return failure(cause)
	}
	exit := s.job.Exit
	switch {
	case exit.Late:
		return failure(lapsed(s.Hold))
	case exit.Unguarded:
		return failure(fault.Crashed.Errorf("the service %s was stopped, since the process that guards it was killed", s.Step.Service))
	case exit.Signal != 0:
		outcome := failure(fault.Crashed.Errorf("the service %s was ended by a signal: %v", s.Step.Service, exit.Signal))
		outcome.ExitCode = uint32(exit.Code)
		return outcome
	case exit.Code != 0:
		return &proto.AgentOutcome{State: proto.AgentState_AGENT_STATE_FAILED, ExitCode: uint32(exit.Code)}
	default:
		return &proto.AgentOutcome{State: proto.AgentState_AGENT_STATE_DONE}
	}
}
