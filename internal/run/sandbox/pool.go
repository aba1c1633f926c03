// Package sandbox runs a worker's steps, WebAssembly guests and native services, in child processes.
//
// A runtime in this process could not contain a guest: one that spins stalls the collector, and compiling
// is not counted against its memory. So each guest has a child to itself, which is watched and killed from outside.
package sandbox

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/run/wrapper"
)

const (
	// A child may use its guest's memory, plus this much for itself and the code that it caches,
	childOverhead = 512 << 20
	// plus this many times the module's size for compiling it.
	compileFactor = 64

	logBatch = 128 << 10
)

// Pool keeps children between guests. It never has more than the most guests that ran at once.
type Pool struct {
	// Command starts a process that calls Serve.
	Command []string
	// Guard starts a process that calls guard.Serve.
	Guard []string

	mu   sync.Mutex
	idle []*child
	// guards have nothing to guard.
	guards []*guard
}

// Result is how a guest ended, what it had printed, and how long it ran.
type Result struct {
	Outcome *proto.AgentOutcome
	Output  []byte
	Took    time.Duration
	// MadeNothing is set if a module is known to have made no file or directory.
	MadeNothing bool
	// Brief is set if a service succeeded within moments, and left no process.
	Brief bool
}

// Guest is one run of a module or a service.
type Guest struct {
	// Code is the directory that a Library gave for the step's module.
	Code  string
	Step  *proto.AgentStep
	Input []byte
	// Mounts are the directories that a module sees.
	Mounts []*proto.SandboxMount
	// Hold, if set, is the locks that the guest must not outlive.
	Hold wrapper.Hold
	// Log gets standard error. While it blocks, so does the guest.
	Log io.Writer
}

// Run runs a module. If ctx ends first, the guest is killed. It is dead by the time that Run returns.
func (p *Pool) Run(ctx context.Context, g Guest) Result {
	c, err := p.take(g.Code)
	if err != nil {
		return Result{Outcome: failure(fault.CannotRun.Errorf("the worker cannot start a sandbox: %w", err))}
	}
	w := &watch{Guest: g, kill: c.kill, memory: func() error { return c.checkMemory(g.Step) }}
	if g.Hold != nil {
		w.guard, err = startGuard(p.Guard, c.cmd.Process.Pid, g.Hold)
		if err != nil {
			c.close()
			return Result{Outcome: failure(err)}
		}
	}
	w.begin(ctx)
	outcome, err := c.converse(w)
	cause := w.end()
	w.guard.dismiss()
	if err == nil && cause == nil {
		c.code = ""
		if w.hasStarted() {
			c.code = g.Code
		}
		p.put(c)
		return w.result(outcome)
	}
	c.close()
	if cause == nil {
		cause = fault.Crashed.Errorf("the sandbox ended unexpectedly (%s); check the worker's memory, and run the agent again", c.lastWords())
	}
	// A guest that ended just before it was to be stopped keeps its outcome, unless it may have outrun its locks.
	if err != nil || errors.Is(cause, fault.Lost) {
		outcome = failure(cause)
	}
	return w.result(outcome)
}

// checkMemory returns an error if the child has grown past what a step allows.
func (c *child) checkMemory(step *proto.AgentStep) error {
	allowed := step.Memory + childOverhead + compileFactor*step.Module.GetSize()
	if resident(c.cmd.Process.Pid) > allowed {
		return outOfMemory(step.Memory)
	}
	return nil
}

func failure(err error) *proto.AgentOutcome {
	switch fault.CodeOf(err) {
	case fault.TimedOut:
		return agent.Failure(proto.AgentState_AGENT_STATE_TIMED_OUT, err)
	case fault.Lost:
		return agent.Failure(proto.AgentState_AGENT_STATE_LOST, err)
	default:
		return agent.Failure(proto.AgentState_AGENT_STATE_FAILED, err)
	}
}

// take returns an idle child, by choice one that has just run the same code, or else a new one.
func (p *Pool) take(code string) (*child, error) {
	for {
		c := p.takeIdle(code)
		if c == nil {
			return startChild(p.Command)
		}
		if c.alive() {
			return c, nil
		}
		c.close()
	}
}

// takeIdle returns nil if no child is idle. With none that ran this code, it takes the last in the list.
func (p *Pool) takeIdle(code string) *child {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	last := len(p.idle) - 1
	i := slices.IndexFunc(p.idle, func(c *child) bool { return c.code == code })
	if i < 0 {
		i = last
	}
	c := p.idle[i]
	p.idle[i] = p.idle[last]
	p.idle = p.idle[:last]
	return c
}

// put takes back a child whose guest has ended by itself.
func (p *Pool) put(c *child) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, c)
}

// Close ends the children. No guest may be running.
func (p *Pool) Close() {
	for _, c := range p.idle {
		c.close()
	}
	for _, g := range p.guards {
		g.dismiss()
	}
	p.idle, p.guards = nil, nil
}

// converse gives the child a guest, and listens until it has ended or has passed a limit.
func (c *child) converse(w *watch) (*proto.AgentOutcome, error) {
	order := &proto.SandboxOrder{Code: []byte(w.Code), Step: w.Step, Input: w.Input, Mounts: w.Mounts, Timed: c.code == w.Code}
	if order.Timed {
		w.started(time.Now())
	}
	if err := send(c.orders, order); err != nil {
		return nil, err
	}
	var log bytes.Buffer
	for {
		event := new(proto.SandboxEvent)
		err := receive(c.events, event)
		switch body := event.Body.(type) {
		case *proto.SandboxEvent_Started:
			w.started(time.Now())
		case *proto.SandboxEvent_Output:
			err = w.print(body.Output)
		case *proto.SandboxEvent_Log:
			log.Write(body.Log)
		}
		// What piled up in the pipe during one write to the log goes in the next.
		last := err != nil || event.GetEnded() != nil
		logDue := last || c.events.Buffered() == 0 || log.Len() >= logBatch
		if logDue && log.Len() > 0 {
			if err := w.log(log.Bytes()); err != nil {
				return nil, err
			}
			log.Reset()
		}
		if last {
			w.madeNothing = err == nil && event.MadeNothing
			return event.GetEnded(), err
		}
	}
}
