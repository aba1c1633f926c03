package mqtt

// This file decides which messages a client is sent, and in what order. flights.go sends them.
//
// A connection has a place in the group, like any reader. Its link's feed fills its queue with new messages. If the
// client is too slow for that, the queue is dropped, and the connection reads what it has missed at the client's pace.
// A session that is resumed starts in the same way.

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/topic"
)

// maxQueueBytes bounds the cost of a connection's queue.
const maxQueueBytes = 2 << 20

// outbound is a connection's state for what its client is sent.
type outbound struct {
	subscriptions []*subscription
	filterBytes   int
	owing         bool // some subscription may be owed retained messages
	inheriting    bool // some may have messages of another sharer
	// left has shared ones that have ended, until the log knows of that and their flights are over.
	left []*subscription

	// Every entry before next has been dealt with. Those before missedTo must be read, and the queue has later ones.
	next, missedTo uint64
	queue          []*message
	queueBytes     int
	// The entries before arrived came while the client was away, and QoS 0 is not kept for that.
	arrived uint64

	delivering bool // a task is at work
	held       bool // it must begin nothing new

	flights    []*flight
	resuming   bool // those are from an earlier connection
	lastPacket uint16
	// flying of them have been sent on this connection, which may have a window of those. Landed rings when one ends.
	flying, window int
	landed         bell.Bell

	// repeating is held while one of them is sent again at QoS 2. It is taken before the mutex.
	repeating sync.Mutex

	// These are that task's own.
	aliases    map[string]uint16
	maxAliases int
}

// enqueue takes messages from the feed. It does not block, and keeps the slice.
func (c *conn) enqueue(messages []*message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queue) == 0 {
		c.queue = messages
	} else {
		c.queue = append(c.queue, messages...)
	}
	for _, m := range messages {
		c.queueBytes += m.cost()
	}
	if c.queueBytes > maxQueueBytes {
		if c.next >= c.missedTo {
			c.next = max(c.next, c.queue[0].seq)
		}
		c.missedTo = c.queue[len(c.queue)-1].seq + 1
		c.queue = nil
		c.queueBytes = 0
	}
	c.wake()
}

func (c *conn) hold(held bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = held
	c.wake()
}

// hasWork reports whether there is something to deliver. The mutex is held.
func (c *conn) hasWork() bool {
	return !c.held && (c.resuming || c.owing || c.inheriting || c.next < c.missedTo || len(c.queue) > 0)
}

// wake has whatever there is delivered. The mutex is held.
func (c *conn) wake() {
	if !c.delivering && c.hasWork() {
		c.delivering = true
		c.start(c.deliver)
	}
}

// courier is the task that delivers to a connection.
type courier struct {
	*conn
	out output
	// planned is the deliveries of the message in hand. Spare saves making a flight for each one at QoS 0.
	planned []*flight
	spare   flight
}

// deliver runs until there is nothing left to deliver.
func (c *conn) deliver() error {
	d := &courier{conn: c, out: output{conn: c}}
	for c.ctx.Err() == nil {
		c.mu.Lock()
		if !c.hasWork() && len(d.out.data) == 0 {
			c.delivering = false
			c.mu.Unlock()
			return nil
		}
		step, m := d.nextStep()
		c.mu.Unlock()
		if err := step(d, m); err != nil {
			return err
		}
	}
	return context.Cause(c.ctx)
}

// nextStep returns what to do next, and the message if that is to send one. The mutex is held.
func (d *courier) nextStep() (step func(*courier, *message) error, m *message) {
	switch {
	case !d.hasWork():
		return func(d *courier, _ *message) error { return d.out.flush() }, nil
	case d.resuming:
		return func(d *courier, _ *message) error { return d.sendAgain() }, nil
	case d.owing:
		return func(d *courier, _ *message) error { return d.sendRetained() }, nil
	case d.inheriting:
		return func(d *courier, _ *message) error { return d.sendInherited() }, nil
	case d.next < d.missedTo:
		return func(d *courier, _ *message) error { return d.catchUp() }, nil
	}
	m = d.queue[0]
	d.queue[0] = nil
	d.queue = d.queue[1:]
	if len(d.queue) == 0 {
		d.queue = nil // which frees the array
	}
	d.queueBytes -= m.cost()
	d.plan(m)
	return (*courier).sendPlanned, m
}

