package station

import (
	"cmp"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/rules/group"
)

// courier is the spool's record of what it has handed to one log's relay.
//
// Batches go in the order in which they came. When a hub does not take one, as when its group has no room, that batch's
// route falls behind and goes on by itself. Such routes have a window of their own, so they hold up no other.
type courier struct {
	wing         *wing
	cost         int      // of its routes' batches
	passed       uint64   // the last serial number that has had its turn
	behind       []*route // the one that has waited longest is first
	main, detour window
}

// window counts batches that have no answer. Its bounds are those of one client.
type window struct{ batches, bytes int }

func (w window) open() bool { return w.batches < group.LinkBatches && w.bytes < group.LinkBytes }

type routeID struct {
	sender string
	ref    group.Ref
}

// route is the batches of one sender for one group. They keep their order, even if they are from several instances.
type route struct {
	courier *courier
	entries []spoolEntry
	flying  int

	// The rest is for one that has fallen behind.
	behind bool
	handed uint64 // the last serial number that the relay has been given since it started again
	// allowed batches may be flying. It is 0 from a refusal until all are answered, and then grows with each that is taken.
	allowed int
}

// delivery is a hub's answer to a batch from the spool.
type delivery struct {
	serial uint64
	window *window
	sent   *proto.GroupSent
}

// courierFor returns the courier for the log that has a group.
func (p *spool) courierFor(ref group.Ref) *courier {
	w := p.station.wing(p.station.siteOfGroup(ref))
	if p.couriers[w] == nil {
		p.couriers[w] = &courier{wing: w}
	}
	return p.couriers[w]
}

// reroute gives the routes whose groups have moved to other couriers. Each starts again there, from its oldest batch.
func (p *spool) reroute() {
	for id, route := range p.routes {
		next := p.courierFor(id.ref)
		if next == route.courier {
			continue
		}
		for _, e := range route.entries {
			route.courier.cost -= e.cost
			next.cost += e.cost
		}
		route.courier = next
		route.behind = false
		route.fallBehind()
	}
}

// deliver hands batches to the relays.
func (p *spool) deliver() error {
	return p.station.DB.Local().View(func(r kv.Reader) error {
		for _, c := range p.couriers {
			if err := cmp.Or(p.deliverInOrder(r, c), p.deliverBehind(r, c)); err != nil {
				return err
			}
		}
		return nil
	})
}

// deliverInOrder hands over the batches whose turn has come, and passes over those of routes that have fallen behind.
func (p *spool) deliverInOrder(r kv.Reader, c *courier) error {
	for _, e := range after(p.entries, c.passed) {
		if !c.main.open() {
			break
		}
		c.passed = e.serial
		if route := e.instance.route; route.behind || route.courier != c {
			continue
		}
		if err := p.hand(r, e, &c.main); err != nil {
			return err
		}
	}
	return nil
}

// deliverBehind gives each route that has fallen behind one turn, and sends it to the back of their queue.
func (p *spool) deliverBehind(r kv.Reader, c *courier) error {
	for range len(c.behind) {
		if !c.detour.open() {
			break
		}
		route := c.behind[0]
		c.behind = c.behind[1:]
		if len(route.entries) == 0 || route.courier != c { // it has caught up and is forgotten, or has moved
			continue
		}
		c.behind = append(c.behind, route)
		if err := p.catchUp(r, route); err != nil {
			return err
		}
	}
	return nil
}

// catchUp hands over what it may of a route that has fallen behind.
func (p *spool) catchUp(r kv.Reader, route *route) error {
	// After a refusal it waits for every answer, and then starts again from its oldest batch, with that one alone.
	if route.allowed == 0 && route.flying == 0 {
		route.allowed = 1
		route.handed = 0
	}
	for _, e := range after(route.entries, route.handed) {
		if route.flying >= route.allowed || !route.courier.detour.open() {
			break
		}
		route.handed = e.serial
		if err := p.hand(r, e, &route.courier.detour); err != nil {
			return err
		}
	}
	return nil
}

// hand gives the relay a batch, and counts it against a window until it is settled.
func (p *spool) hand(r kv.Reader, e spoolEntry, w *window) error {
	send := kv.Load[proto.GroupSend](r, spooled.Number(e.serial))
	if send == nil {
		return fault.Damaged.Errorf("the spool has lost its record %d", e.serial)
	}
	p.station.clock.Load(send)
	route := e.instance.route
	send.Oldest = e.instance.entries[0].serial == e.serial
	// Counters keep one instance in order. This does the same between instances, if a hub drops or puts off a batch.
	i := position(route.entries, e.serial)
	if i > 0 && route.entries[i-1].instance != e.instance {
		before := route.entries[i-1]
		send.After = &proto.GroupPlace{Birth: before.instance.origin.Birth, Nonce: before.instance.origin.Nonce, Counter: before.last}
	}
	route.flying++
	w.batches++
	w.bytes += e.cost
	route.courier.wing.relay.carry(send, func(sent *proto.GroupSent) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.answered = append(p.answered, delivery{e.serial, w, sent})
		p.nudge()
	})
	return nil
}

// settle drops the batches that the hubs have answered. If a crash brings some back, they are only repeats.
func (p *spool) settle(answered []delivery) error {
	if len(answered) == 0 {
		return nil
	}
	return p.station.DB.Local().Update(store.NoSync, func(tx kv.Txn) error {
		for _, d := range answered {
			e := p.entries[position(p.entries, d.serial)]
			route := e.instance.route
			route.flying--
			d.window.batches--
			d.window.bytes -= e.cost
			if d.sent.Resend {
				route.fallBehind()
				continue
			}
			if route.allowed > 0 {
				route.allowed++
			}
			p.drop(tx, e)
			// The client's ticket was answered when the batch was stored, so this outcome goes by its origin.
			d.sent.Ticket = 0
			d.sent.Origin = e.instance.origin
			for _, c := range e.instance.listeners {
				c.Send(d.sent.Frame())
			}
		}
		return nil
	})
}

func (r *route) fallBehind() {
	if !r.behind {
		r.courier.behind = append(r.courier.behind, r)
	}
	r.behind = true
	r.allowed = 0
}
