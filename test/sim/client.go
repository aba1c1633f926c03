package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/lock/clientside"
	"github.com/baton/baton/internal/rules/lock/stationside"
)

// link is a client's connection to a station.
type link struct {
	id       stationside.Link
	label    string
	client   *client
	station  *station
	up, down pipe
	proxy    *attachment // if a door is at the client's end
}

// client is one process that uses locks.
type client struct {
	*machine
	key   string // its name in the log
	ttl   time.Duration
	rules *clientside.Client
	link  *link // or nil
	calls map[clientside.Ticket]*call
	timed bool // a tick is due

	// stayUntil puts off the end of its leased holds, so that they outlast a fault.
	stayUntil time.Duration
	// turn takes the place of the rules, in a client that stands for one hold over HTTP.
	turn *turn
}

// call is one request, from when it is made until its hold is over.
type call struct {
	client  *client
	request *proto.LockRequest
	ticket  clientside.Ticket
	then    func(*call) // told of the grant or the refusal

	asked, granted time.Duration
	fence          uint64
	err            error // why it was refused, or lost
	cancelled      bool
}

func (w *world) startClient(ttl time.Duration, site int) *client {
	instance := uint64(len(w.clients))
	c := &client{
		machine: w.boot(fmt.Sprint("client", instance)), key: fmt.Sprintf("%s/%016x", identity, instance),
		ttl: ttl, rules: clientside.New(instance, ttl), calls: map[clientside.Ticket]*call{},
	}
	w.clients = append(w.clients, c)
	c.dial(site)
	return c
}

func (c *client) step(input func(now lock.Time)) {
	input(c.read())
	effects := c.rules.Take()
	for _, event := range effects.Events {
		c.settle(event)
	}
	if l := c.link; l != nil && len(effects.Sends) > 0 {
		packet := make([][]byte, len(effects.Sends))
		for i, up := range effects.Sends {
			packet[i] = encode(up)
		}
		cut := c.rand.IntN(len(packet)) // a link can fail between any two messages
		for _, part := range [][][]byte{packet[:cut], packet[cut:]} {
			if len(part) > 0 {
				l.up.send(func() { l.station.receive(l, part) })
			}
		}
	}
	if effects.Move {
		c.cover("client gave up on a station")
		c.hangUp(c.link)
	}
	if !c.timed && (!c.rules.Idle() || c.rules.Attaching()) {
		c.timed = true
		c.later(0, c.keepTime)
	}
}

func (c *client) keepTime() {
	var next time.Duration
	c.step(func(now lock.Time) { next = c.rules.Tick(now) })
	if c.timed = !c.rules.Idle() || c.rules.Attaching(); c.timed {
		c.later(next+time.Millisecond, c.keepTime)
	}
}

func (c *client) settle(event clientside.Event) {
	k := c.calls[event.Ticket]
	if k == nil {
		c.fail("outcome", "%s has an outcome for ticket %d, which is over", c.name, event.Ticket)
		return
	}
	first := k.fence == 0
	if k.err = event.Err; k.err != nil || k.request.Owner != "" {
		delete(c.calls, k.ticket)
	}
	if k.err != nil {
		c.note(c.name, fmt.Sprintf("ticket %d ends: %v", k.ticket, k.err))
		c.model.refused(k)
	} else {
		if len(k.request.Any) > 0 {
			c.model.chose(k, event.Name)
		}
		c.note(c.name, fmt.Sprintf("HOLDS %v with fence %d", k.request.Names, event.Fence))
		k.fence, k.granted = event.Fence, c.now
		c.model.granted(k)
	}
	if first && k.then != nil {
		c.later(0, func() { k.then(k) })
	}
}

func (c *client) lock(r *proto.LockRequest, then func(*call)) *call {
	k := &call{client: c, request: r, then: then, asked: c.now}
	must(lock.CheckRequest(r))
	c.model.renounce(r.Owner, lock.Named(r), false)
	c.noteMessage(c.name, "asks for", encode(r), r)
	c.step(func(now lock.Time) {
		var err error
		k.ticket, err = c.rules.Lock(now, proto.Clone(r))
		must(err)
		c.calls[k.ticket] = k
	})
	return k
}

