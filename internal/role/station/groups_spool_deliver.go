package station

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/rules/group"
)

// courier is the spool's record of what it has handed to the relay.
//
// Batches go in the order in which they came. When a hub does not take one, as when its group has no room, that batch's
// route falls behind and goes on by itself. Such routes have a window of their own, so they hold up no other.
type courier struct {
	passed       uint64   // the last serial number that has had its turn
	behind       []*route // the one that has waited longest is first
	main, detour window
}

// window counts batches that have no answer. Its bounds are those of one client.
type window struct{ batches, bytes int }

func (w *window) open() bool { return w.batches < group.LinkBatches && w.bytes < group.LinkBytes }

type routeID struct {
	sender string
	ref    group.Ref
}

// route is the batches of one sender for one group. They keep their order, even if they are from several instances.
type route struct {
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

// deliver hands batches to the relay.
func (p *spool) deliver() error {
	return p.station.DB.Local().View(func(r kv.Reader) error {
		if err := p.deliverInOrder(r); err != nil {
			return err
		}
		return p.deliverBehind(r)
	})
}

// deliverInOrder hands over the batches whose turn has come, and passes over those of routes that have fallen behind.
func (p *spool) deliverInOrder(r kv.Reader) error {
	for _, e := range after(p.entries, p.passed) {
		if !p.main.open() {
			break
		}
		p.passed = e.serial
		if e.instance.route.behind {
			continue
		}
		if err := p.hand(r, e, &p.main); err != nil {
			return err
		}
	}
	return nil
}

// deliverBehind gives each route that has fallen behind one turn, and sends it to the back of their queue.
func (p *spool) deliverBehind(r kv.Reader) error {
	for range len(p.behind) {
		if !p.detour.open() {
			break
		}
		route := p.behind[0]
		p.behind = p.behind[1:]
		if len(route.entries) == 0 { // it has caught up, and the spool has forgotten it
			continue
		}
		p.behind = append(p.behind, route)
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
		if route.flying >= route.allowed || !p.detour.open() {
			break
		}
		route.handed = e.serial
		if err := p.hand(r, e, &p.detour); err != nil {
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
	p.relay.clock.Load(send)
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
	p.relay.carry(send, func(sent *proto.GroupSent) {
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
				p.fallBehind(route)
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

func (p *spool) fallBehind(route *route) {
	if !route.behind {
		p.behind = append(p.behind, route)
	}
	route.behind = true
	route.allowed = 0
}
