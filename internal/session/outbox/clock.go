package outbox

import (
	"slices"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
)

const (
	// comparisonLife is how long two machines' clocks may be taken to run alike.
	comparisonLife = int64(time.Minute)
	// slowComparison is a round trip so long that its answer is good for one batch only.
	slowComparison = int64(time.Second)
)

// stationClock is what a client knows of its station's clock. With it the station can tell how long a batch was on
// its way, which on a link that stalls may be longer than a message's life.
type stationClock struct {
	conn  *wire.Conn
	ahead int64 // of the outbox's clock
	known bool
	until int64 // when to ask again
}

// at returns what the clock of a link's station reads now, or 0 if that is not known.
func (s stationClock) at(now int64, conn *wire.Conn) int64 {
	if s.conn != conn || !s.known || now > s.until+slowComparison {
		return 0
	}
	return now + s.ahead
}

// compareClocks asks the station the time, if a batch can expire and the last answer is stale.
// It errs by the way there, towards a later time, so that no message expires early.
func (o *Outbox) compareClocks(b batch) {
	if !slices.ContainsFunc(b.send.Labels, func(l *proto.GroupLabel) bool { return l.Life > 0 }) {
		return
	}
	asked := o.clock.Now()
	if o.station.conn == b.conn && asked < o.station.until {
		return
	}
	reply, err := b.conn.Call(o.life, (&proto.GroupFrame{Body: &proto.GroupFrame_Clock{}}).Frame())
	answered := o.clock.Now()
	o.station = stationClock{conn: b.conn, ahead: reply.GetGroup().GetClock() - asked, known: err == nil, until: answered}
	if answered-asked < slowComparison {
		o.station.until += comparisonLife
	}
}
