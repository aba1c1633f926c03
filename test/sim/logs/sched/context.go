package sched

import (
	"context"
	"time"
)

// The names in this file stand for those of package context.

func WithCancelCause(parent context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	return ctx, func(cause error) {
		cancel(cause)
		s.touched = everything // it has closed the channels of all its descendants
	}
}

func WithCancel(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := WithCancelCause(parent)
	return ctx, func() { cancel(nil) }
}

// WithTimeout differs from the real one in that only context.Cause tells of the deadline. Err says context.Canceled.
func WithTimeout(parent context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return WithTimeoutCause(parent, d, context.DeadlineExceeded)
}

func WithTimeoutCause(parent context.Context, d time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := WithCancelCause(parent)
	deadline := schedule(d, s.process, func() { cancel(cause) })
	return ctx, func() {
		deadline.do = nil
		cancel(nil)
	}
}
