package stationside

import (
	"cmp"
	"iter"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// courier is the spool's record of what it has handed to one log's relay.
//
// Batches go in the order in which they came. When a hub does not take one, as when its group has no room, that batch's
// route falls behind and goes on by itself. Such routes have a window of their own, so they hold up no other.
type courier struct {
	log          string
	cost         int      // of its routes' batches
	passed       uint64   // the last serial number that has had its turn
	behind       []*route // the one that has waited longest is first
	main, detour Window
	// due is what Deliver is about to return.
	due []Delivery
}

// mostPlaces bounds the instances that a batch names as ahead of it. Each costs some bytes, and a read at the log.
const mostPlaces = 32

// Window counts batches that have no answer. Its bounds are those of one client.
type Window struct{ Batches, Bytes int }

// Open reports whether there is room for another batch.
func (w Window) Open() bool { return w.Batches < group.LinkBatches && w.Bytes < group.LinkBytes }

// RouteID names the batches of one sender for one group.
type RouteID struct {
	Sender string
	Ref    group.Ref
}

// RouteOf returns the route of a stream's batches.
func RouteOf(o *proto.GroupOrigin) RouteID { return RouteID{o.Sender, group.RefOf(o)} }

// route is the batches of one sender for one group. They keep their order, even if they are from several instances.
type route struct {
	courier *courier
	entries []spoolEntry
	flying  int
	spell   string

	// The rest is for one that has fallen behind.
	behind bool
	handed uint64 // the last serial number that the relay has been given since it started again
	// allowed batches may be flying. It is 0 from a refusal until all are answered, and then grows with each that is taken.
	allowed int
}

// Delivery is a batch that is to go to a log. It needs just one answer, if only that it must be sent again.
type Delivery struct {
	Log  string
	Send *proto.GroupSend

	serial uint64
	window *Window
}

// courierFor returns the courier for the log that has a group.
func (p *Spool) courierFor(ref group.Ref) *courier {
	log := p.LogOf(ref)
	for _, c := range p.couriers {
		if c.log == log {
			return c
		}
	}
	c := &courier{log: log}
	p.couriers = append(p.couriers, c)
	return c
}

// Costs yields each log that the spool has had batches for, with the cost of those that it has now.
func (p *Spool) Costs() iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for _, c := range p.couriers {
			if !yield(c.log, c.cost) {
				return
			}
		}
	}
}

// Reroute gives the routes whose groups have moved to other couriers. Each starts again there, from its oldest batch.
func (p *Spool) Reroute() {
	for _, oldest := range p.entries {
		route := oldest.instance.route
		if route.entries[0].serial != oldest.serial {
			continue
		}
		next := p.courierFor(group.RefOf(oldest.instance.origin))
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

// Deliver returns the batches whose turn has come. Those for one log must reach it in this order.
func (p *Spool) Deliver(r kv.Reader) (due []Delivery, err error) {
	for _, c := range p.couriers {
		if err := cmp.Or(p.deliverInOrder(r, c), p.deliverBehind(r, c)); err != nil {
			return nil, err
		}
		due = append(due, c.due...)
		c.due = nil
	}
	return due, nil
}

// deliverInOrder hands over the batches whose turn has come, and passes over those of routes that have fallen behind.
func (p *Spool) deliverInOrder(r kv.Reader, c *courier) error {
	for _, e := range after(p.entries, c.passed) {
		if !c.main.Open() {
			break
		}
		c.passed = e.serial
		route := e.instance.route
		if route.behind || route.courier != c {
			continue
		}
		if route.crowded(e) {
			route.fallBehind()
			continue
		}
		if err := p.hand(r, e, &c.main); err != nil {
			return err
		}
	}
	return nil
}

// deliverBehind gives each route that has fallen behind one turn, and sends it to the back of their queue.
func (p *Spool) deliverBehind(r kv.Reader, c *courier) error {
	for range len(c.behind) {
		if !c.detour.Open() {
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
func (p *Spool) catchUp(r kv.Reader, route *route) error {
	// After a refusal it waits for every answer, and then starts again from its oldest batch, with that one alone.
	if route.allowed == 0 && route.flying == 0 {
		route.allowed = 1
		route.handed = 0
	}
	for _, e := range after(route.entries, route.handed) {
		if route.flying >= route.allowed || !route.courier.detour.Open() || route.crowded(e) {
			break
		}
		route.handed = e.serial
		if err := p.hand(r, e, &route.courier.detour); err != nil {
			return err
		}
	}
	return nil
}

// hand makes a batch due, and counts it against a window until it is settled.
func (p *Spool) hand(r kv.Reader, e spoolEntry, w *Window) error {
	send := kv.Load[proto.GroupSend](r, spooled.Number(e.serial))
	if send == nil {
		return fault.Damaged.Errorf("the spool has lost its record %d", e.serial)
	}
	p.Clock.Load(send)
	send.Spell = "" // the log has no use for it
	route := e.instance.route
	send.Oldest = e.instance.entries[0].serial == e.serial
	send.After = route.placesBefore(e)
	route.flying++
	w.Batches++
	w.Bytes += e.cost
	c := route.courier
	c.due = append(c.due, Delivery{Log: c.log, Send: send, serial: e.serial, window: w})
	return nil
}

// placesBefore returns what a log must have before it takes a batch. Counters keep one instance in order, and this does
// the same between instances, if a hub drops or puts off a batch.
//
// It names every instance that is ahead. The nearest is not enough, since its batch may be a repeat, which the log has
// even if it lacks those before.
func (r *route) placesBefore(e spoolEntry) (places []*proto.GroupPlace) {
	named := map[*instance]*proto.GroupPlace{}
	for _, before := range r.entries[:position(r.entries, e.serial)] {
		in := before.instance
		if in == e.instance {
			continue
		}
		if named[in] == nil {
			named[in] = &proto.GroupPlace{Birth: in.origin.Birth, Nonce: in.origin.Nonce}
			places = append(places, named[in])
		}
		named[in].Counter = max(named[in].Counter, before.last)
	}
	return places
}

// crowded reports whether a batch must wait, since it would name too many places.
func (r *route) crowded(e spoolEntry) bool { return len(r.placesBefore(e)) > mostPlaces }

// Settle takes a log's answer, and drops the batch unless it must be sent again. It readies the answer for the clients
// that it returns. The transaction need not be synced: if a crash brings a batch back, that is only a repeat.
func (p *Spool) Settle(tx kv.Txn, d Delivery, sent *proto.GroupSent) []Listener {
	e := p.entries[position(p.entries, d.serial)]
	route := e.instance.route
	route.flying--
	d.window.Batches--
	d.window.Bytes -= e.cost
	if sent.Resend {
		route.fallBehind()
		return nil
	}
	if route.allowed > 0 {
		route.allowed++
	}
	p.drop(tx, e)
	// The client's ticket was answered when the batch was stored, so this outcome goes by its origin.
	sent.Ticket = 0
	sent.Origin = e.instance.origin
	return e.instance.listeners
}

func (r *route) fallBehind() {
	if !r.behind {
		r.courier.behind = append(r.courier.behind, r)
	}
	r.behind = true
	r.allowed = 0
}
