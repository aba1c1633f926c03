package station

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/rules/group"
)

// DefaultSpoolBytes bounds a station's spool unless its Config says otherwise.
const DefaultSpoolBytes = 256 << 20

var spooled = kv.Table("spool/b") // serial number → GroupSend

// spool keeps batches on disk until the hubs have answered them, and delivers them in the order in which they came.
// The hubs recognise repeats, so it may deliver a batch any number of times.
type spool struct {
	station *Station
	relay   *relay
	wake    chan struct{}
	size    atomic.Int64 // cost, for other goroutines

	mu       sync.Mutex
	offers   []offer
	offered  int // their cost
	answered []delivery

	// The rest belongs to run.
	entries     []spoolEntry // by serial number
	streams     map[streamID]*spoolStream
	routes      map[routeID]*route
	cost, limit int
	lastSerial  uint64
	courier
}

type offer struct {
	*batch
	last uint64 // counter
}

type streamID struct {
	routeID
	birth int64
	nonce uint64
}

type spoolStream struct {
	origin  *proto.GroupOrigin
	route   *route
	entries []spoolEntry
	highest uint64 // counter
	// listeners offered its batches, and get their outcomes if they are still here.
	listeners []*groupClient
}

type spoolEntry struct {
	stream              *spoolStream
	serial, first, last uint64
	cost                int
}

func idOf(o *proto.GroupOrigin) streamID {
	return streamID{routeID{o.Sender, group.RefOf(o)}, o.Birth, o.Nonce}
}

func costOf(send *proto.GroupSend) int { return len(send.Packed) + batchCost }

func newSpool(s *Station, r *relay) (*spool, error) {
	p := &spool{
		station: s, relay: r, wake: make(chan struct{}, 1), streams: map[streamID]*spoolStream{}, routes: map[routeID]*route{},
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
			p.enter(binary.BigEndian.Uint64(key[len(spooled):]), send, send.First+count-1)
		}
		return nil
	})
}

// offer asks that a batch be stored.
func (p *spool) offer(b *batch, count uint64) {
	if err := p.station.room(); err != nil && p.station.DB.Stalled() { // run could not answer until there is room
		b.client.Send((&proto.GroupSent{Ticket: b.ticket, Unstored: fault.Encode(err), Linked: p.relay.linked()}).Frame())
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.offered >= 4*group.RelayBytes { // the disk is behind
		b.client.Send((&proto.GroupSent{Ticket: b.ticket, Resend: true}).Frame())
		return
	}
	p.offers, p.offered = append(p.offers, offer{b, b.send.First + count - 1}), p.offered+costOf(b.send)
	p.nudge()
}

func (p *spool) nudge() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// run stops the station if its disk fails.
func (p *spool) run(ctx context.Context) error {
	for {
		p.mu.Lock()
		offers, answered := p.offers, p.answered
		p.offers, p.offered, p.answered = nil, 0, nil
		p.mu.Unlock()
		err := p.settle(answered)
		if err == nil {
			err = p.store(offers)
		}
		if err == nil {
			err = p.deliver()
		}
		if p.size.Store(int64(p.cost)); err != nil || !bell.Wait(ctx, p.wake) {
			return err
		}
	}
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
	linked := p.relay.linked()
	for i, o := range offers {
		answers[i].Ticket, answers[i].Linked = o.ticket, linked
		o.client.Send(answers[i].Frame())
	}
	return nil
}

func (p *spool) take(tx kv.Txn, o offer) error {
	s := p.streams[idOf(o.send.Origin)]
	if !s.has(o.send.First, o.last) {
		// The hubs check again. This keeps those who could never send from using up the room.
		if err := group.MaySend(o.client.identity(), group.RefOf(o.send.Origin)); err != nil {
			return err
		}
		if p.cost+costOf(o.send) > p.limit {
			return fault.Full.Errorf("the spool of the station %s is full, with %d of %d bytes used; send the message again "+
				"when the hubs are back, or at another station", p.station.Self.Name, p.cost, p.limit)
		}
		if err := p.station.room(); err != nil {
			return err
		}
		o.send.Report, o.send.Movable = true, false        // by the time that the hubs answer, its sender may have gone
		if _, err := group.CheckSend(o.send); err != nil { // as the next start will, now that the station has added to it
			return err
		}
		s = p.enter(p.lastSerial+1, o.send, o.last)
		kv.Save(tx, spooled.Number(p.lastSerial), o.send)
	}
	s.listeners = append(slices.DeleteFunc(s.listeners, func(c *groupClient) bool { return c == o.client || c.Err() != nil }), o.client)
	return nil
}

// firstDifferent returns the first counter of an offer under which the spool has another message, or 0.
func (p *spool) firstDifferent(r kv.Reader, o offer) uint64 {
	s := p.streams[idOf(o.send.Origin)]
	if s == nil || o.send.First > s.highest {
		return 0
	}
	for _, e := range s.entries {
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

// has reports whether all those counters are in batches that are still to be answered.
func (s *spoolStream) has(first, last uint64) bool {
	for i := 0; s != nil && i < len(s.entries) && first <= last; i++ {
		if e := s.entries[i]; e.first <= first && first <= e.last {
			first = e.last + 1
		}
	}
	return first > last
}

func (p *spool) enter(serial uint64, send *proto.GroupSend, last uint64) *spoolStream {
	id := idOf(send.Origin)
	if p.routes[id.routeID] == nil {
		p.routes[id.routeID] = new(route)
	}
	if p.streams[id] == nil {
		p.streams[id] = &spoolStream{origin: send.Origin, route: p.routes[id.routeID]}
	}
	s := p.streams[id]
	e := spoolEntry{s, serial, send.First, last, costOf(send)}
	p.entries = append(p.entries, e)
	s.entries = append(s.entries, e)
	s.route.entries = append(s.route.entries, e)
	s.highest = max(s.highest, last)
	p.lastSerial, p.cost = serial, p.cost+e.cost
	return s
}

// drop forgets a batch that the hubs have answered.
func (p *spool) drop(tx kv.Txn, e spoolEntry) {
	s, id := e.stream, idOf(e.stream.origin)
	tx.Delete(spooled.Number(e.serial))
	p.cost -= e.cost
	p.entries = without(p.entries, e.serial)
	if s.entries = without(s.entries, e.serial); len(s.entries) == 0 {
		delete(p.streams, id)
	}
	if s.route.entries = without(s.route.entries, e.serial); len(s.route.entries) == 0 {
		delete(p.routes, id.routeID)
	}
}

// position returns the index of the first entry with at least that serial number.
func position(entries []spoolEntry, serial uint64) int {
	i, _ := slices.BinarySearchFunc(entries, serial, func(e spoolEntry, serial uint64) int { return cmp.Compare(e.serial, serial) })
	return i
}

// without removes an entry, in a time that depends only on how many are before it.
func without(entries []spoolEntry, serial uint64) []spoolEntry {
	copy(entries[1:], entries[:position(entries, serial)])
	entries[0] = spoolEntry{}
	return entries[1:]
}
