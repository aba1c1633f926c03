package station

import (
	"cmp"
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/stationside"
)

// DefaultSpoolBytes bounds what a station's spool keeps for one log, unless its Config says otherwise.
const DefaultSpoolBytes = 256 << 20

// spool drives the rules of the station's spool, which keep batches on disk until their log has answered them.
//
// One goroutine, run, does all of its work. Clients leave it offers, and the relay leaves it the hubs' answers.
type spool struct {
	station *Station
	moved   atomic.Bool // some group may have gone to another log
	wake    chan struct{}
	size    atomic.Int64 // cost, for other goroutines
	board   routeBoard

	mu       sync.Mutex
	offers   []offer
	offered  int // their cost
	answered []answeredDelivery

	// These belong to run.
	rules        stationside.Spool
	savedVersion uint32
}

// offer is a batch that a client wants stored.
type offer struct {
	*batch
	last uint64 // the counter of its last message
}

// answeredDelivery is a log's answer to a batch from the spool.
type answeredDelivery struct {
	stationside.Delivery
	sent *proto.GroupSent
}

// newSpool returns a spool with the batches that the last run left on the disk.
func newSpool(s *Station) (*spool, error) {
	p := &spool{station: s, wake: make(chan struct{}, 1)}
	p.rules = stationside.Spool{
		Station: s.Self.Name,
		Nonce:   rand.Uint64(),
		Limit:   int(cmp.Or(s.SpoolBytes, DefaultSpoolBytes)),
		LogOf:   s.siteOfGroup,
		Clock:   s.clock,
	}
	err := cmp.Or(s.DB.Local().View(p.rules.Recover), s.DB.Local().View(p.loadVersion))
	p.board.routes = map[stationside.RouteID]routeState{}
	for id := range p.rules.Routes() {
		p.board.show(id, p.rules.Spell(id), false)
	}
	return p, err
}

// offer asks that a batch be stored.
func (p *spool) offer(b *batch, count uint64) {
	if err := p.station.room(); err != nil && p.station.DB.Stalled() { // run could not answer until there is room
		b.client.Send((&proto.GroupSent{Ticket: b.ticket, Unstored: fault.Encode(err), Linked: p.linked(b)}).Frame())
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.offered >= 4*group.RelayBytes { // the disk is behind
		b.client.Send((&proto.GroupSent{Ticket: b.ticket, Resend: true}).Frame())
		return
	}
	p.offers = append(p.offers, offer{batch: b, last: b.send.First + count - 1})
	p.offered += stationside.BatchCost(b.send)
	p.nudge()
}

// linked reports whether the outcomes of a batch's route can be expected soon.
func (p *spool) linked(b *batch) bool {
	_, stuck := p.outlook(stationside.RouteOf(b.send.Origin))
	return !stuck
}

func (p *spool) nudge() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// run works until ctx ends. It stops the station if its disk fails.
func (p *spool) run(ctx context.Context) error {
	for {
		err := p.round()
		size := 0
		for log, cost := range p.rules.Costs() {
			p.station.wing(log).spooled.Store(int64(cost))
			size += cost
		}
		p.size.Store(int64(size))
		if err != nil {
			return err
		}
		if !bell.Wait(ctx, p.wake) {
			return nil
		}
	}
}

// round does all that has been left for the spool. Answers come first, since they make room for offers.
func (p *spool) round() error {
	p.mu.Lock()
	offers := p.offers
	answered := p.answered
	p.offers = nil
	p.offered = 0
	p.answered = nil
	p.mu.Unlock()

	if err := p.saveVersion(); err != nil {
		return err
	}
	if p.moved.Swap(false) {
		p.rules.Reroute()
	}
	if err := p.settle(answered); err != nil {
		return err
	}
	if err := p.store(offers); err != nil {
		return err
	}
	return p.deliver()
}

// store answers offers, after one sync for all of them.
func (p *spool) store(offers []offer) error {
	if len(offers) == 0 {
		return nil
	}
	answers := make([]*proto.GroupSent, len(offers))
	err := p.station.DB.Local().Update(store.Sync, func(tx kv.Txn) error {
		for i, o := range offers {
			// The hubs check the right again. This keeps those who could never send from using up the room.
			obstacle := cmp.Or(o.client.maySendSome(o.send), p.station.room())
			answers[i] = p.rules.Store(tx, stationside.Offer{Send: o.send, Last: o.last, From: o.client, Obstacle: obstacle})
		}
		return nil
	})
	if err != nil {
		return err
	}
	for i, o := range offers {
		id := stationside.RouteOf(o.send.Origin)
		p.board.show(id, p.rules.Spell(id), false)
		answers[i].Ticket = o.ticket
		answers[i].Linked = p.linked(o.batch)
		o.client.Send(answers[i].Frame())
	}
	return nil
}

// deliver hands the batches whose turn has come to the relays.
func (p *spool) deliver() error {
	return p.station.DB.Local().View(func(r kv.Reader) error {
		due, err := p.rules.Deliver(r)
		for _, d := range due {
			p.station.wing(d.Log).relay.carry(d.Send, func(sent *proto.GroupSent) {
				p.mu.Lock()
				defer p.mu.Unlock()
				p.answered = append(p.answered, answeredDelivery{d, sent})
				p.nudge()
			})
		}
		return err
	})
}

// settle gives the rules the logs' answers, and passes the outcomes on to the clients that are still here.
func (p *spool) settle(answered []answeredDelivery) error {
	if len(answered) == 0 {
		return nil
	}
	return p.station.DB.Local().Update(store.NoSync, func(tx kv.Txn) error {
		for _, d := range answered {
			listeners := p.rules.Settle(tx, d.Delivery, d.sent)
			id := stationside.RouteOf(d.Send.Origin)
			p.board.show(id, p.rules.Spell(id), !d.sent.Resend)
			for _, listener := range listeners {
				listener.(*groupClient).Send(d.sent.Frame())
			}
		}
		return nil
	})
}
