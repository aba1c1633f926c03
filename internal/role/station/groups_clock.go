package station

import (
	"context"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
)

// clockInterval is how often the relay compares this machine's clock with the log's time.
const clockInterval = 10 * time.Second

// serve has the relay use a link to a hub until it ends.
//
// The hubs must know whether a stored message was written before its group was deleted. No clock but theirs can be
// trusted with that, so nothing is sent until the relay can give times by it.
func (r *relay) serve(ctx context.Context, hub *wire.Conn) {
	r.compareClocks(ctx, hub)
	r.link(hub)
	defer r.link(nil)
	for bell.Sleep(ctx, clockInterval) {
		r.compareClocks(ctx, hub)
	}
}

// compareClocks errs by up to a round trip, towards a later time: a message for a group that was just made must get in.
func (r *relay) compareClocks(ctx context.Context, hub *wire.Conn) {
	asked := time.Now().UnixNano()
	reply, err := hub.Call(ctx, (&proto.GroupFrame{Body: &proto.GroupFrame_Clock{}}).Frame())
	if err != nil { // the link has ended, or the hub is an older one that has no use for times
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ahead = reply.GetGroup().GetClock() - asked
}
