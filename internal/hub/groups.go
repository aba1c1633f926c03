package hub

import (
	"context"

	"github.com/baton/baton/internal/kv"
	"github.com/baton/baton/internal/proto"
	"github.com/baton/baton/internal/wire"
)

// groups is the hub's side of that service.
type groups struct{ hub *hub }

// newGroups is called before the hub's consensus has started.
func newGroups(h *hub) *groups { return &groups{hub: h} }

// run does the service's own work once the hub votes. An error stops the hub.
func (x *groups) run(context.Context) error { return nil }

// stationLinked is called for each bulk link, before its first frame.
func (x *groups) stationLinked(link *stationLink) wire.Handler { return wire.Refuser(link.Conn) }

// committed is called on the applying goroutine once what was applied can be read.
func (x *groups) committed() {}

// restored is called on the applying goroutine after a snapshot has replaced the state.
func (x *groups) restored() {}

func (x *groups) apply(kv.Txn, int64, *proto.GroupCommand) any { return wire.Unexpected() }
