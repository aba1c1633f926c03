package station

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/steady"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/group"
)

// clockInterval is how often the relay compares the station's clock with the log's time.
const clockInterval = 10 * time.Second

// logClock is the station's own clock, and what it knows of the log's time.
type logClock struct {
	*steady.Clock
	// ahead is how far the log's time is ahead of it, in nanoseconds.
	ahead atomic.Int64
	// rules is the version of the log's rules, which comes with its time.
	rules atomic.Uint32
	// compared is closed once a hub has been asked.
	compared chan struct{}
	first    sync.Once
}

func newLogClock(own *steady.Clock) *logClock {
	return &logClock{Clock: own, compared: make(chan struct{})}
}

// serve has the relay use a link to a hub until it ends.
//
// The hubs must know whether a message has expired, or was written before its group was deleted. No clock but theirs
// can be trusted with that, so nothing is sent until the relay can give times by it.
func (r *relay) serve(ctx context.Context, hub *wire.Conn) {
	r.consult(ctx, hub)
	r.link(hub)
	defer r.link(nil)
	for bell.Sleep(ctx, clockInterval) {
		r.consult(ctx, hub)
	}
}

// consult asks a hub for its time and its version of the rules. The spool saves a new version.
func (r *relay) consult(ctx context.Context, hub *wire.Conn) {
	before := r.clock.rules.Load()
	r.clock.compare(ctx, hub)
	if r.clock.rules.Load() != before {
		r.wing.station.groups.spool.nudge()
	}
}

// compare errs by up to a round trip, towards a later time: a message for a group that was just made must get in.
func (c *logClock) compare(ctx context.Context, hub *wire.Conn) {
	asked := c.Now()
	reply, err := hub.Call(ctx, (&proto.GroupFrame{Body: &proto.GroupFrame_Clock{}}).Frame())
	if hub.Err() != nil {
		return
	}
	defer c.first.Do(func() { close(c.compared) })
	c.rules.Store(reply.GetGroup().GetRules())
	if err != nil { // the hub is an older one, that has no use for times
		return
	}
	// The truth lies between these two. An earlier answer that does too is better than this one, which a cut may have held up.
	most := reply.GetGroup().GetClock() - asked
	least := reply.GetGroup().GetClock() - c.Now()
	if ahead := c.ahead.Load(); ahead < least || ahead > most || !c.known() {
		c.ahead.Store(most)
	}
}

func (c *logClock) known() bool {
	select {
	case <-c.compared:
		return true
	default:
		return false
	}
}

// await returns once the log's time is known.
func (c *logClock) await(ctx context.Context) error {
	if !bell.Wait(ctx, c.compared) {
		return context.Cause(ctx)
	}
	return nil
}

func (c *logClock) reading() *proto.GroupClock {
	return &proto.GroupClock{Station: c.Now(), Ahead: c.ahead.Load()}
}

// written returns when the oldest message of a client's batch was handed in, by the station's clock.
func (c *logClock) written(send *proto.GroupSend) int64 {
	departed := c.Now()
	if send.Departed > 0 { // it may have been held up on the client's link
		departed = min(departed, send.Departed)
	}
	return departed - min(max(send.Waited, 0), int64(group.MaxLife))
}
