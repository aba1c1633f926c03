package mqtt

// This file keeps a connection read while its reader waits for the log, as in an outage.
//
// A client whose PINGREQ goes unanswered gives up the connection, and then its will is published. So once the reader has
// spent a while on one packet, a deputy reads on. That answers pings, and puts all else in a backlog for the reader.

import (
	"context"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/baton/baton/internal/base/bell"
)

const (
	// deputyDelay is how long the reader may spend on a packet before the deputy starts.
	deputyDelay = 250 * time.Millisecond
	// A backlog has room for maxBacklog bytes, or for minBacklog once the door's have maxBacklogs between them.
	// Each of those is twice as much for a packet that may not be dropped.
	maxBacklog  = 1 << 20
	minBacklog  = 8 << 10
	maxBacklogs = 64 << 20
	// dropPatience is the longest that a message at QoS 0 waits for room while the reader is stuck.
	// It is less than the 5 s that some clients allow for a PINGRESP.
	dropPatience = 4 * time.Second
)

// backlog is a connection's state for reading ahead.
type backlog struct {
	arrivals     []arrival
	arrivalBytes int
	// shifted rings when one is added or taken. takenAt is when the reader began on the packet that it has in hand.
	shifted bell.Bell
	takenAt time.Time
	// caughtUp says that the reader waits for the next one, and so can do its own reading after that.
	caughtUp bool
	// farewell is a DISCONNECT among them.
	farewell *packets.Disconnect

	// behind says that a deputy has started, and has not handed back. It is the reader's own.
	behind bool
}

// arrival is a packet as it came, which takes less memory than a decoded one. With an error, it is why no more will.
type arrival struct {
	header byte
	body   []byte
	topic  string // of a PUBLISH, which may go by an alias
	err    error
	// last says that the deputy reads no further.
	last bool
}

// cost is about what an arrival takes in memory.
func (a arrival) cost() int { return cap(a.body) + len(a.topic) + 128 }

// arrive reads a packet from the client. Only one goroutine may call it at a time.
func (c *conn) arrive() (p packets.Packet, a arrival) {
	a.header, a.body, a.err = c.receive(maxPacket, c.keepAlive*3/2)
	if a.err == nil {
		p, a.err = decode(c.version, a.header, a.body)
	}
	if p, ok := p.(*packets.Publish); ok { // now, since one that is dropped may set an alias for later ones
		a.topic, a.err = c.topicOf(p)
		p.Topic = a.topic
	}
	return p, a
}

// nextPacket returns the one that the reader is to handle.
func (c *conn) nextPacket() (packets.Packet, error) {
	if !c.behind {
		p, a := c.arrive()
		return p, a.err
	}
	a := c.takeArrival()
	if a.err != nil {
		return nil, a.err
	}
	c.behind = !a.last
	p, err := decode(c.version, a.header, a.body)
	if p, ok := p.(*packets.Publish); ok {
		p.Topic = a.topic
	}
	return p, err
}

// takeArrival waits for the oldest in the backlog.
func (c *conn) takeArrival() arrival {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.arrivals) == 0 {
		c.caughtUp = true
		if err := c.await(&c.shifted); err != nil {
			return arrival{err: err}
		}
	}
	a := c.arrivals[0]
	c.arrivals[0] = arrival{}
	c.arrivals = c.arrivals[1:]
	if len(c.arrivals) == 0 {
		c.arrivals = nil // which frees the array
	}
	c.countArrivals(-a.cost())
	c.takenAt = time.Now()
	c.shifted.Ring()
	return a
}

// countArrivals notes that the backlog has grown or shrunk. The mutex is held.
func (c *conn) countArrivals(bytes int) {
	c.arrivalBytes += bytes
	c.broker.door.backlogs.Add(int64(bytes))
}

func (c *conn) startDeputy() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.takenAt = time.Now().Add(-deputyDelay)
	c.start(c.readAhead)
}

// readAhead is the deputy. It runs until the reader has caught up, or there is no more to read.
func (c *conn) readAhead() error {
	for {
		p, a := c.arrive()
		if _, ok := p.(*packets.Pingreq); ok && !c.hasCaughtUp() {
			_ = c.pong() // after a failed write there may still be a DISCONNECT to read
			continue
		}
		if last := c.putArrival(p, a); last {
			return nil
		}
	}
}

func (c *conn) hasCaughtUp() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.caughtUp
}

// putArrival adds a packet to the backlog, or drops it. It reports whether the deputy is to read no further.
func (c *conn) putArrival(p packets.Packet, a arrival) (last bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.farewell, _ = p.(*packets.Disconnect)
	if a.err == nil && c.farewell == nil && !c.awaitRoom(p) {
		return c.ctx.Err() != nil
	}
	a.last = a.err != nil || c.farewell != nil || c.caughtUp
	c.caughtUp = false
	c.arrivals = append(c.arrivals, a)
	c.countArrivals(a.cost())
	c.shifted.Ring()
	return a.last
}

// awaitRoom reports true once the backlog has room for a packet, and false if that is to be dropped. The mutex is held.
//
// While it waits nothing is read, which slows the client to the log's pace. Only if the reader is stuck for so long that
// a ping may be waiting is a message at QoS 0 dropped, as that QoS allows.
func (c *conn) awaitRoom(p packets.Packet) bool {
	publish, _ := p.(*packets.Publish)
	droppable := publish != nil && publish.QoS == 0
	for c.isFull(droppable) {
		if c.ctx.Err() != nil {
			return false
		}
		if !droppable || c.keepAlive == 0 { // with no keep-alive the client waits for no ping
			_ = c.await(&c.shifted) // the loop looks at ctx
			continue
		}
		left := min(c.keepAlive/2, dropPatience) - time.Since(c.takenAt)
		if left <= 0 {
			c.broker.door.complain("dropped an MQTT message, since too many wait for the group's log", "identity", c.name.identity, "client", c.name.client)
			return false
		}
		c.awaitShift(left)
	}
	return true
}

// isFull reports whether the backlog has no room for a packet. The mutex is held.
func (c *conn) isFull(droppable bool) bool {
	own, all := c.arrivalBytes, c.broker.door.backlogs.Load()
	if !droppable { // so that those which are cannot take its room
		own /= 2
		all /= 2
	}
	return own >= maxBacklog || (own >= minBacklog && all >= maxBacklogs)
}

// awaitShift lets go of the mutex until the backlog shifts, the connection ends or some time has passed.
func (c *conn) awaitShift(patience time.Duration) {
	rung := c.shifted.Next()
	c.mu.Unlock()
	defer c.mu.Lock()
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	bell.Wait(ctx, rung)
}

// dropBacklog is for when the connection's tasks have ended. It returns a DISCONNECT that the deputy has read, or nil.
func (c *conn) dropBacklog() *packets.Disconnect {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.arrivals = nil
	c.countArrivals(-c.arrivalBytes)
	return c.farewell
}
