package node

import (
	"context"
	"time"

	"github.com/baton/baton/internal/base/bell"
)

// KeepTrying calls hold, which holds a link and says why it ended, again and again until ctx ends.
// It logs a cause with the warning, but not the same one twice running.
func (s *Self) KeepTrying(ctx context.Context, warning string, hold func() error) {
	var backoff bell.Backoff
	for last := ""; ; {
		start := time.Now()
		err := hold()
		if time.Since(start) > time.Minute {
			backoff, last = bell.Backoff{}, ""
		}
		if ctx.Err() == nil && err.Error() != last {
			s.log.Warn(warning, "cause", err)
			last = err.Error()
		}
		if !backoff.Sleep(ctx) {
			return
		}
	}
}
