package node

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/baton/baton/internal/base/fault"
)

// stopPatience bounds the work of a clean stop.
const stopPatience = 5 * time.Second

// outlast lets a node's work go on after it has been asked to stop, since a clean stop needs its links and its port.
//
// It returns the context for that work, and a task to run beside it. When asked ends, the task calls leave,
// gives that a few seconds, and only then ends the work.
func outlast(asked context.Context, log *slog.Logger, leave func(context.Context)) (work context.Context, awaitStop Task) {
	work, stop := context.WithCancelCause(context.WithoutCancel(asked))
	return work, func(running context.Context) error {
		select {
		case <-running.Done(): // another task has failed, so there is nothing to stop cleanly
		case <-asked.Done():
			log.Info("stopping; a second signal stops at once")
			patience, cancel := context.WithTimeout(running, stopPatience)
			defer cancel()
			leave(patience)
		}
		// Calls that are under way end with this cause, and their callers must learn from it to try elsewhere.
		stop(fault.Unavailable.Errorf("this server is stopping; try again, or try another"))
		return nil
	}
}

// unlessStopped returns err, unless it only says that the node was asked to stop.
func unlessStopped(asked context.Context, err error) error {
	if asked.Err() == nil {
		return err
	}
	if errors.Is(err, asked.Err()) || errors.Is(err, context.Cause(asked)) || errors.Is(err, fault.Unavailable) {
		return nil
	}
	return err
}
