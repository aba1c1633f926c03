package clientside

import (
	"cmp"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

// lookEvery bounds the time between ticks, since no timer can be trusted to fire on time after a sleep.
const lookEvery = 200 * time.Millisecond

// advance starts every input. Trust that has run out ends the holds before any answer could renew it (rule 2).
func (c *Client) advance(now lock.Time) {
	c.now = now.Elapsed
	if c.trustedUntil != 0 && c.now >= c.trustedUntil {
		c.trustedUntil = 0
		c.loseAll("no station vouched for its lease in time")
	}
}

// Linked says that there is a new link. From now on, nothing from an older one may reach Receive.
func (c *Client) Linked(now lock.Time) {
	c.Unlinked(now)
	c.linked = true
	c.reattach()
}

// Unlinked says that the link in use is down.
func (c *Client) Unlinked(now lock.Time) {
	c.linked = false
	c.phase = detached
	c.askedAt = 0
	c.effects.Sends = c.effects.Sends[:0]
	c.advance(now)
	c.reattach()
}

// Refused says that the station has closed the link in use because it has no room. Call Unlinked next.
// If that was its answer to an attach, the requests that only it has seen fail. The others may be in a queue, and wait on.
func (c *Client) Refused(now lock.Time, reason error) {
	c.advance(now)
	if c.phase != attaching {
		return
	}
	c.leasedUntil = c.leasedBefore
	for _, q := range c.inOrder() {
		if q.attach == c.attach {
			c.finish(q, reason)
		}
	}
}

// reattach sends a new attach, if there is a link and the hubs could have anything to learn from one.
func (c *Client) reattach() {
	leaseOver := c.now >= c.leasedUntil
	if c.Idle() && leaseOver {
		c.unheardSince = 0
		return
	}
	c.unheardSince = cmp.Or(c.unheardSince, c.now)
	if !c.linked {
		return
	}
	c.attach++
	c.leasedBefore = c.leasedUntil
	attach, unlisted := c.describeAttach()
	c.phase = attaching
	c.turnedBack = false
	c.askedAt = c.now
	c.beatAt = c.now + c.beatEvery()
	c.send(&proto.LockUp{Body: &proto.LockUp_Attach{Attach: attach}})
	for _, q := range unlisted {
		c.ask(q)
	}
	if c.leaving {
		c.send(&proto.LockUp{Body: &proto.LockUp_Leave{Leave: true}})
	}
}

// describeAttach lists what the client holds and awaits. It also returns the requests that must be sent after the
// attach instead. Those are the new ones, which the station may yet serve from a baton, whereas a listed wait is
// always recorded; and the kept ones, which do not belong to the lease.
func (c *Client) describeAttach() (attach *proto.LockAttach, unlisted []*request) {
	attach = &proto.LockAttach{Instance: c.instance, Number: c.attach, Ttl: int64(c.ttl)}
	for _, q := range c.inOrder() {
		switch {
		case q.fence != 0:
			hold := &proto.LockHold{Request: c.describe(q), Fence: q.fence, Lease: q.lease, Held: int64(c.now - q.granted)}
			attach.Holds = append(attach.Holds, hold)
		case q.sent && q.Owner == "":
			attach.Waits = append(attach.Waits, c.describe(q))
		default:
			unlisted = append(unlisted, q)
		}
	}
	return attach, unlisted
}

// send drops the message while the client is detached: the next attach makes up for it.
func (c *Client) send(up *proto.LockUp) {
	if c.phase == detached {
		return
	}
	up.Sent = int64(c.now)
	c.leasedUntil = c.now + c.ttl + lock.StationLease
	c.effects.Sends = append(c.effects.Sends, up)
}

// Receive takes a message from the link in use.
func (c *Client) Receive(now lock.Time, down *proto.LockDown) {
	c.advance(now)
	if d := down.GetDetached(); d != nil {
		if d.Number == c.attach && c.phase != detached {
			c.detached(d.Expired)
		}
		return
	}
	if a := down.GetAttached(); a != nil && a.Number == c.attach && c.phase == attaching {
		c.attached(a)
	}
	if d := down.GetDenial(); d != nil && c.phase == attaching {
		c.deniedEarly(d)
	}
	// Whatever else comes before the answer to the latest attach is about an earlier one on this link (rule 11).
	if c.phase != attached {
		return
	}
	c.answered(min(time.Duration(down.Answers), c.now))
	switch body := down.Body.(type) {
	case *proto.LockDown_Grant:
		c.granted(body.Grant)
	case *proto.LockDown_Denial:
		c.denied(body.Denial)
	}
}

// attached handles the answer to the latest attach, which names the holds that did not count (rule 12).
func (c *Client) attached(answer *proto.LockAttached) {
	c.phase = attached
	c.lease = answer.Lease
	for _, id := range answer.Lost {
		if q := c.requests[id]; q != nil && q.fence != 0 {
			c.lose(q, "the hubs had ended it before this client reached them again")
		}
	}
}

// deniedEarly handles a denial that comes in place of the answer to an attach. Only one for a hold counts (rule 22).
func (c *Client) deniedEarly(d *proto.LockDenial) {
	if q := c.requests[d.Request]; q != nil && q.fence != 0 {
		c.denied(d)
		c.turnedBack = true
	}
}

// answered extends trust to a TTL after the answered message was sent, less the margin (rule 2).
func (c *Client) answered(sent time.Duration) {
	c.trustedUntil = max(c.trustedUntil, sent+lock.Trusted(c.ttl))
	c.beatAt = max(c.beatAt, sent+c.beatEvery())
	if sent >= c.askedAt {
		c.askedAt = 0
		c.unheardSince = 0
		c.moves = 0
	}
}

// detached handles the station's word that the latest attach is over. Unless the lease has expired, the holds
// stay, and the next attach carries them.
func (c *Client) detached(expired bool) {
	c.phase = detached
	c.askedAt = 0
	if expired {
		c.leasedUntil = 0
		c.trustedUntil = 0
		c.unheardSince = 0
		c.loseAll("its lease expired")
	}
	c.reattach()
}

// Tick sends heartbeats, and ends trust. It returns how soon it must be called again, unless the client is Idle.
func (c *Client) Tick(now lock.Time) time.Duration {
	c.advance(now)
	// This has waited for a tick, so that one attach does for all the holds that the station has refused.
	if c.phase == attaching && c.turnedBack {
		c.detached(false)
	}
	if c.phase != detached && !c.Idle() && c.now >= c.beatAt {
		c.beat()
	}
	if c.askedAt != 0 && c.now-c.askedAt >= c.patience() {
		c.moves++
		c.Unlinked(now)
		c.effects.Move = true
	}
	next := lookEvery
	for _, due := range []time.Duration{c.beatAt, c.trustedUntil} {
		if due > c.now {
			next = min(next, due-c.now)
		}
	}
	return next
}

// beat sends a heartbeat, which is a message with no body.
func (c *Client) beat() {
	c.beatAt = c.now + c.beatEvery()
	c.askedAt = cmp.Or(c.askedAt, c.now)
	c.unheardSince = cmp.Or(c.unheardSince, c.now)
	c.send(new(proto.LockUp))
}

func (c *Client) beatEvery() time.Duration { return min(c.ttl/4, 15*time.Second) }

// patience is how long a station may leave the client unanswered. It doubles with each of the first two moves that
// bring no answer, so that a slow link is used in the end.
func (c *Client) patience() time.Duration {
	first := min(max(c.ttl/4, time.Second), lock.StationLease)
	return first << min(c.moves, 2)
}
