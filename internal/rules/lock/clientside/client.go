// Package clientside is a client's side of locks: its lease, its requests, and how long it may trust its holds.
//
// It touches nothing outside a Client. Its driver gives it calls, messages and the time, and then carries out
// the Effects that Take returns.
package clientside

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

// Ticket names a request for as long as its caller cares about it.
type Ticket uint64

// Event is the outcome of a request: a fence or an error. A leased hold can have a second, when it is lost.
// A kept request that has been cancelled has one error, once the hubs have confirmed that.
type Event struct {
	Ticket Ticket
	Fence  uint64
	Err    error
	// Name is the lock that was granted, if the request was for any of a list.
	Name string
}

// Effects are what the client must do. It acts on the events first, since a send may free a lock that was lost.
type Effects struct {
	Events []Event
	// Sends are for the link in use.
	Sends []*proto.LockUp
	// Move says that the station does not answer, and the link should be given up.
	Move bool
}

// phase is how far the latest attach has got on the link in use.
type phase int

const (
	detached phase = iota
	attaching
	attached
)

// Client is the lock state of one client. It is not safe for concurrent use.
// Its times are all by Elapsed, so that a sleep counts against it (rule 3).
type Client struct {
	instance uint64
	ttl      time.Duration
	now      time.Duration

	linked  bool
	phase   phase
	attach  uint64
	lease   uint64
	leaving bool
	// turnedBack says that the station has passed over the latest attach, for a hold that is now lost (rule 22).
	turnedBack bool
	// leasedUntil is when the hubs will have ended the lease anyway, if the client says no more.
	leasedUntil time.Duration
	// leasedBefore is what that was before the latest attach.
	leasedBefore time.Duration

	trustedUntil time.Duration
	beatAt       time.Duration
	askedAt      time.Duration // when the oldest unanswered heartbeat or attach was sent on this link, or 0
	unheardSince time.Duration // the same, over all links
	moves        int           // since the last answer

	lastID   uint64
	tickets  map[Ticket]*request
	requests map[uint64]*request // by current id
	names    int                 // how many locks those requests name in all
	effects  Effects

	spare  *proto.LockPass     // from the latest unlock, or nil
	fences map[keptName]uint64 // of kept holds that it has been granted, and has not unlocked
}

// request is one call of Lock, from the asking until its hold or its wait ends.
// Its Id changes if it has to be asked for afresh; its ticket never does.
type request struct {
	*proto.LockRequest
	ticket    Ticket
	began     time.Duration
	sent      bool
	attach    uint64 // the one under which it was first sent
	cancelled bool   // only a kept request stays after that, until the hubs confirm it

	// These are set by the grant.
	fence   uint64
	lease   uint64 // the one in which it was granted (rule 12)
	granted time.Duration
}

// New returns a client with no link. Instance must be random.
func New(instance uint64, ttl time.Duration) *Client {
	return &Client{instance: instance, ttl: ttl, tickets: map[Ticket]*request{}, requests: map[uint64]*request{}, fences: map[keptName]uint64{}}
}

// Take returns the effects of all input since the last call. They are valid until the next input.
func (c *Client) Take() Effects {
	effects := c.effects
	c.effects = Effects{Events: effects.Events[:0], Sends: effects.Sends[:0]}
	return effects
}

// Lock asks for what r names, which must pass lock.CheckRequest. It keeps r.
// If the request has waited at another log already, r says for how long.
func (c *Client) Lock(now lock.Time, r *proto.LockRequest) (Ticket, error) {
	c.advance(now)
	if c.names+len(lock.Named(r)) > lock.MaxNames {
		return 0, lock.TooMany()
	}
	if c.Idle() {
		c.beatAt = c.now + c.beatEvery()
	}
	c.lastID++
	r.Id = c.lastID
	if r.Owner != "" {
		r.Pass = cmp.Or(r.Pass, c.spare)
	}
	q := &request{LockRequest: r, ticket: Ticket(r.Id), began: c.now - time.Duration(r.Waited)}
	c.tickets[q.ticket] = q
	c.requests[r.Id] = q
	c.names += len(lock.Named(r))
	c.ask(q)
	return q.ticket, nil
}

