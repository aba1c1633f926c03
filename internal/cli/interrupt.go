package cli

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

// tidyPatience is how long a command may go on after SIGINT or SIGTERM. That is enough to cancel an agent
// and close a client, with no station answering. One that takes longer is stuck, as in a read that nothing can end.
const tidyPatience = 12 * time.Second

// interrupts is what SIGINT and SIGTERM do to every command.
//
// The first ends the command's context, so that it can tidy up. The process then dies by that signal, and does not
// merely exit: only so does a shell know to stop its script. The second signal ends the process at once.
type interrupts struct {
	// came is closed once signal is set.
	came   chan struct{}
	signal syscall.Signal
	// left is set once the command has taken on the job of ending after a signal.
	left atomic.Bool
}

// watchInterrupts returns a context that the first signal ends, with a signalExit as its cause.
func watchInterrupts() (_ context.Context, _ *interrupts, stop func()) {
	i := &interrupts{came: make(chan struct{})}
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	finished := make(chan struct{}) // closed when the command has ended
	done := make(chan struct{})     // closed when the goroutine below has
	go func() {
		defer close(done)
		select {
		case s := <-signals:
			i.signal = s.(syscall.Signal)
		case <-finished:
		}
		signal.Stop(signals) // so that a second signal has its usual effect
		if i.signal == 0 {
			return
		}
		close(i.came)
		cancel(signalExit{signal: i.signal})
		select {
		case <-time.After(tidyPatience):
			if !i.left.Load() {
				os.Exit(signalExit{signal: i.signal}.die())
			}
		case <-finished:
		}
	}()
	return ctx, i, func() {
		close(finished)
		<-done
		cancel(nil)
	}
}

// leaveToCommand lets the running command take its time after a signal, and end the process as it sees fit.
func (i *interrupts) leaveToCommand() { i.left.Store(true) }

// takeBack undoes leaveToCommand.
func (i *interrupts) takeBack() { i.left.Store(false) }

// fatal returns the signal that the process should die by, or 0.
func (i *interrupts) fatal() syscall.Signal {
	select {
	case <-i.came:
		if !i.left.Load() {
			return i.signal
		}
	default:
	}
	return 0
}

// untilStopped marks commands for which a signal is the ordinary way to stop, and so no failure.
func (a *app) untilStopped(commands ...*cobra.Command) []*cobra.Command {
	for _, cmd := range commands {
		run := cmd.RunE
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			a.interrupts.leaveToCommand()
			return run(cmd, args)
		}
	}
	return commands
}
