package consensus

import (
	"context"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// gate holds whoever passes it until it is opened, or the test ends.
type gate struct {
	ctx     context.Context
	open    context.CancelFunc
	reached atomic.Bool
}

func (c *cluster) newGate() *gate {
	g := &gate{}
	g.ctx, g.open = context.WithCancel(c.ctx)
	return g
}

func (g *gate) pass() {
	g.reached.Store(true)
	<-g.ctx.Done()
}

// holdApply stops h's machine before its next entry.
func (c *cluster) holdApply(h *hub) *gate {
	g := c.newGate()
	h.machine.before.Store(new(func([][]byte) error {
		g.pass()
		return nil
	}))
	return g
}

// holdSync stops h's next sync of the write-ahead log.
func (c *cluster) holdSync(h *hub) *gate {
	g := c.newGate()
	h.onDisk.Store(new(func(op errorfs.Op) {
		if syncsLog(op) {
			g.pass()
		}
	}))
	return g
}