// Release ends a request or its hold, and reports whether there was one. It is harmless to repeat.
func (c *Client) Release(now lock.Time, ticket Ticket) bool {
	c.advance(now)
	q := c.tickets[ticket]
	switch {
	case q == nil || q.cancelled:
		return false
	case q.Owner == "":
		c.giveUp(q)
	case !q.sent:
		c.finish(q, fault.Closed.Errorf("the request was withdrawn"))
	default:
		q.cancelled = true
		c.ask(q)
	}
	return true
}

// Drop forgets a request whose locks another log has now. Unlike Release it awaits no answer, since this log may be gone.
func (c *Client) Drop(now lock.Time, ticket Ticket) {
	c.advance(now)
	switch q := c.tickets[ticket]; {
	case q == nil:
	case q.Owner == "":
		c.giveUp(q)
	default: // if it was granted, the hold has gone with its locks, and asking there finds it
		c.forget(q)
	}
}

// Forsake lets the lease of an Idle client run out by itself, and has the client stop attaching to end it.
func (c *Client) Forsake() {
	c.phase = detached
	c.askedAt = 0
	c.unheardSince = 0
	c.leasedUntil = 0
}

// Leave ends the lease, so that the hubs need not wait for it to expire. The client must be Idle, and asks for no more.
func (c *Client) Leave(now lock.Time) {
	c.advance(now)
	c.leaving = true
	if c.phase == detached {
		c.reattach()
	} else {
		c.send(&proto.LockUp{Body: &proto.LockUp_Leave{Leave: true}})
	}
}

// Idle reports whether the client holds and awaits nothing.
func (c *Client) Idle() bool { return len(c.tickets) == 0 }

// Leased reports whether the hubs may still have a lease for the client.
func (c *Client) Leased(now lock.Time) bool { return now.Elapsed < c.leasedUntil }

// Attaching reports whether the client awaits the answer to an attach.
func (c *Client) Attaching() bool { return c.phase == attaching }

// Trust returns for how much longer the client's holds are safe, unless it hears more.
func (c *Client) Trust(now lock.Time) time.Duration { return c.trustedUntil - now.Elapsed }

// Unheard returns for how long the client has been trying in vain to get an answer.
func (c *Client) Unheard(now lock.Time) time.Duration {
	return now.Elapsed - cmp.Or(c.unheardSince, now.Elapsed)
}

// ask sends a request, or the withdrawal of a kept one. Without an attach it sends one, which covers that.
func (c *Client) ask(q *request) {
	switch {
	case c.phase == detached:
		c.reattach()
	case q.cancelled:
		withdrawal := &proto.LockRelease{Request: q.Id, Owner: q.Owner, Name: lock.Named(q.LockRequest)[0], Any: q.Any}
		c.send(&proto.LockUp{Body: &proto.LockUp_Release{Release: withdrawal}})
	default:
		q.sent = true
		q.attach = cmp.Or(q.attach, c.attach)
		c.send(&proto.LockUp{Body: &proto.LockUp_Request{Request: c.describe(q)}})
	}
}

// describe returns a request as it is sent, with how long it has waited by now.
func (c *Client) describe(q *request) *proto.LockRequest {
	return &proto.LockRequest{
		Id:       q.Id,
		Names:    q.Names,
		Any:      q.Any,
		Shared:   q.Shared,
		Limit:    q.Limit,
		Try:      q.Try,
		Owner:    q.Owner,
		Priority: q.Priority,
		Note:     q.Note,
		Waited:   int64(c.now - q.began),
		Pass:     q.Pass,
	}
}

// giveUp forgets a leased request and tells the station. If that message is lost, the next attach says it too (rule 13).
func (c *Client) giveUp(q *request) {
	c.forget(q)
	if q.sent {
		c.release(q.Id, q.fence)
	}
}

