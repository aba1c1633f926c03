// Package sandbox runs WebAssembly guests in child processes.
//
// A runtime in this process could not contain a guest: one that spins stalls the collector, and compiling
// is not counted against its memory. So each guest has a child to itself, which is watched and killed from outside.
package sandbox

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/proto"
)

const (
	// A child may use its guest's memory, plus this much for itself and the code that it caches,
	childOverhead = 512 << 20
	// plus this many times the module's size for compiling it.
	compileFactor = 64

	memoryPoll = 50 * time.Millisecond
	logBatch   = 128 << 10
)

// Pool keeps children between guests. It never has more than the most guests that ran at once.
type Pool struct {
	// Command starts a process that calls Serve.
	Command []string

	mu   sync.Mutex
	idle []*child
}

// Guest is one run of a module.
type Guest struct {
	// Code is the directory that a Library gave for the step's module.
	Code  string
	Step  *proto.AgentStep
	Input []byte
	// Log gets standard error. While it blocks, so does the guest.
	Log io.Writer
}

// Run returns how a guest ended, and what it had printed. If ctx ends first, the guest is killed.
func (p *Pool) Run(ctx context.Context, g Guest) (*proto.AgentOutcome, []byte) {
	c, err := p.take(g.Code)
	if err != nil {
		return failure(fault.CannotRun.Errorf("the worker cannot start a sandbox: %w", err)), nil
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	finished := make(chan struct{})
	var guard sync.WaitGroup
	guard.Go(func() { c.guard(running, stop, finished, g.Step) })

	var output bytes.Buffer
	outcome, err := c.converse(g, &output, stop)
	close(finished)
	guard.Wait()
	cause := context.Cause(running)
	if err == nil && cause == nil {
		c.code = g.Code
		p.mu.Lock()
		defer p.mu.Unlock()
		p.idle = append(p.idle, c)
		return outcome, output.Bytes()
	}
	c.close()
	switch {
	case err == nil: // it ended just before it was to be stopped
	case cause != nil:
		outcome = failure(cause)
	default:
		outcome = failure(agent.Crashed.Errorf("the sandbox ended unexpectedly (%s); check the worker's memory, and run the agent again", c.lastWords()))
	}
	return outcome, output.Bytes()
}

func failure(err error) *proto.AgentOutcome {
	if errors.Is(err, agent.TimedOut) {
		return agent.Failure(proto.AgentState_AGENT_STATE_TIMED_OUT, err)
	}
	return agent.Failure(proto.AgentState_AGENT_STATE_FAILED, err)
}

// take returns an idle child, by choice one that has just run the same code, or else a new one.
func (p *Pool) take(code string) (*child, error) {
	p.mu.Lock()
	for len(p.idle) > 0 {
		last := len(p.idle) - 1
		for i, c := range p.idle {
			if c.code == code {
				p.idle[i], p.idle[last] = p.idle[last], c
				break
			}
		}
		c := p.idle[last]
		if p.idle = p.idle[:last]; c.alive() {
			p.mu.Unlock()
			return c, nil
		}
		c.close()
	}
	p.mu.Unlock()
	return startChild(p.Command)
}

// Close ends the children. No guest may be running.
func (p *Pool) Close() {
	for _, c := range p.idle {
		c.close()
	}
	p.idle = nil
}

// guard kills the child if ctx ends before its guest has finished, and ends ctx if the child outgrows its memory.
func (c *child) guard(ctx context.Context, stop context.CancelCauseFunc, finished <-chan struct{}, step *proto.AgentStep) {
	poll := time.NewTicker(memoryPoll)
	defer poll.Stop()
	for {
		select {
		case <-finished:
			return
		case <-ctx.Done():
			c.kill()
			return
		case <-poll.C:
			if resident(c.cmd.Process.Pid) > step.Memory+childOverhead+compileFactor*step.Module.GetSize() {
				stop(outOfMemory(step.Memory))
			}
		}
	}
}

// converse gives the child a guest, and listens until it has ended. It calls stop if the guest passes a limit.
func (c *child) converse(g Guest, output *bytes.Buffer, stop context.CancelCauseFunc) (*proto.AgentOutcome, error) {
	if err := send(c.orders, &proto.SandboxOrder{Code: []byte(g.Code), Step: g.Step, Input: g.Input}); err != nil {
		return nil, err
	}
	var log bytes.Buffer
	for logged := 0; ; {
		event := new(proto.SandboxEvent)
		err := receive(c.events, event)
		var refusal error
		switch body := event.Body.(type) {
		case *proto.SandboxEvent_Started:
			if timeout := time.Duration(g.Step.Timeout); timeout > 0 {
				defer time.AfterFunc(timeout, func() {
					stop(agent.TimedOut.Errorf("the agent was stopped after %v, its timeout", timeout))
				}).Stop()
			}
		case *proto.SandboxEvent_Output:
			if output.Write(body.Output); output.Len() > agent.MaxState {
				output.Reset()
				refusal = fault.TooLarge.Errorf("the agent was stopped: its output passed %d MiB, the limit of an agent's state", agent.MaxState>>20)
			}
		case *proto.SandboxEvent_Log:
			log.Write(body.Log[:min(len(body.Log), agent.MaxLog-logged)])
			if logged += len(body.Log); logged > agent.MaxLog {
				refusal = fault.TooLarge.Errorf("the agent was stopped: its standard error passed %d MiB, the limit of an agent's log", agent.MaxLog>>20)
			}
		}
		// What piled up in the pipe during one write to the log goes in the next.
		last := err != nil || refusal != nil || event.GetEnded() != nil
		if log.Len() > 0 && (last || c.events.Buffered() == 0 || log.Len() >= logBatch) {
			if _, err := log.WriteTo(g.Log); err != nil {
				refusal = err
			}
		}
		if refusal != nil {
			stop(refusal)
			return nil, refusal
		}
		if last {
			return event.GetEnded(), err
		}
	}
}
