package baton

import (
	"cmp"
	"context"
	"io"
	"strings"
	"time"

	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/blob"
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/proto"
)

// These errors say how an agent ended. It may also be [ErrCannotRun], [ErrTooLarge] or [ErrLost].
var (
	// ErrFailed means that the program exited with a code other than 0.
	ErrFailed error = agent.Failed
	// ErrCrashed means that the program trapped, or ran out of memory.
	ErrCrashed error = agent.Crashed
	// ErrTimedOut means that the program ran for longer than its timeout.
	ErrTimedOut error = agent.TimedOut
	// ErrCancelled means that somebody else cancelled the agent.
	ErrCancelled error = agent.Cancelled
)

// Agent is a program to run on a worker. Only Module is required.
type Agent struct {
	// Module is a WASI preview 1 command of up to 64 MiB.
	Module []byte
	// Name is what the program is told that it is called, by default "agent". Args follow it.
	Name string
	Args []string
	// Env is the program's whole environment, each as NAME=VALUE.
	Env []string
	// Input is its standard input, of up to 16 MiB.
	Input []byte

	// Labels are those that the worker must have.
	Labels []string
	// Urgency is from 0 to 100, as in new(80), and by default 50. Higher runs sooner.
	Urgency *int
	// Cost is how long the program is expected to run, by default a second.
	Cost time.Duration
	// Timeout stops the program once it has run for this long. Waiting and compiling do not count. Zero means never.
	Timeout time.Duration
	// Memory limits the program's memory, in bytes. The default is 512 MiB.
	Memory int64

	// Log, if set, gets the program's standard error while it runs.
	Log io.Writer
	// Notify, if set, is told in a sentence when the agent is held up, or has started again.
	Notify func(text string)
}

// Result is how an agent ended.
type Result struct {
	// ID is set if the agent was accepted.
	ID string
	// State is done, failed, timed_out, cancelled or lost. It is empty if Run did not learn the end.
	State string
	// Output is what the program wrote to standard output.
	Output []byte
	// ExitCode is the program's own, or 134 if it trapped, or else 0.
	ExitCode int
	// Attempts counts the times that it was started.
	Attempts int
}

// Run has a worker at the client's station run an agent, and waits for its end. The error is nil only if it exited with 0.
//
// The agent survives the death of the worker or the station, so the program may run more than once; it has one result.
// Run waits while no worker suits the agent, and while its station is out of reach. If ctx ends, the agent is cancelled.
func (c *Client) Run(ctx context.Context, a Agent) (Result, error) {
	plan, err := a.plan()
	if err != nil {
		return Result{}, err
	}
	r := &agentRun{client: c, Agent: a, plan: plan}
	defer r.leave()
	if err = r.submit(ctx); err == nil {
		err = r.follow(ctx)
	}
	if err != nil && r.submitted && r.result.State == "" {
		r.cancel()
	}
	return r.result, err
}

// plan returns what the owner signs, but for its id.
func (a *Agent) plan() (*proto.AgentPlan, error) {
	urgency := agent.DefaultUrgency
	if a.Urgency != nil {
		urgency = *a.Urgency
	}
	if urgency < 0 || urgency > agent.MaxUrgency {
		return nil, fault.Invalid.Errorf("the urgency is %d; it must be from 0 to %d", urgency, agent.MaxUrgency)
	}
	if err := agent.CheckModule(a.Module); err != nil {
		return nil, err
	}
	step := &proto.AgentStep{
		Module: blob.Name(a.Module), Args: [][]byte{[]byte(cmp.Or(a.Name, "agent"))}, Labels: a.Labels,
		Cost: int64(a.Cost), Timeout: int64(a.Timeout), Memory: uint64(cmp.Or(a.Memory, agent.DefaultMemory)),
	}
	for _, arg := range a.Args {
		step.Args = append(step.Args, []byte(arg))
	}
	for _, variable := range a.Env {
		step.Env = append(step.Env, []byte(variable))
	}
	plan := &proto.AgentPlan{Steps: []*proto.AgentStep{step}, Input: blob.Pack(a.Input), Urgency: uint32(urgency)}
	return plan, agent.CheckPlan(plan)
}

func stateName(state proto.AgentState) string {
	return strings.ToLower(strings.TrimPrefix(state.String(), "AGENT_STATE_"))
}
