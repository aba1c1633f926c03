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
	// successor is the same leg, if that was retried after a cancel while this attempt was still being stopped.
	// It joins the desk once this one has gone. It is guarded by the link's mutex.
	successor *attempt
}

// runner is a goroutine that goes on from one attempt to the one that gets its slot.
// A new one for each would have to grow its stack again, which is much of what a brief step costs.
type runner struct {
	next *attempt
	left leftover
}

func (r *runner) run(w *worker) {
	defer w.dropLeftover(&r.left)
	for r.next != nil {
		a := r.next
		r.next = nil
		a.run(r)
	}
}

// run is the whole life of an active attempt.
func (a *attempt) run(r *runner) {
	l := a.link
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
	if err := a.execute(finished, &r.left); err != nil {
		finished.Outcome = failure(err)
	}
	_ = l.WaitForRoom(a.ctx) // it fails only if nobody wants the result any more
	l.change(func(tx kv.Txn) {
		// A broken link is the dock's to judge: it must not be reported as the agent's own failure.
		if a.ctx.Err() == nil {
			a.reportSoon(&proto.AgentFrame{Body: &proto.AgentFrame_Finished_{Finished: finished}})
		}
		delete(l.active, a.Attempt.Id)
		if a.hold == nil { // or else the runner has yet to wait for the locks to go
			l.ending = r
		}
		ticket := agent.NewTicket(a.Leg, a.step)
		l.desk.Done(ticket.Rank(l.Offer).Owner)
		l.tuner.Finished(ticket.Cost)
		if a.successor != nil {
			l.enqueue(tx, a.successor)
		}
	})
}

// awaitLocks tells the desk how the wait for the step's locks goes, until the desk starts the attempt or the wait fails.
// It reports whether the attempt has started. If not, it is no longer this worker's.
func (a *attempt) awaitLocks() bool {
	desk := &a.link.desk
	granted := a.hold.granted
	delayed := time.After(lockPatience)
	for {
		select {
		case <-delayed:
			a.whileActive(func(kv.Txn) { desk.Delayed(a.Attempt.Id) })
		case <-granted:
			granted = nil // it stays closed, and must be told only once
			a.whileActive(func(kv.Txn) { desk.Granted(a.Attempt.Id) })
		case <-a.slot:
			return true
		case <-a.ctx.Done():
			return a.stopWaiting()
		case <-a.hold.ctx.Done():
			return a.stopWaiting()
		}
	}
}

// stopWaiting gives back an attempt that will not get its locks. The desk may have started it
// at the same moment. Then it stays, and stopWaiting reports that.
func (a *attempt) stopWaiting() (started bool) {
	l := a.link
	a.whileActive(func(tx kv.Txn) {
		started = a.started
		cause := context.Cause(a.hold.ctx) // before withdraw ends the hold
		if !l.withdraw(tx, a.Attempt.Id) {
			return
		}
		if cause == nil || errors.Is(cause, fault.Lost) || errors.Is(cause, fault.Unavailable) {
			// Nothing has run, so it can simply queue again.
			l.report(&proto.AgentFrame{Body: &proto.AgentFrame_Returned{Returned: a.Attempt}})
			return
		}
		l.reportFailure(a.Attempt, fault.CodeOf(cause).Errorf("the step cannot have its locks: %w", cause))
	})
	return started
}

// whileActive makes a change, unless the attempt has been withdrawn. Another of the same leg may be in its place by now.
func (a *attempt) whileActive(change func(kv.Txn)) {
	a.link.change(func(tx kv.Txn) {
		if a.link.active[a.Attempt.Id] == a {
			change(tx)
		}
	})
}

// reportFailure ends an attempt that never ran.
func (l *link) reportFailure(attempt *proto.AgentAttempt, cause error) {
	finished := &proto.AgentFrame_Finished{Attempt: attempt, Outcome: failure(cause)}
	l.report(&proto.AgentFrame{Body: &proto.AgentFrame_Finished_{Finished: finished}})
}

// ask makes a call for an attempt. If the dock is stopping it ends the link, so that the attempt is lost and not failed.
func (l *link) ask(ctx context.Context, f *proto.Frame) (*proto.Frame, error) {
	l.flushReports() // the dock drops the log of an attempt that it does not know to have started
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