// release ends a call's wait, or its leased hold.
func (k *call) release() {
	c := k.client
	if c.calls[k.ticket] == nil {
		return
	}
	c.note(c.name, fmt.Sprint("releases ticket ", k.ticket))
	k.cancelled = k.fence == 0
	c.step(func(now lock.Time) { c.rules.Release(now, k.ticket) })
	if k.request.Owner == "" {
		delete(c.calls, k.ticket)
	}
}

// unlock ends an owner's kept holds and waits, in the steps that the library takes.
func (c *client) unlock(owner string, names []string, done func()) {
	c.model.unlocking(owner, names)
	send := func(u *proto.LockUnlock) {
		c.hub.call(c.machine, unlockProposal(u), func(result any) {
			spare, ended := result.(*proto.LockPass)
			if !ended {
				c.cover("unlock in doubt")
				c.unlock(owner, names, done)
				return
			}
			c.rules.Unlocked(spare)
			c.model.renounce(owner, names, true)
			done()
		})
	}
	if u := c.rules.UnlockByFence(owner, names); u != nil {
		c.cover("unlock by fence")
		send(u)
		return
	}
	c.later(c.wan, func() { send(&proto.LockUnlock{Owner: owner, Names: names, Basis: c.model.counter()}) })
}

func unlockProposal(u *proto.LockUnlock) proposal {
	u.Identity = identity
	return proposal{command: encode(&proto.LockCommand{Body: &proto.LockCommand_Unlock{Unlock: u}})}
}

// dial makes a new link, and leaves any old one open.
func (c *client) dial(site int) { c.dialSlowly(site, 0) }

func (c *client) dialSlowly(site int, stall time.Duration) {
	s := c.stations[site]
	if s.dead || s.leaving {
		c.redial()
		return
	}
	s.lastLink++
	c.link = &link{
		id: s.lastLink, label: "hears " + c.name, client: c, station: s,
		up: pipe{to: s.machine, delay: c.lan}, down: pipe{to: c.machine, delay: c.lan},
	}
	s.links[c.link.id] = c.link
	c.link.up.stall(stall)
	c.note(c.name, "dials "+s.name)
	c.step(c.rules.Linked)
}

func (c *client) redial() {
	c.later(c.between(0, 200*time.Millisecond), func() {
		if c.link == nil {
			c.dial(c.rand.IntN(len(c.stations)))
		}
	})
}

func (c *client) receive(l *link, data []byte) {
	if l.proxy != nil {
		l.proxy.hear(data)
	}
	if l != c.link {
		return
	}
	down := decode[proto.LockDown](data)
	c.noteMessage(c.name, "hears", data, down)
	doubted := !c.trusts()
	c.step(func(now lock.Time) { c.rules.Receive(now, down) })
	if doubted {
		c.model.reassured(c)
	}
}

func (c *client) trusts() bool {
	if c.turn != nil {
		return c.turn.trusts()
	}
	now, _ := c.peek()
	return !c.dead && c.rules.Trust(now) > 0
}

// hangUp closes the client's end of a link.
func (c *client) hangUp(l *link) {
	if l == nil || l != c.link {
		return
	}
	c.note(c.name, "closes its link")
	l.close()
	c.link = nil
	c.step(c.rules.Unlinked)
	c.redial()
}

// close tells the station that the client has closed its end.
func (l *link) close() { l.up.send(func() { l.station.hangUp(l) }) }

// crash ends the process. Its station sees the link close, unless the power went.
func (c *client) crash(power bool) {
	c.note(c.name, "crashes")
	if c.dead = true; c.link != nil && !power {
		c.link.close()
	}
}

func (c *client) inOrder() []*call {
	return slices.SortedFunc(maps.Values(c.calls), func(a, b *call) int { return cmp.Compare(a.ticket, b.ticket) })
}
