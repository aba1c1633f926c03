package station

import (
	"cmp"
	"context"
	"encoding/binary"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/place"
)

// DefaultSpoolBytes bounds what a station's spool keeps for one log, unless its Config says otherwise.
const DefaultSpoolBytes = 256 << 20

var spooled = kv.Table("spool/b") // serial number → GroupSend

// spool keeps batches on disk until the hubs have answered them, and delivers them in the order in which they came.
// The hubs recognise repeats, so it may deliver a batch any number of times.
//
// One goroutine, run, does all of its work. Clients leave it offers, and the relay leaves it the hubs' answers.
type spool struct {
	station *Station
	moved   atomic.Bool // some group may have gone to another log
	wake    chan struct{}
	size    atomic.Int64 // cost, for other goroutines

	mu       sync.Mutex
	offers   []offer
	offered  int // their cost
	answered []delivery

	// The rest belongs to run.
	entries     []spoolEntry // by serial number
	instances   map[instanceID]*instance
	routes      map[routeID]*route
	cost, limit int
	lastSerial  uint64
	couriers    map[*wing]*courier
}

// offer is a batch that a client wants stored.
type offer struct {
	*batch
	last uint64 // the counter of its last message
}

func costOf(send *proto.GroupSend) int { return group.InSend(send).Cost() + batchCost }

// newSpool returns a spool with the batches that the last run left on the disk.
func newSpool(s *Station) (*spool, error) {
	p := &spool{
		station: s, couriers: map[*wing]*courier{}, wake: make(chan struct{}, 1), instances: map[instanceID]*instance{}, routes: map[routeID]*route{},
		limit: int(cmp.Or(s.SpoolBytes, DefaultSpoolBytes)),
	}
	return p, s.DB.Local().View(func(r kv.Reader) error {
		for key, value := range r.Scan(spooled, spooled.End()) {
			var count uint64
			send := new(proto.GroupSend)
			err := proto.Unmarshal(value, send)
			if err == nil {
				count, err = group.CheckSend(send)
			}
			if err != nil {
				return fault.Damaged.Errorf("the spool's record %q is damaged: %w", key, err)
			}
			serial := binary.BigEndian.Uint64(key[len(spooled):])
			p.enter(serial, send, send.First+count-1)
		}
		return nil
	})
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
	p.offered += costOf(b.send)
	p.nudge()
}

// linked reports whether the station has a link to the log of a batch's group.
func (p *spool) linked(b *batch) bool {
	return p.station.wing(p.station.siteOfGroup(group.RefOf(b.send.Origin))).relay.linked()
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
		p.size.Store(int64(p.cost))
		for w, c := range p.couriers {
			w.spooled.Store(int64(c.cost))
		}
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

	if p.moved.Swap(false) {
		p.reroute()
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
			if counter := p.firstDifferent(tx, o); counter != 0 {
				answers[i] = group.Diverged(o.send, counter)
				continue
			}
			refusal := p.take(tx, o)
			answers[i] = &proto.GroupSent{Stored: refusal == nil, Unstored: fault.Encode(refusal)}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for i, o := range offers {
		answers[i].Ticket = o.ticket
		answers[i].Linked = p.linked(o.batch)
		o.client.Send(answers[i].Frame())
	}
	return nil
}

// take stores an offer, unless it is a repeat of what is here, and has its client told of the outcome later.
// An error says why the offer was refused.
func (p *spool) take(tx kv.Txn, o offer) error {
	from := p.instances[idOf(o.send.Origin)]
	if !from.has(o.send.First, o.last) {
		if err := p.mayTake(o); err != nil {
			return err
		}
		// By the time that the hubs answer, its sender may have gone. So they must report a refusal to the
		// sender's inbox, and cannot ask it to move the messages to other counters.
		o.send.Report = true
		o.send.Movable = false
		p.station.clock.Save(o.send)
		if _, err := group.CheckSend(o.send); err != nil { // as the next start will, now that the station has added to it
			return err
		}
		serial := p.lastSerial + 1
		from = p.enter(serial, o.send, o.last)
		kv.Save(tx, spooled.Number(serial), o.send)
	}
	from.listen(o.client)
	return nil
}

// mayTake returns an error unless the sender has the right, and the spool has the room.
func (p *spool) mayTake(o offer) error {
	// The hubs check again. This keeps those who could never send from using up the room.
	if err := o.client.maySendSome(o.send); err != nil {
		return err
	}
	// Each log has that room to itself, so one that is out of reach cannot keep messages from another.
	if c := p.courierFor(group.RefOf(o.send.Origin)); c.cost+costOf(o.send) > p.limit {
		return fault.Full.Errorf("the spool of the station %s is full, with %d of %d bytes used; send the message again "+
			"when it reaches %s, or at another station", p.station.Self.Name, c.cost, p.limit, place.Title(c.wing.site))
	}
	return p.station.room()
}

// firstDifferent returns the first counter of an offer under which the spool has another message, or 0.
func (p *spool) firstDifferent(r kv.Reader, o offer) uint64 {
	from := p.instances[idOf(o.send.Origin)]
	if from == nil || o.send.First > from.highest {
		return 0
	}
	for _, e := range from.entries {
		if e.first > o.last || e.last < o.send.First {
			continue
		}
		// If the record is lost, deliver says so.
		if had := kv.Load[proto.GroupSend](r, spooled.Number(e.serial)); had != nil {
			if counter := group.FirstDifference(had, o.send); counter != 0 {
				return counter
			}
		}
	}
	return 0
}
