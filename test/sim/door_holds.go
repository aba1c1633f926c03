package sim

import (
	"time"

	"github.com/baton/baton/internal/base/proto"
)

const (
	// doorPatience is how long a door works on one request.
	doorPatience = 12 * time.Second
	// briefHold is how long a lent hold lasts before it is adopted.
	briefHold = time.Second
)

// holdID is all that a caller shows to renew or release a hold. It has no fence until it is granted.
type holdID struct {
	instance, fence uint64
	name            string
	ttl             time.Duration
	lent            bool
}

func (id holdID) request() *proto.LockRequest {
	return &proto.LockRequest{Id: theRequest, Names: []string{id.name}}
}

// heldHere is a hold that is attached at a door.
type heldHere struct {
	id holdID
	at *attachment
	// onSlot says that at is the slot on which it was lent. Offered says that the log may have it.
	onSlot, adopting, offered, released bool
}

// acquire answers with a hold, unless it fails or the time until comes first.
func (d *door) acquire(id holdID, brisk bool, until time.Duration, answer func(holdID)) {
	if !brisk {
		d.record(id, until, answer)
		return
	}
	for idle := d.slots[id.ttl]; len(idle) > 0; idle = d.slots[id.ttl] {
		slot := idle[len(idle)-1]
		if d.slots[id.ttl] = idle[:len(idle)-1]; !slot.over {
			d.cover("slot used again")
			d.borrow(slot, id, until, answer)
			return
		}
	}
	d.attach(&proto.LockAttach{Instance: d.newInstance(), Ttl: int64(id.ttl)}, 0, until, func(slot *attachment, ok bool) {
		if ok {
			d.borrow(slot, id, until, answer)
		} else {
			slot.leave()
		}
	})
}

func (d *door) record(id holdID, until time.Duration, answer func(holdID)) {
	a := &proto.LockAttach{Instance: id.instance, Ttl: int64(id.ttl), Waits: []*proto.LockRequest{id.request()}}
	d.attach(a, 0, until, func(at *attachment, _ bool) {
		at.await(until, at.decided, func(ok bool) {
			switch {
			case !ok:
				at.close()
			case at.denial != nil:
				at.leave()
			default:
				id.fence = at.grant.Fence
				at.beat()
				d.holds[id] = &heldHere{id: id, at: at}
				answer(id)
			}
		})
	})
}

func (d *door) borrow(slot *attachment, id holdID, until time.Duration, answer func(holdID)) {
	slot.ask(id.request())
	slot.await(until, slot.decided, func(ok bool) {
		if !ok || !slot.holds(slot.grant.GetFence()) {
			if d.freeSlot(slot, id.ttl); d.now < until {
				d.record(id, until, answer)
			}
			return
		}
		id.instance, id.fence, id.lent = d.newInstance(), slot.grant.Fence, true
		h := &heldHere{id: id, at: slot, onSlot: true}
		d.holds[id] = h
		d.later(briefHold, func() { d.adopt(h, d.now+doorPatience, func() {}) })
		answer(id)
	})
}

func (d *door) freeSlot(slot *attachment, ttl time.Duration) {
	slot.release()
	d.slots[ttl] = append(d.slots[ttl], slot)
}

// probe attaches a hold's client here. Then is given the attachment if the log has the hold, and otherwise nil.
func (d *door) probe(id holdID, adopt bool, until time.Duration, then func(*attachment)) {
	question := id.request()
	question.Owner = "probe"
	a := &proto.LockAttach{Instance: id.instance, Ttl: int64(id.ttl), Waits: []*proto.LockRequest{question}}
	if adopt {
		a.Holds = []*proto.LockHold{{Request: id.request(), Fence: id.fence}}
	}
	d.attach(a, 0, until, func(at *attachment, _ bool) {
		at.await(until, at.settled, func(ok bool) {
			switch {
			case !ok && d.now < until:
				d.probe(id, adopt, until, then)
				return
			case ok && at.grant.GetFence() == id.fence && at.denial == nil:
				then(at)
				return
			case ok && at.denial != nil && !adopt:
				at.leave()
			default:
				at.close()
			}
			then(nil)
		})
	})
}

// adopt has the log record a lent hold, and calls then once that is done or given up.
func (d *door) adopt(h *heldHere, until time.Duration, then func()) {
	again := func() {
		d.later(d.between(12*time.Millisecond, 200*time.Millisecond), func() { d.adopt(h, until, then) })
	}
	switch {
	case d.now >= until || h.released || !h.at.holds(h.id.fence):
		then()
		return
	case h.adopting:
		again()
		return
	}
	h.adopting, h.offered = true, true
	d.probe(h.id, true, until, func(at *attachment) {
		if h.adopting = false; at == nil {
			again()
			return
		}
		d.cover("lent hold adopted")
		d.holds[h.id] = &heldHere{id: h.id, at: at}
		h.at.leave()
		h.at.grant = nil
		then()
	})
}

// reach is probe for a hold that may still be lent here.
func (d *door) reach(id holdID, then func(*attachment)) {
	until := d.now + doorPatience
	probe := func() { d.probe(id, false, until, then) }
	if h := d.holds[id]; h != nil && h.onSlot {
		d.adopt(h, until, probe)
	} else {
		probe()
	}
}

// renew answers only if it has started the hold's lease afresh.
func (d *door) renew(id holdID, answer func(holdID)) {
	d.reach(id, func(at *attachment) {
		if at == nil {
			return
		}
		if d.holds[id] == nil {
			d.cover("hold renewed at another door")
		}
		d.holds[id] = &heldHere{id: id, at: at}
		answer(id)
	})
}

func (d *door) release(id holdID) {
	h := d.holds[id]
	delete(d.holds, id)
	switch {
	case h == nil:
	case h.onSlot && !h.offered:
		h.released = true
		d.freeSlot(h.at, id.ttl)
		return
	case h.onSlot:
		d.cover("hold released during its adoption")
		h.released = true
		h.at.release()
		h.at.leave()
	case h.at.holds(id.fence):
		h.at.leave()
		return
	}
	d.reach(id, func(at *attachment) {
		if at != nil {
			at.leave()
		}
	})
}