// plan moves the connection's place past a message, and notes how it is to be delivered: once for all the ordinary
// subscriptions that it fits, and once for each shared one that has picked this session. The mutex is held.
//
// Both happen together, so that a saved state has each message either ahead of it or among its flights.
func (d *courier) plan(m *message) {
	d.planned = d.planned[:0]
	if m.seq < d.next {
		return
	}
	d.next = m.seq + 1
	var ordinary *flight
	for _, s := range d.subscriptions {
		if m.seq < s.Since || (s.NoLocal && m.session == d.session) {
			continue
		}
		switch {
		case s.Token != 0 && slices.Contains(m.picks, s.Token):
			f := &flight{sharer: s.Token, pick: s.Token}
			d.planned = append(d.planned, f.serve(s, m))
		case s.Token != 0 || !topic.Match(s.Filter, m.topic):
		case ordinary == nil:
			d.spare = flight{}
			ordinary = d.spare.serve(s, m)
		default:
			ordinary.serve(s, m)
		}
	}
	if ordinary != nil {
		d.planned = append(d.planned, ordinary)
	}
	if m.seq < d.arrived {
		d.planned = slices.DeleteFunc(d.planned, func(f *flight) bool { return f.qos == 0 })
	}
	d.enrol()
}

var errEnough = errors.New("the read has reached its end")

// readUntil gives take the messages for some filters, from the entry next to just before end.
func (d *courier) readUntil(next, end uint64, filters []string, take func(*message) error) error {
	if err := d.out.flush(); err != nil {
		return err
	}
	err := d.link.read(d.ctx, next, filters, func(page []*message, next uint64) error {
		for _, m := range page {
			if m.seq >= end {
				break
			}
			if err := take(m); err != nil {
				return err
			}
		}
		if next >= end {
			return errEnough
		}
		return d.out.flush()
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// catchUp delivers what has been missed so far.
func (d *courier) catchUp() error {
	d.mu.Lock()
	next, end, filters := d.next, d.missedTo, d.filters()
	d.mu.Unlock()
	if len(filters) > 0 {
		err := d.readUntil(next, end, filters, func(m *message) error {
			d.mu.Lock()
			d.plan(m)
			d.mu.Unlock()
			return d.sendPlanned(m)
		})
		if err != nil {
			return err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.next = max(d.next, end)
	return nil
}

// sendRetained delivers the retained messages that one subscription is owed.
func (d *courier) sendRetained() error {
	d.mu.Lock()
	i := slices.IndexFunc(d.subscriptions, func(s *subscription) bool { return s.OwedTo != 0 })
	if i < 0 {
		d.owing = false
		d.mu.Unlock()
		return nil
	}
	s := d.subscriptions[i]
	d.mu.Unlock()
	if err := d.out.flush(); err != nil {
		return err
	}
	// Only this task changes a subscription that is in place, so it may read one without the mutex.
	err := d.link.readRetained(d.ctx, s.Filter, s.OwedFrom, s.OwedTo-1, func(m *message) error {
		if !d.planRetained(s, m) {
			return errEnough
		}
		return d.sendPlanned(m)
	})
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	s.OwedFrom, s.OwedTo = 0, 0
	d.saveSoon()
	return nil
}

// planRetained is plan for a retained message. It reports false if the subscription has been ended or replaced.
func (d *courier) planRetained(s *subscription, m *message) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !slices.Contains(d.subscriptions, s) {
		return false
	}
	s.OwedFrom = m.seq + 1
	f := &flight{retain: true, initial: true}
	d.planned = append(d.planned[:0], f.serve(s, m))
	d.enrol()
	return true
}
