package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/run/wrapper"
)

const (
	lookEvery = 50 * time.Millisecond
	// briefRun is how long a run goes unwatched, unless it is to be stopped. One that ends sooner is spared the cost of a goroutine.
	briefRun = 10 * time.Millisecond
	// killMargin is how long before its hold runs out a step is killed.
	killMargin = 200 * time.Millisecond
)

// watch keeps one run within its limits. The first that it passes is the reason that it is killed.
type watch struct {
	Guest
	guard  *guard // nil if nothing needs one
	kill   func()
	memory func() error

	ctx      context.Context
	stop     context.CancelCauseFunc
	finished chan struct{}
	looker   *time.Timer // starts look
	looked   chan struct{}
	calm     func() bool // keeps the end of ctx from starting look

	since       time.Time
	took        time.Duration
	timeout     *time.Timer
	output      bytes.Buffer
	logged      int
	madeNothing bool
}

func lapsed(hold wrapper.Hold) error {
	return fault.Lost.Errorf("%w", cmp.Or(context.Cause(hold.Context()), errors.New("its hold on its locks was not renewed in time")))
}

// begin watches until end is called.
func (w *watch) begin(ctx context.Context) {
	w.ctx, w.stop = context.WithCancelCause(ctx)
	w.finished = make(chan struct{})
	w.looked = make(chan struct{})
	w.looker = time.AfterFunc(briefRun, w.look)
	w.calm = context.AfterFunc(w.ctx, func() {
		if w.looker.Stop() {
			w.look()
		}
	})
}

// look runs until the run has finished, or has been killed.
func (w *watch) look() {
	defer close(w.looked)
	poll := time.NewTicker(lookEvery)
	defer poll.Stop()
	for {
		select {
		case <-w.finished:
			return
		case <-w.ctx.Done():
			w.kill()
			return
		case <-poll.C:
			w.checkHold()
			if err := w.memory(); err != nil {
				w.stop(err)
			}
		}
	}
}

func (w *watch) checkHold() {
	if w.Hold != nil && !w.guard.renew() {
		w.stop(lapsed(w.Hold))
	}
}

// started begins the guest's time.
func (w *watch) started(since time.Time) {
	w.since = since
	if timeout := time.Duration(w.Step.Timeout); timeout > 0 {
		w.timeout = time.AfterFunc(timeout-time.Since(since), func() {
			w.stop(fault.TimedOut.Errorf("the agent was stopped after %v, its timeout", timeout))
		})
	}
}

func (w *watch) hasStarted() bool { return !w.since.IsZero() }

// end returns why the guest was stopped, or nil.
func (w *watch) end() error {
	defer w.stop(nil)
	close(w.finished)
	w.calm()
	if !w.looker.Stop() {
		<-w.looked
	}
	w.checkHold() // the guard may have killed the guest since the last look
	if w.timeout != nil {
		w.timeout.Stop()
	}
	if w.hasStarted() {
		w.took = time.Since(w.since)
	}
	return context.Cause(w.ctx)
}

func (w *watch) result(outcome *proto.AgentOutcome) Result {
	return Result{Outcome: outcome, Output: w.output.Bytes(), Took: w.took, MadeNothing: w.madeNothing}
}

// print keeps a guest's output. Past the limit it drops all of that, and stops the guest.
func (w *watch) print(data []byte) (err error) {
	w.output.Write(data)
	if w.output.Len() > agent.MaxState {
		w.output.Reset()
		err = fault.TooLarge.Errorf("the agent was stopped: its output passed %d MiB, the limit of an agent's state", agent.MaxState>>20)
		w.stop(err)
	}
	return err
}

// log passes on as much of a guest's log as the limit allows. After an error, call it no more.
func (w *watch) log(data []byte) error {
	room := agent.MaxLog - w.logged
	_, err := w.Log.Write(data[:min(len(data), room)])
	w.logged += len(data)
	if w.logged > agent.MaxLog {
		err = fault.TooLarge.Errorf("the agent was stopped: its standard error passed %d MiB, the limit of an agent's log", agent.MaxLog>>20)
	}
	if err != nil {
		w.stop(err)
	}
	return err
}
