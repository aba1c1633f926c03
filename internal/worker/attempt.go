package worker

import (
	"context"
	"errors"
	"io"

	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/blob"
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/proto"
	"github.com/baton/baton/internal/sandbox"
)

// execute fetches what an attempt needs, runs it, and leaves its output at the dock.
func (l *link) execute(ctx context.Context, attempt *proto.AgentAttempt, plan *proto.AgentPlan) *proto.AgentOutcome {
	step := plan.Steps[0]
	code, giveBack, err := l.library.Borrow(ctx, step.Module, func(w io.Writer) error { return blob.Download(ctx, l.ask, step.Module, w) })
	if err != nil {
		return failure(fault.CannotRun.Errorf("the worker cannot get the module: %w", err))
	}
	defer giveBack()
	input, err := blob.Fetch(ctx, l.ask, plan.Input)
	if err != nil {
		return failure(fault.CannotRun.Errorf("the worker cannot get the input: %w", err))
	}
	outcome, output := l.pool.Run(ctx, sandbox.Guest{Code: code, Step: step, Input: input, Log: log{ctx, l, attempt}})
	outcome.Output = blob.Pack(output)
	if err := blob.Upload(ctx, l.ask, outcome.Output, output); err != nil {
		return failure(fault.CodeOf(err).Errorf("the dock cannot keep the agent's output: %w", err))
	}
	return outcome
}

// ask makes a call for an attempt. If the dock is stopping it ends the link, so that the attempt is lost and not failed.
func (l *link) ask(ctx context.Context, f *proto.Frame) (*proto.Frame, error) {
	reply, err := l.Call(ctx, f)
	if errors.Is(err, fault.Unavailable) {
		l.Fail(err)
	}
	return reply, err
}

func failure(err error) *proto.AgentOutcome {
	return agent.Failure(proto.AgentState_AGENT_STATE_FAILED, err)
}

// log is an attempt's log. A write returns once the dock has it, so a guest cannot outrun the dock's disk.
type log struct {
	ctx     context.Context
	link    *link
	attempt *proto.AgentAttempt
}

func (g log) Write(data []byte) (int, error) {
	f := &proto.AgentFrame{Body: &proto.AgentFrame_Log_{Log: &proto.AgentFrame_Log{Attempt: g.attempt, Data: data}}}
	if _, err := g.link.ask(g.ctx, f.Frame()); err != nil {
		return 0, err
	}
	return len(data), nil
}
