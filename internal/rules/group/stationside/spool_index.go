package stationside

import (
	"cmp"
	"slices"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

// spoolEntry is what the spool remembers of a batch on its disk. It is in three lists, each in the order of
// serial numbers: the spool's own, its route's and its instance's.
type spoolEntry struct {
	instance *instance
	// serial is its place in the order in which batches came to this station.
	serial uint64
	// first and last are its sender's counters, of which each message has one.
	first, last uint64
	cost        int
}

// instance is the part of a route that one instance of the sender has numbered with its counters.
// Package group calls that a stream. A sender that starts again without its state is a new instance, and counts from 1.
type instance struct {
	origin  *proto.GroupOrigin
	route   *route
	entries []spoolEntry
	highest uint64 // counter
	// listeners offered its batches, and get their outcomes if they are still here.
	listeners []Listener
}

type instanceID struct {
	RouteID
	birth int64
	nonce uint64
}

func idOf(o *proto.GroupOrigin) instanceID {
	return instanceID{RouteOf(o), o.Birth, o.Nonce}
}

// has reports whether all those counters are in batches that are still to be answered. A nil instance has none.
func (in *instance) has(first, last uint64) bool {
	if in == nil {
		return false
	}
	missing := first
	for _, e := range in.entries {
		if e.first <= missing && missing <= e.last {
			missing = e.last + 1
		}
		if missing > last {
			return true
		}
	}
	return false
}

// listen adds a listener, once, and forgets those that have left.
func (in *instance) listen(client Listener) {
	in.listeners = slices.DeleteFunc(in.listeners, func(c Listener) bool { return c == client || c.Err() != nil })
	in.listeners = append(in.listeners, client)
}

// enter adds a batch to the lists, and returns its instance. Last is the counter of its last message.
func (p *Spool) enter(serial uint64, send *proto.GroupSend, last uint64) *instance {
	id := idOf(send.Origin)
	if p.routes[id.RouteID] == nil {
		p.routes[id.RouteID] = &route{courier: p.courierFor(id.Ref)}
	}
	if p.instances[id] == nil {
		p.instances[id] = &instance{origin: send.Origin, route: p.routes[id.RouteID]}
	}
	in := p.instances[id]
	e := spoolEntry{instance: in, serial: serial, first: send.First, last: last, cost: BatchCost(send)}
	p.entries = append(p.entries, e)
	in.route.entries = append(in.route.entries, e)
	in.entries = append(in.entries, e)
	in.highest = max(in.highest, last)
	p.lastSerial = serial
	in.route.courier.cost += e.cost
	return in
}

// drop forgets a batch that the hubs have answered.
func (p *Spool) drop(tx kv.Txn, e spoolEntry) {
	tx.Delete(spooled.Number(e.serial))

	in := e.instance
	in.route.courier.cost -= e.cost
	p.entries = without(p.entries, e.serial)
	in.route.entries = without(in.route.entries, e.serial)
	in.entries = without(in.entries, e.serial)

	id := idOf(in.origin)
	if len(in.entries) == 0 {
		delete(p.instances, id)
	}
	if len(in.route.entries) == 0 {
		delete(p.routes, id.RouteID)
	}
}

// position returns the index of the first entry with at least that serial number.
func position(entries []spoolEntry, serial uint64) int {
	i, _ := slices.BinarySearchFunc(entries, serial, func(e spoolEntry, serial uint64) int { return cmp.Compare(e.serial, serial) })
	return i
}

// after returns the entries with a higher serial number.
func after(entries []spoolEntry, serial uint64) []spoolEntry {
	return entries[position(entries, serial+1):]
}

// without removes an entry. It is nearly always among the first, so those before it move up, and the rest stay in place.
func without(entries []spoolEntry, serial uint64) []spoolEntry {
	before := entries[:position(entries, serial)]
	copy(entries[1:], before)
	entries[0] = spoolEntry{}
	return entries[1:]
}
