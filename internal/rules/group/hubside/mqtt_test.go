package hubside

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// device is one MQTT connection, as its door knows it.
type device struct {
	*proto.MQTTReply
	h    *hubs
	open *proto.MQTTRequest
	step uint64
}

func (h *hubs) connect(who string, door uint64, open *proto.MQTTRequest_Open) *device {
	h.t.Helper()
	return h.connectBy(who, nil, door, open)
}

// connectBy is connect with a bearer key.
func (h *hubs) connectBy(who string, bearer []byte, door uint64, open *proto.MQTTRequest_Open) *device {
	h.t.Helper()
	h.nonce++
	q := &proto.MQTTRequest{Group: "ops", Sender: who, Bearer: bearer, Door: door, Connection: h.nonce, Body: &proto.MQTTRequest_Open_{Open: open}}
	return &device{MQTTReply: h.mqtt(nil, q), h: h, open: q}
}

func (h *hubs) mqtt(want error, q *proto.MQTTRequest) *proto.MQTTReply {
	h.t.Helper()
	reply, err := Begin(h, h.now).MQTT(proto.Clone(q))
	if !errors.Is(err, want) {
		h.t.Fatalf("%v: got %v, want %v", q, err, want)
	}
	return reply
}

func (h *hubs) renew(door uint64, renew *proto.MQTTRequest_Renew) *proto.MQTTReply {
	h.t.Helper()
	return h.mqtt(nil, &proto.MQTTRequest{Group: "ops", Sender: "ann", Door: door, Body: &proto.MQTTRequest_Renew_{Renew: renew}})
}

// pass lets time go by as it does under a leader, while some doors renew.
func (h *hubs) pass(d time.Duration, doors ...uint64) {
	h.t.Helper()
	for end := h.now + int64(d); h.now < end; {
		h.now += int64(time.Second)
		for TrimDue(h, h.now) {
			Begin(h, h.now).Trim()
		}
		for _, door := range doors {
			h.renew(door, new(proto.MQTTRequest_Renew))
		}
	}
}

func (d *device) save(want error, save *proto.MQTTRequest_Save) *proto.MQTTRequest {
	d.h.t.Helper()
	d.step++
	save.Session, save.Step = d.Session, d.step
	q := proto.Clone(d.open)
	q.Body = &proto.MQTTRequest_Save_{Save: save}
	d.h.mqtt(want, q)
	return q
}

func (d *device) publish(packet uint32, text, want string) {
	d.h.t.Helper()
	send := d.h.labelled(text)
	send.Origin.Sender = d.open.Sender
	send.Labels[0].Session, send.Labels[0].Connection, send.Labels[0].Packet = d.Session, d.open.Connection, packet
	d.h.becomes(send, want)
}

func lasting(client string) *proto.MQTTRequest_Open {
	return &proto.MQTTRequest_Open{Client: client, Expiry: math.MaxUint32}
}

func withWill(client string, delay, expiry uint32) *proto.MQTTRequest_Open {
	return &proto.MQTTRequest_Open{Client: client, Expiry: expiry, Will: &proto.MQTTWill{Topic: client, Data: []byte(client), Retain: true, Delay: delay}}
}

func TestASessionMovesToAnotherDoor(t *testing.T) {
	h := newFleet(t, nil)
	h.join(nil, "bob")
	old := h.connect("ann", 1, lasting("r7"))
	old.save(nil, &proto.MQTTRequest_Save{State: []byte("state")})
	if other := h.connect("bob", 2, lasting("r7")); other.Present || len(h.renew(1, new(proto.MQTTRequest_Renew)).Ousted) > 0 {
		t.Fatal("another identity has taken the session")
	}
	moved := h.connect("ann", 2, lasting("r7"))
	if again := h.mqtt(nil, moved.open); old.Present || !moved.Present || string(moved.State) != "state" || !proto.Equal(again, moved.MQTTReply) {
		t.Fatalf("the connection was given %v, and on a repeat %v", moved.MQTTReply, again)
	}
	h.mqtt(fault.Conflict, old.open)
	old.save(fault.Conflict, &proto.MQTTRequest_Save{State: []byte("stale")})
	old.publish(0, "t:stale", "conflict")
	ousted := h.renew(1, new(proto.MQTTRequest_Renew)).Ousted
	if !slices.Equal(ousted, []uint64{old.open.Connection}) || len(h.renew(1, &proto.MQTTRequest_Renew{Heard: ousted}).Ousted) > 0 {
		t.Errorf("the old door was told of %v", ousted)
	}
	if clean := h.connect("ann", 2, &proto.MQTTRequest_Open{Client: "r7", Clean: true}); clean.Present || len(clean.State) > 0 {
		t.Errorf("a clean start was given %v", clean.MQTTReply)
	}
}

func TestAPacketIsPublishedOnceUntilItIsReleased(t *testing.T) {
	h := newFleet(t, nil)
	h.connect("ann", 1, lasting("r7")).publish(9, "t:a", "2")
	d := h.connect("ann", 2, lasting("r7"))
	d.publish(9, "t:a", "exists")
	release := d.save(nil, &proto.MQTTRequest_Save{Released: []uint32{9}})
	d.publish(9, "t:b", "3")
	h.mqtt(nil, release) // a late copy
	d.publish(9, "t:b", "exists")
}

