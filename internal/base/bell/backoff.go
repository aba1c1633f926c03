package bell

import (
	"context"
	"math/rand/v2"
	"time"
)

// Backoff spaces out retries, from 25 ms up to a second, with jitter. The zero value is at its start.
type Backoff struct{ last time.Duration }

// Sleep waits for the next retry, and reports whether ctx is still live.
func (b *Backoff) Sleep(ctx context.Context) bool {
	b.last = min(max(2*b.last, 25*time.Millisecond), time.Second)
	return Sleep(ctx, b.last/2+rand.N(b.last/2))
}
