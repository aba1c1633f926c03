package bell

import (
	"context"
	"sync/atomic"
	"time"
)

// steadyAfter is how long a link must last to count as having worked. One that ends sooner is just another failed try,
// or a server that accepts callers only to drop them would be dialled forty times a second.
const steadyAfter = time.Second

// Reconnect holds a link for as long as it is wanted, and makes a new one whenever the last has ended.
//
// It pauses before each new try, as Backoff does, and the pauses grow while the tries fail.
// Once a link has been steady, the next failure starts afresh: its pause is the shortest, and its cause is news.
type Reconnect struct {
	// Hold makes one link, serves it until it ends, and says why it ended or could not be made. It never returns nil.
	// It calls up, from any goroutine, once the link works.
	Hold func(ctx context.Context, up func()) error
	// Fatal, if set, picks the causes that no further try can mend.
	Fatal func(cause error) bool
	// Warn, if set, is told why a try failed, unless the try before failed with the same words.
	Warn func(cause error)
}

// Run returns nil when ctx has ended, or else the first fatal cause.
func (r Reconnect) Run(ctx context.Context) error {
	var (
		backoff   Backoff
		lastCause string
	)
	for {
		steady, cause := r.try(ctx)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // the link ended because it is no longer wanted
		}
		if r.Fatal != nil && r.Fatal(cause) {
			return cause
		}
		if steady {
			backoff = Backoff{}
			lastCause = ""
		}
		if r.Warn != nil && cause.Error() != lastCause {
			r.Warn(cause)
		}
		lastCause = cause.Error()
		if !backoff.Sleep(ctx) {
			return nil
		}
	}
}

// try calls Hold once. Time spent in dialling does not make a link steady.
func (r Reconnect) try(ctx context.Context) (steady bool, cause error) {
	var upSince atomic.Pointer[time.Time]
	cause = r.Hold(ctx, func() {
		now := time.Now()
		upSince.CompareAndSwap(nil, &now)
	})
	since := upSince.Load()
	return since != nil && time.Since(*since) > steadyAfter, cause
}
