package hub

import (
	"context"

	"github.com/baton/baton/internal/kv"
	"github.com/baton/baton/internal/proto"
	"github.com/baton/baton/internal/wire"
)

// agents is the hub's side of that service.
type agents struct{ hub *hub }

// newAgents is called before the hub's consensus has started.
func newAgents(h *hub) *agents { return &agents{hub: h} }

// run does the service's own work once the hub votes. An error stops the hub.
func (x *agents) run(context.Context) error { return nil }

// stationLinked is called for each bulk link, before its first frame.
func (x *agents) stationLinked(link *stationLink) wire.Handler { return wire.Refuser(link.Conn) }

// committed is called on the applying goroutine once what was applied can be read.
func (x *agents) committed() {}

// restored is called on the applying goroutine after a snapshot has replaced the state.
func (x *agents) restored() {}

func (x *agents) applyBlob(kv.Txn, int64, *proto.BlobCommand) any { return wire.Unexpected() }
