package sim

import (
	"fmt"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/lock/clientside"
)

// httpCaller takes one hold after another through the doors. Its requests come late, twice or not at all, at any station.
type httpCaller struct {
	*machine
	fleet *fleet
	doors map[*station]*door // which all the callers share
	site  int
	ttl   time.Duration
	// The percentages of its requests that go to another station, and that are for a lock that the door takes to be brisk.
	restless, brisk int
}

// turn is one request of a caller, and then its hold.
type turn struct {
	*httpCaller
	id    holdID
	asked time.Duration
	// trustedUntil is by the caller's own clock.
	trustedUntil time.Duration
	call         *call // once it has begun to rely on the hold
	over         bool
}

// addCallers adds traffic over HTTP, on the locks that the robots use.
func (f *fleet) addCallers() {
	doors := map[*station]*door{}
	brisk := pick(f.world, 0, 50, 90, 100)
	for _, limit := range f.limits { // these callers give none
		f.model.disputed = f.model.disputed || limit > 1
	}
	for i := range 2 + f.rand.IntN(3) {
		c := &httpCaller{
			machine: f.boot(fmt.Sprint("caller", i)), fleet: f, doors: doors, site: f.rand.IntN(len(f.stations)),
			ttl: pick(f.world, lock.MinTTL, lock.MinTTL, 4*time.Second), restless: pick(f.world, 0, 20, 60), brisk: brisk,
		}
		f.busy++
		c.work()
	}
}

func (c *httpCaller) work() {
	c.later(c.between(0, c.fleet.think/2), func() {
		if c.fleet.stopped {
			c.fleet.busy--
			return
		}
		t := &turn{httpCaller: c, asked: c.now, id: holdID{instance: c.newInstance(), name: pick(c.world, c.fleet.names...), ttl: c.ttl}}
		t.ask()
	})
}

// send has each copy of a request that arrives served by a door.
func (c *httpCaller) send(serve func(*door)) {
	if c.percent(c.restless) || c.stations[c.site].dead {
		c.site = c.rand.IntN(len(c.stations))
	}
	site := c.site
	for _, delay := range c.fates() {
		if delay > c.wan {
			c.hub.lastLate = max(c.hub.lastLate, c.now+delay+doorPatience)
		} else {
			delay = c.lan
		}
		c.after(delay, func() {
			s := c.stations[site]
			if c.doors[s] == nil {
				c.doors[s] = &door{station: s, slots: map[time.Duration][]*attachment{}, holds: map[holdID]*heldHere{}}
			}
			s.do(func() { serve(c.doors[s]) })
		})
	}
}

// exchange sends a request whose answer, if one comes, is a hold that can be trusted from now.
func (t *turn) exchange(serve func(d *door, answer func(holdID))) {
	sent := t.read().Elapsed
	t.send(func(d *door) {
		serve(d, func(id holdID) {
			if !t.percent(t.weather.lost) {
				t.later(t.lan, func() { t.heard(id, sent) })
			}
		})
	})
}

// ask polls for the lock, under one Idempotency-Key.
func (t *turn) ask() {
	if t.id.fence != 0 {
		return
	}
	id, brisk, poll := t.id, t.percent(t.brisk), pick(t.world, time.Second, 6*time.Second)
	t.exchange(func(d *door, answer func(holdID)) { d.acquire(id, brisk, d.now+poll, answer) })
	t.later(poll, func() {
		if t.id.fence == 0 && t.fleet.stopped {
			t.end()
		} else {
			t.ask()
		}
	})
}

func (t *turn) trusts() bool {
	now, _ := t.peek()
	return now.Elapsed < t.trustedUntil
}

func (t *turn) heard(id holdID, sent time.Duration) {
	lapsed := t.call != nil && !t.trusts() // and such a hold never comes back
	if t.over || lapsed || (t.id.fence != 0 && id != t.id) {
		return
	}
	t.trustedUntil = max(t.trustedUntil, sent+lock.Trusted(t.ttl))
	if t.id.fence == 0 {
		t.id = id
		t.renewals()
		// Some holds end just as the door adopts them.
		t.later(pick(t.world, t.between(0, briefHold/4), briefHold+t.between(0, 6*t.wan), t.between(0, 4*t.ttl)), t.end)
	}
	if t.call == nil && t.trusts() {
		t.rely()
	}
}

// renewals renews the hold until it is over: at once, if the wait has used up the caller's trust.
func (t *turn) renewals() {
	pause := t.between(t.ttl/8, t.ttl/2)
	if !t.trusts() && t.percent(80) {
		pause = t.between(0, t.ttl/8)
	}
	t.later(pause, func() {
		if !t.over {
			t.exchange(func(d *door, answer func(holdID)) { d.renew(t.id, answer) })
			t.renewals()
		}
	})
}

// rely tells the model that the caller believes in its hold.
func (t *turn) rely() {
	c := &client{machine: t.machine, key: keyOf(t.id.instance), ttl: t.ttl, turn: t}
	t.call = &call{client: c, request: &proto.LockRequest{Names: []string{t.id.name}}, asked: t.asked, granted: t.now, fence: t.id.fence}
	c.calls = map[clientside.Ticket]*call{t.call.ticket: t.call}
	t.note(t.name, fmt.Sprintf("HOLDS %s with fence %d, as proxied%d", t.id.name, t.id.fence, t.id.instance))
	t.cover(map[bool]string{true: "lent over HTTP", false: "recorded over HTTP"}[t.id.lent])
	t.model.granted(t.call)
}

func (t *turn) end() {
	t.over = true
	if t.call != nil {
		clear(t.call.client.calls)
		t.note(t.name, fmt.Sprint("releases the fence ", t.id.fence))
	}
	if t.id.fence != 0 {
		t.send(func(d *door) { d.release(t.id) })
	}
	t.work()
}