func TestWillsAndTheEndsOfSessions(t *testing.T) {
	h := newFleet(t, nil)
	lost := func(d *device) { d.save(nil, &proto.MQTTRequest_Save{Parting: new(proto.MQTTParting)}) }
	h.connect("ann", 1, withWill("polite", 0, 0)).save(nil, &proto.MQTTRequest_Save{Parting: &proto.MQTTParting{Orderly: true}})
	lost(h.connect("ann", 1, withWill("now", 0, 9)))
	lost(h.connect("ann", 1, withWill("delayed", 3, 9)))
	lost(h.connect("ann", 1, withWill("expired", 9, 2)))
	lost(h.connect("ann", 1, withWill("back", 3, 9)))
	h.reads("ann", 1, "+ann now")
	h.pass(2*time.Second, 1)
	back := h.connect("ann", 1, &proto.MQTTRequest_Open{Client: "back"})
	h.reads("ann", 1, "+ann now expired")
	h.pass(time.Second, 1)
	h.reads("ann", 1, "+ann now expired delayed")
	h.retains("ann", "2:now=now", "now")

	h.mqtt(nil, &proto.MQTTRequest{
		Group: "ops", Sender: "ann", Door: 1, Partings: []*proto.MQTTParting{{Connection: back.open.Connection}},
		Body: &proto.MQTTRequest_Renew_{Renew: new(proto.MQTTRequest_Renew)},
	})
	h.pass(20 * time.Second)
	h.reads("ann", 1, "+ann now expired delayed")
	if g := h.fleetRecord(); g.Sessions+g.SessionBytes != 0 || h.keysIn(sessions, sessionNames, attached, doors, sessionTimers, dueToTrim) != 0 {
		t.Errorf("something is left, and the record is %v", g)
	}
}

func TestAnOpenBringsTheEndOfTheConnectionBeforeIt(t *testing.T) {
	h := newFleet(t, nil)
	polite := h.connect("ann", 1, withWill("polite", 0, 9))
	again := proto.Clone(polite.open)
	again.Connection++
	again.Partings = []*proto.MQTTParting{{Connection: polite.open.Connection, Orderly: true}}
	if !h.mqtt(nil, again).Present {
		t.Error("the session was not resumed")
	}
	h.reads("ann", 1, "+ann")
}

func TestTheWillsOfADeadDoorArePublishedButNotForAnOutageOfTheLog(t *testing.T) {
	h := newFleet(t, nil)
	h.join(nil, "bob")
	dead := h.connect("ann", 1, withWill("dead", 0, 0))
	h.connect("ann", 2, withWill("alive", 0, 0))
	h.connect("bob", 1, withWill("barred", 0, 0))
	h.setRight("bob", "sub:ops")
	for range 2 {
		h.now += int64(time.Hour)
		h.pass(3 * time.Second)
	}
	h.reads("ann", 1, "+ann +bob")
	h.pass(4*time.Second, 2)
	h.reads("ann", 1, "+ann +bob dead")
	if lease := h.connect("ann", 1, lasting("next")).Lease; lease == dead.Lease {
		t.Error("the door cannot tell that its lease has lapsed")
	}
}

// picks sends some messages, and checks the tokens of the sharers that they go to.
func (h *hubs) picks(text string, want ...uint64) {
	h.t.Helper()
	g := h.fleetRecord()
	h.post(text)
	page, _, _ := Page(h, g.Incarnation, g.Last+1)
	var got []uint64
	for _, label := range page[0].Labels {
		got = append(got, label.Picks...)
	}
	if !slices.Equal(got, want) {
		h.t.Fatalf("%q went to %v, want %v", text, got, want)
	}
}

func TestSharersTakeTurns(t *testing.T) {
	h := newFleet(t, nil)
	h.join(nil, "bob")
	share := func(who, client string, token uint64) *device {
		d := h.connect(who, 1, lasting(client))
		d.save(nil, &proto.MQTTRequest_Save{Shares: []*proto.MQTTSharer{{Subscription: "$share/crew/job/+", Token: token}}})
		return d
	}
	one := share("ann", "one", 1)
	share("bob", "two", 2)
	h.picks("job/a:x other:x job/a:x job/a:x", 2, 1, 2)
	h.setRight("bob", "sub:ops:job/b")
	h.picks("job/a:x job/a:x", 1, 1)
	one.save(nil, &proto.MQTTRequest_Save{Shares: []*proto.MQTTSharer{{Subscription: "$share/crew/job/+", Token: 1}}, Parting: new(proto.MQTTParting)})
	h.picks("job/b:x job/b:x job/a:x", 2, 2, 1)

	var many []*proto.MQTTSharer
	for i := range group.MaxShares {
		many = append(many, &proto.MQTTSharer{Subscription: "$share/crew/" + strconv.Itoa(i)})
	}
	h.connect("ann", 1, lasting("greedy")).save(fault.Full, &proto.MQTTRequest_Save{Shares: many})
}

func TestEveryRecordOfASessionCanGoToAnotherLog(t *testing.T) {
	h := newFleet(t, nil)
	d := h.connect("ann", 1, withWill("r7", 0, 9))
	d.save(nil, &proto.MQTTRequest_Save{State: []byte("state"), Shares: []*proto.MQTTSharer{{Subscription: "$share/crew/t", Token: 1}}})
	d.publish(9, "t:a", "2")
	gone := h.share("ann", "t", 2, 1)
	h.post("t:b t:c")
	gone.end()
	for _, table := range []kv.Key{sessions, sessionStates, sessionNames, unreleased, attached, doors, sessionTimers, sharedSubscriptions, estates} {
		if h.keysIn(table) == 0 {
			t.Errorf("%q is empty", table)
		}
		for key, value := range h.Scan(table, table.End()) {
			if carrier := tableOf(key, "ops"); carrier == nil || !carrier.reads(value) {
				t.Errorf("%q would stay behind", key)
			}
		}
	}
}