func (c *Client) release(id, fence uint64) {
	c.send(&proto.LockUp{Body: &proto.LockUp_Release{Release: &proto.LockRelease{Request: id, Fence: fence}}})
}

func (c *Client) forget(q *request) {
	delete(c.tickets, q.ticket)
	delete(c.requests, q.Id)
	c.names -= len(lock.Named(q.LockRequest))
}

// finish reports why a request is over, and forgets it.
func (c *Client) finish(q *request, err error) {
	c.forget(q)
	c.effects.Events = append(c.effects.Events, Event{Ticket: q.ticket, Err: err})
}

// granted handles a grant.
func (c *Client) granted(g *proto.LockGrant) {
	q := c.requests[g.Request]
	trustLeft := c.trustedUntil - c.now
	switch {
	case q == nil || q.cancelled:
		// Its release is already on the way.
	case q.fence != 0:
		// The grant is a repeat.
	case q.Owner != "":
		// A kept hold does not depend on the lease, so there is nothing more to watch.
		c.forget(q)
		c.noteKept(q, g)
		c.announce(q, g)
	case trustLeft < c.ttl/3:
		// It came too late to be of use (rule 2). Asking again keeps the age, and a heartbeat brings fresh trust.
		c.release(q.Id, g.Fence)
		c.beat()
		c.renumber(q)
		c.ask(q)
	default:
		q.fence = g.Fence
		q.lease = c.lease
		q.granted = c.now
		c.narrow(q, g.Name)
		c.announce(q, g)
	}
}

func (c *Client) announce(q *request, g *proto.LockGrant) {
	c.effects.Events = append(c.effects.Events, Event{Ticket: q.ticket, Fence: g.Fence, Name: g.Name})
}

// narrow turns a request for any of a list into one for the lock that it got, so that its hold is like any other.
func (c *Client) narrow(q *request, name string) {
	if len(q.Any) == 0 {
		return
	}
	c.names -= len(q.Any) - 1
	q.LockRequest = proto.Clone(q.LockRequest) // the caller may still be reading its list
	q.Names = []string{name}
	q.Any = nil
}

// renumber gives a request a new id, since a station takes an id that it has seen for a repeat (rule 14).
func (c *Client) renumber(q *request) {
	delete(c.requests, q.Id)
	c.lastID++
	q.Id = c.lastID
	c.requests[q.Id] = q
}

// denied handles a denial. One that carries a pass is not final: it tells a kept request to ask again with that
// pass (rule 14).
func (c *Client) denied(d *proto.LockDenial) {
	q := c.requests[d.Request]
	if q == nil {
		return
	}
	if d.Pass == nil {
		reason := cmp.Or(fault.Decode(d.Error), error(fault.Internal))
		c.finish(q, lock.ExplainRefusal(q.LockRequest, reason))
		// An attach would now do nothing but free a lock whose holder may still be stopping (rule 22).
		if q.fence != 0 && c.Idle() {
			c.leasedUntil = 0
		}
		return
	}
	if !q.cancelled {
		q.Pass = d.Pass
		c.ask(q)
	}
}

// lose ends a hold for good.
func (c *Client) lose(q *request, why string) {
	c.giveUp(q)
	c.effects.Events = append(c.effects.Events, Event{
		Ticket: q.ticket, Err: fault.Lost.Errorf("the hold on %s is lost: %s", strings.Join(q.Names, ","), why),
	})
}

func (c *Client) loseAll(why string) {
	for _, q := range c.inOrder() {
		if q.fence != 0 {
			c.lose(q, why)
		}
	}
}

// inOrder returns the requests by id, so that the order of a map reaches no effect.
func (c *Client) inOrder() []*request {
	return slices.SortedFunc(maps.Values(c.requests), func(a, b *request) int { return cmp.Compare(a.Id, b.Id) })
}
