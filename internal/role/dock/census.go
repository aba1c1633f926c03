package dock

import (
	"context"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/rules/agent/stationside"
)

// Census counts the dock's agents and workers, unless ctx ends first.
func (d *Dock) Census(ctx context.Context) (stationside.Census, bool) {
	counted := make(chan stationside.Census, 1)
	select {
	case d.requests <- request{apply: func(kv.Txn, int64) { counted <- d.rules.Census() }}:
	case <-ctx.Done():
	}
	select {
	case c := <-counted:
		return c, true
	case <-ctx.Done():
		return stationside.Census{}, false
	}
}
