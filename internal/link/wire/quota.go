package wire

import (
	"context"
	"sync/atomic"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
)

const (
	// QuotaBytes bounds each of three things: the requests under way, the packets on their way in, and those on their way out.
	QuotaBytes = 64 << 20
	// QuotaCalls bounds the calls of the peers that joined a quota.
	QuotaCalls = 1024
	// TaskCost is counted for a request on top of its size, for the goroutine that serves it.
	TaskCost = 8 << 10
	// stuckPulses is how long a link may fail to take a packet while its quota's other links wait for room.
	stuckPulses = 2
)

// Quota bounds the memory that several links use together, such as those of one identity.
// The zero value is ready. Links without one are bounded singly.
type Quota struct {
	calls   atomic.Int64 // under way
	working atomic.Int64 // bytes charged for requests and reads
	unread  atomic.Int64 // bytes of packets on their way in
	unsent  atomic.Int64 // bytes of frames on their way out
	drained bell.Bell    // unsent has fallen to QuotaBytes
}

// Join puts the link under a quota. Only the receiver may call it, once.
func (p *Peer) Join(q *Quota) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.joined = q
	p.quota.Store(q)
	q.unsent.Add(p.unsent)
}

// Charge counts work that is under way, such as a subscription, against the link's quota until release is called.
func (c *Conn) Charge(bytes int) (release func(), err error) {
	q := c.quota.Load()
	if q == nil {
		return func() {}, nil
	}
	cost := int64(bytes + TaskCost)
	if q.working.Add(cost) > QuotaBytes {
		q.working.Add(-cost)
		return nil, fault.Full.Errorf("this identity's requests and reads here fill %d MiB, which is the limit; wait for some to finish", QuotaBytes>>20)
	}
	return func() { q.working.Add(-cost) }, nil
}

// enter counts a call. A nil quota takes any number.
func (q *Quota) enter() error {
	if q != nil && q.calls.Add(1) > QuotaCalls {
		q.calls.Add(-1)
		return fault.Full.Errorf("this identity has %d requests under way here, which is the limit; wait for some to finish", QuotaCalls)
	}
	return nil
}

func (q *Quota) leave() {
	if q != nil {
		q.calls.Add(-1)
	}
}

// countUnread records how much has arrived of the packet that is being read. It counts until its frames have been handled.
func (c *Conn) countUnread(bytes int) error {
	q := c.quota.Load()
	if bytes <= keptBuffer { // every link may have a buffer of that size anyway
		bytes = 0
	}
	if q == nil || bytes == c.arrived {
		return nil
	}
	total := q.unread.Add(int64(bytes - c.arrived))
	c.arrived = bytes
	if bytes > 0 && total > QuotaBytes {
		return fault.Unavailable.Errorf("this identity has %d MiB of unfinished packets here, which is the limit; send fewer at once", QuotaBytes>>20)
	}
	return nil
}

// countUnsent records bytes that were queued, or if negative have left. The caller holds c.mu.
func (c *Conn) countUnsent(bytes int) {
	c.unsent += int64(bytes)
	q := c.quota.Load()
	if q == nil {
		return
	}
	after := q.unsent.Add(int64(bytes))
	before := after - int64(bytes)
	if before > QuotaBytes && after <= QuotaBytes {
		q.drained.Ring()
	}
}

// clogged reports whether this link has much to send, while its quota's links together have more than limit.
// The caller holds c.mu.
func (c *Conn) clogged(limit int64) bool {
	q := c.quota.Load()
	return q != nil && c.unsent > keptBuffer && q.unsent.Load() > limit
}

// waitForQuota waits while the quota's links together have too much to send.
func (c *Conn) waitForQuota(ctx context.Context) error {
	q := c.quota.Load()
	for q != nil && q.unsent.Load() > QuotaBytes {
		drained := q.drained.Next()
		if q.unsent.Load() <= QuotaBytes { // the bell may have rung just before Next
			break
		}
		select {
		case <-drained:
		case <-c.ctx.Done():
			return c.Err()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return c.Err()
}
