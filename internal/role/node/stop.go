package node

import (
	"context"
	"log/slog"
	"time"
)

// stopPatience bounds the work of a clean stop.
const stopPatience = 5 * time.Second

// Outlast returns a context for a node's work, which goes on after asked has ended until leave has returned.
// The caller runs wait as one of the node's tasks. The context that leave gets ends after a few seconds.
func Outlast(asked context.Context, log *slog.Logger, leave func(context.Context)) (work context.Context, wait func(running context.Context) error) {
	work, stop := context.WithCancelCause(context.WithoutCancel(asked))
	return work, func(running context.Context) error {
		select {
		case <-running.Done():
		case <-asked.Done():
			log.Info("stopping; a second signal stops at once")
			patience, cancel := context.WithTimeout(running, stopPatience)
			defer cancel()
			leave(patience)
		}
		stop(context.Cause(asked))
		return nil
	}
}
