package sim

// This file and door_holds.go stand in for the HTTP door, which is the proxy of rule 19. They send a station what
// package httpapi does, under the same names. That package has goroutines and timers, so it cannot run here itself.

import (
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

const (
	theRequest = 1
	beatEvery  = lock.MinTTL / 4
)

// door is part of one station's process.
type door struct {
	*station
	// The number of its last attach, and how far that was ahead of its clock.
	last, ahead uint64
	slots       map[time.Duration][]*attachment // by TTL
	holds       map[holdID]*heldHere
}

// attachment is one attach of one client, on a link of its own.
type attachment struct {
	door     *door
	link     *link
	request  uint64
	sent     int64
	watchers []*watcher

	attached, answered, over, expired bool
	grant                             *proto.LockGrant
	denial                            *proto.LockDenial
}

// watcher is one wait for a change of an attachment.
type watcher struct {
	done  func() bool
	until time.Duration
	then  func(ok bool)
}

func (at *attachment) isAttached() bool { return at.attached }
func (at *attachment) decided() bool    { return at.grant != nil || at.denial != nil }
func (at *attachment) settled() bool    { return at.decided() || at.answered }

func (at *attachment) holds(fence uint64) bool {
	return at.grant.GetFence() == fence && at.denial == nil && !at.over
}

// newInstance names a client that doors will attach. It is listed, so that a run waits for its lease to end.
func (w *world) newInstance() uint64 {
	instance := uint64(len(w.clients))
	w.clients = append(w.clients, &client{machine: &machine{world: w, name: fmt.Sprint("proxied", instance), dead: true}, key: keyOf(instance)})
	return instance
}

func keyOf(instance uint64) string { return fmt.Sprintf("%s/%016x", identity, instance) }

// attach takes a client over. Then is told whether the log had that by the time until.
func (d *door) attach(a *proto.LockAttach, floor uint64, until time.Duration, then func(at *attachment, ok bool)) {
	now := uint64(d.read().Wall / int64(time.Microsecond))
	d.last = max(now+d.ahead, d.last+1, floor)
	d.ahead = d.last - now
	number := d.last
	a.Number = number | lock.ProxyAttach

	d.lastLink++
	at := &attachment{door: d, request: theRequest}
	c := d.clients[a.Instance]
	at.link = &link{id: d.lastLink, label: "hears " + c.name, client: c, station: d.station, up: pipe{to: d.machine}, down: pipe{to: d.machine}, proxy: at}
	d.links[at.link.id] = at.link
	at.send(&proto.LockUp{Body: &proto.LockUp_Attach{Attach: a}})
	at.beat()
	at.await(until, at.isAttached, func(ok bool) {
		if !ok && at.over && d.now < until {
			d.cover("proxy's attach overtaken")
			d.attach(a, number+2*d.ahead+uint64(time.Second.Microseconds()), until, then)
			return
		}
		then(at, ok)
	})
}

func (at *attachment) send(up *proto.LockUp) {
	if at.over {
		return
	}
	at.sent++
	up.Sent = at.sent
	packet := [][]byte{encode(up)}
	at.link.up.send(func() { at.door.receive(at.link, packet) })
}

func (at *attachment) beat() { at.send(new(proto.LockUp)) }

func (at *attachment) ask(r *proto.LockRequest) {
	at.request++
	r.Id = at.request
	at.grant, at.denial = nil, nil
	at.send(&proto.LockUp{Body: &proto.LockUp_Request{Request: r}})
}

func (at *attachment) release() {
	at.denial = nil
	at.send(&proto.LockUp{Body: &proto.LockUp_Release{Release: &proto.LockRelease{Request: at.request}}})
}

func (at *attachment) leave() {
	at.send(&proto.LockUp{Body: &proto.LockUp_Leave{Leave: true}})
	if !at.attached {
		at.door.later(doorPatience, at.close)
	}
}

func (at *attachment) close() {
	if !at.over {
		at.over = true
		at.link.close()
		at.look()
	}
}

func (at *attachment) hear(data []byte) {
	if at.over {
		return
	}
	down := decode[proto.LockDown](data)
	at.door.noteMessage(at.link.client.name, "hears", data, down)
	switch body := down.Body.(type) {
	case nil:
		at.answered = true
	case *proto.LockDown_Attached:
		at.attached = true
	case *proto.LockDown_Grant:
		if body.Grant.Request == at.request {
			at.grant = body.Grant
		}
	case *proto.LockDown_Denial:
		if body.Denial.Request == at.request {
			at.denial = body.Denial
		}
	case *proto.LockDown_Detached:
		at.expired = body.Detached.Expired
		at.close()
	}
	at.look()
}

// await keeps the lease alive until done is true, the attachment has ended or the time until has come.
func (at *attachment) await(until time.Duration, done func() bool, then func(ok bool)) {
	w := &watcher{done, until, then}
	at.watchers = append(at.watchers, w)
	var beat func()
	beat = func() {
		if at.look(); slices.Contains(at.watchers, w) {
			at.beat()
			at.door.later(beatEvery, beat)
		}
	}
	at.door.later(beatEvery, beat)
	at.look()
}

// look ends the waits that are over.
func (at *attachment) look() {
	for {
		i := slices.IndexFunc(at.watchers, func(w *watcher) bool { return w.done() || at.over || at.door.now >= w.until })
		if i < 0 {
			return
		}
		w := at.watchers[i]
		at.watchers = slices.Delete(at.watchers, i, i+1)
		w.then(w.done())
	}
}
