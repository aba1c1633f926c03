package stationside

import (
	"cmp"
	"encoding/binary"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/place"
)

var spooled = kv.Table("spool/b") // serial number → GroupSend

// Spool keeps batches on disk until their log has answered them, and delivers them in the order in which they came.
// A log recognises repeats, so it may deliver a batch any number of times.
//
// Set its fields, and call Recover. If a transaction fails, the Spool must not be used again.
type Spool struct {
	// Station is the name of its own.
	Station string
	// Nonce is a random number for this start of the station. It keeps the names of spells apart from all others.
	Nonce uint64
	// Limit bounds the cost of the batches for one log.
	Limit int
	// LogOf returns the log that has a group now. Call Reroute when that may have changed.
	LogOf func(group.Ref) string
	Clock FileClock

	entries    []spoolEntry // by serial number
	instances  map[instanceID]*instance
	routes     map[RouteID]*route
	couriers   []*courier
	lastSerial uint64
}

// FileClock puts a batch's time of writing into the form that a disk keeps, and back.
type FileClock interface {
	Save(*proto.GroupSend)
	Load(*proto.GroupSend)
}

// Listener is the link of a client that has offered a batch. Err returns nil until the link has ended.
type Listener interface{ Err() error }

// BatchCost is what a batch counts as at a station. It is more than its messages, so that tiny ones are bounded too.
func BatchCost(send *proto.GroupSend) int {
	cost := group.InSend(send).Cost() + 1<<10
	for _, key := range send.MoreKeys {
		cost += 16 + len(key)
	}
	return cost
}

// Recover takes up the batches that the last run left on the disk.
func (p *Spool) Recover(r kv.Reader) error {
	p.instances = map[instanceID]*instance{}
	p.routes = map[RouteID]*route{}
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
		route := p.enter(serial, send, send.First+count-1).route
		route.spell = cmp.Or(send.Spell, p.spellFrom(serial)) // an older station named none
	}
	return nil
}

// Offer is a batch that a client wants stored. The spool changes it, and keeps parts of it.
type Offer struct {
	Send *proto.GroupSend
	// Last is the counter of its last message.
	Last uint64
	From Listener
	// Obstacle, if set, is why the station can store nothing new of it. A repeat of what is stored is still answered.
	Obstacle error
}

// Store returns the answer to an offer, without a ticket. That must not leave until the transaction is synced.
func (p *Spool) Store(tx kv.Txn, o Offer) *proto.GroupSent {
	if counter := p.firstDifferent(tx, o); counter != 0 {
		return group.Diverged(o.Send, counter)
	}
	if refusal := p.take(tx, o); refusal != nil {
		return &proto.GroupSent{Unstored: fault.Encode(refusal)}
	}
	return &proto.GroupSent{Stored: true, Spell: p.Spell(RouteOf(o.Send.Origin))}
}

// take stores an offer, unless it is a repeat of what is here, and has its client told of the outcome later.
// An error says why the offer was refused.
func (p *Spool) take(tx kv.Txn, o Offer) error {
	from := p.instances[idOf(o.Send.Origin)]
	if !from.has(o.Send.First, o.Last) {
		if err := p.mayTake(o); err != nil {
			return err
		}
		// By the time that the hubs answer, its sender may have gone. So they must report a refusal to the
		// sender's inbox, and cannot ask it to move the messages to other counters.
		o.Send.Report = true
		o.Send.Movable = false
		serial := p.lastSerial + 1
		o.Send.Spell = cmp.Or(p.Spell(RouteOf(o.Send.Origin)), p.spellFrom(serial))
		p.Clock.Save(o.Send)
		if _, err := group.CheckSend(o.Send); err != nil { // as the next start will, now that the station has added to it
			return err
		}
		from = p.enter(serial, o.Send, o.Last)
		from.route.spell = o.Send.Spell
		kv.Save(tx, spooled.Number(serial), o.Send)
	}
	from.listen(o.From)
	return nil
}

// mayTake returns an error unless the station and the spool have the room.
func (p *Spool) mayTake(o Offer) error {
	if o.Obstacle != nil {
		return o.Obstacle
	}
	// Each log has that room to itself, so one that is out of reach cannot keep messages from another.
	if c := p.courierFor(group.RefOf(o.Send.Origin)); c.cost+BatchCost(o.Send) > p.Limit {
		return fault.Full.Errorf("the spool of the station %s is full, with %d of %d bytes used; send the message again "+
			"when it reaches %s, or at another station", p.Station, c.cost, p.Limit, place.Title(c.log))
	}
	return nil
}

// firstDifferent returns the first counter of an offer under which the spool has another message, or 0.
func (p *Spool) firstDifferent(r kv.Reader, o Offer) uint64 {
	from := p.instances[idOf(o.Send.Origin)]
	if from == nil || o.Send.First > from.highest {
		return 0
	}
	for _, e := range from.entries {
		if e.first > o.Last || e.last < o.Send.First {
			continue
		}
		// If the record is lost, Deliver says so.
		if had := kv.Load[proto.GroupSend](r, spooled.Number(e.serial)); had != nil {
			if counter := group.FirstDifference(had, o.Send); counter != 0 {
				return counter
			}
		}
	}
	return 0
}
