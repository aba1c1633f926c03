package outbox

import (
	"context"
	"time"

	"github.com/baton/baton/internal/rules/group"
)

// Settle reports whether the outbox has no message to a group. It waits for those that are likely to be answered soon.
func (o *Outbox) Settle(ctx context.Context, ref group.Ref) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.rules.Has(ref) {
		delete(o.unsettled, ref)
		return true
	}
	if o.unsettled[ref] {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for o.rules.Has(ref) && !o.rules.Rests(ref) && ctx.Err() == nil {
		o.awaitAnswer(ctx)
	}
	if o.rules.Has(ref) { // its log is out of reach, so the next message need not wait to find that out
		o.unsettled[ref] = true
	}
	return !o.unsettled[ref]
}
