package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

// lockPatience is how long a slot is kept for an attempt that has asked for its locks.
const lockPatience = 250 * time.Millisecond

// attempt is one try at a step. Until it is active it has only what is on the disk.
type attempt struct {
	link *link
	*proto.AgentFrame_Assign
	plan *proto.AgentPlan
	step *proto.AgentStep

	ctx     context.Context
	stop    context.CancelFunc
	hold    *hold         // nil if the step has no locks
	slot    chan struct{} // closed when started is set
	started bool          // guarded by the link's mutex
}

// run is the whole life of an active attempt.
func (a *attempt) run() {
	l, id := a.link, a.Attempt.Id
	defer a.stop()
	if a.hold != nil {
		var keeper sync.WaitGroup
		keeper.Go(a.hold.keep)
		defer keeper.Wait()
		defer a.hold.release()
		if !a.awaitLocks() {
			return
		}
	}
	<-a.slot // the dock drops any log that comes before the report of the start
	finished := &proto.AgentFrame_Finished{Attempt: a.Attempt}
	if err := a.execute(finished); err != nil {
		finished.Outcome = failure(err)
	}
	_ = l.WaitForRoom(a.ctx) // it fails only if nobody wants the result any more
	l.change(func(kv.Txn) {
		// A broken link is the dock's to judge: it must not be reported as the agent's own failure.
		if a.ctx.Err() == nil {
			l.report(&proto.AgentFrame{Body: &proto.AgentFrame_Finished_{Finished: finished}})
		}
		delete(l.active, id)
		l.desk.Done()
		l.tuner.Finished(agent.NewTicket(a.Leg, a.step).Cost)
	})
}

// awaitLocks reports whether the attempt has started. If not, it is no longer this worker's.
func (a *attempt) awaitLocks() bool {
	l, id := a.link, a.Attempt.Id
	whileActive := func(change func(kv.Txn)) {
		l.change(func(tx kv.Txn) {
			if l.active[id] == a {
				change(tx)
			}
		})
	}
	for granted, delayed := a.hold.granted, time.After(lockPatience); ; {
		select {
		case <-delayed:
			whileActive(func(kv.Txn) { l.desk.Delayed(id) })
			continue
		case <-granted:
			granted = nil
			whileActive(func(kv.Txn) { l.desk.Granted(id) })
			continue
		case <-a.slot:
			return true
		case <-a.ctx.Done():
		case <-a.hold.ctx.Done():
		}
		started := false
		whileActive(func(tx kv.Txn) {
			cause := context.Cause(a.hold.ctx)
			switch started = a.started; {
			case !l.withdraw(tx, id):
			case cause == nil, errors.Is(cause, fault.Lost), errors.Is(cause, fault.Unavailable): // nothing has run, so it can simply queue again
				l.report(&proto.AgentFrame{Body: &proto.AgentFrame_Returned{Returned: a.Attempt}})
			default:
				outcome := failure(fault.CodeOf(cause).Errorf("the step cannot have its locks: %w", cause))
				l.report(&proto.AgentFrame{Body: &proto.AgentFrame_Finished_{Finished: &proto.AgentFrame_Finished{Attempt: a.Attempt, Outcome: outcome}}})
			}
		})
		return started
	}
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

// Write adds to the attempt's log. It returns once the dock has that, so a guest cannot outrun the dock's disk.
func (a *attempt) Write(data []byte) (int, error) {
	f := &proto.AgentFrame{Body: &proto.AgentFrame_Log_{Log: &proto.AgentFrame_Log{Attempt: a.Attempt, Data: data}}}
	if _, err := a.link.ask(a.ctx, f.Frame()); err != nil {
		return 0, err
	}
	return len(data), nil
}
