package hubside

// This file is what time does to MQTT's sessions: wills that are delayed, sessions that expire, and doors that fall silent.
//
// A door has one lease for all of its connections to a group. If its station dies, the lease lapses, and those
// connections end as if each had been lost.

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

var (
	doors         = kv.Table("group/qd") // id, door → MQTTDoor
	sessionTimers = kv.Table("group/qw") // id, time, kind, subject → 1
)

const (
	// A door that has not renewed for doorLease is doubted, and lapses after doorGrace more.
	doorLease = int64(2 * group.DoorRenewal)
	doorGrace = int64(3 * group.DoorRenewal)
	// A timer that fires later than this shows that the log itself stood still, when no door could renew.
	timerSlack = int64(2 * time.Second)
	// sessionCost is what ending one connection counts as, in the budget of a trim.
	sessionCost = 4 << 10
)

// The kinds of timer, each with its subject.
const (
	sessionTimer = iota // a session's number
	doorTimer           // a door
	lapsedTimer         // a lease that has lapsed, and may still have connections
)

type timer struct {
	at            int64
	kind, subject uint64
}

func (g storedGroup) timerKey(t timer) kv.Key {
	return sessionTimers.Number(g.Id).Number(uint64(t.at)).Number(t.kind).Number(t.subject)
}

// setTimer moves a timer to another time, which it returns. Either may be 0, for none. The caller saves g.
func (w *Writer) setTimer(g storedGroup, t timer, at int64) int64 {
	if t.at != 0 {
		w.tx.Delete(g.timerKey(t))
	}
	if at != 0 {
		kv.SetNumber(w.tx, g.timerKey(timer{at, t.kind, t.subject}), 1)
		g.SessionsDue = sooner(g.SessionsDue, at)
	}
	return at
}

// inSeconds returns the time after one of MQTT's intervals, or 0 if that is for ever.
func (w *Writer) inSeconds(seconds uint32) int64 {
	if seconds == math.MaxUint32 {
		return 0
	}
	return w.stamp + min(int64(seconds)*int64(time.Second), math.MaxInt64-w.stamp)
}

// fireTimers does what is due to a group's sessions, and returns what is left of the budget. The caller saves g.
func (w *Writer) fireTimers(g storedGroup, budget int) (left int) {
	for budget > 0 && group.Expired(g.SessionsDue, w.stamp) {
		t := g.firstTimer(w.tx)
		g.SessionsDue = t.at
		if !group.Expired(t.at, w.stamp) {
			break
		}
		w.tx.Delete(g.timerKey(t))
		budget -= sessionCost
		switch t.kind {
		case sessionTimer:
			if s := g.session(w.tx, t.subject); s != nil {
				w.settleSession(g, s)
			}
		case doorTimer:
			w.doubtDoor(g, t)
		case lapsedTimer:
			budget = w.endLease(g, t.subject, budget)
		}
	}
	return budget
}

// firstTimer returns the one that is due soonest, or the zero timer.
func (g storedGroup) firstTimer(r kv.Reader) timer {
	table := sessionTimers.Number(g.Id)
	for key := range r.Scan(table.Number(uint64(g.SessionsDue)), table.End()) {
		if fields := key[len(table):]; len(fields) == 3*8 { // another log may have sent any key
			number := binary.BigEndian.Uint64
			return timer{int64(number(fields)), number(fields[8:]), number(fields[16:])}
		}
	}
	return timer{}
}

func (g storedGroup) doorKey(door uint64) kv.Key { return doors.Number(g.Id).Number(door) }

// saveDoor stores a door as due after some time.
func (w *Writer) saveDoor(g storedGroup, door uint64, d *proto.MQTTDoor, after int64) {
	d.Due = w.setTimer(g, timer{d.Due, doorTimer, door}, w.stamp+after)
	kv.Save(w.tx, g.doorKey(door), d)
}

// leaseOf returns a door's lease, which it begins if need be.
func (w *Writer) leaseOf(g storedGroup, door uint64) uint64 {
	d := kv.Load[proto.MQTTDoor](w.tx, g.doorKey(door))
	if d == nil {
		d = &proto.MQTTDoor{Lease: g.serial()}
	}
	d.Doubted = false
	w.saveDoor(g, door, d, doorLease)
	return d.Lease
}

// takePartings ends those of a door's connections that are still under its lease.
func (w *Writer) takePartings(g storedGroup, door uint64, partings []*proto.MQTTParting) {
	if len(partings) == 0 {
		return
	}
	lease := kv.Load[proto.MQTTDoor](w.tx, g.doorKey(door)).GetLease()
	for _, parting := range partings {
		if s := g.session(w.tx, kv.Number(w.tx, g.attachedKey(lease, parting.Connection))); s != nil {
			w.part(g, s, parting)
		}
	}
}

func (w *Writer) renewDoor(g storedGroup, door uint64, renew *proto.MQTTRequest_Renew) *proto.MQTTReply {
	d := kv.Load[proto.MQTTDoor](w.tx, g.doorKey(door))
	if d == nil {
		return new(proto.MQTTReply)
	}
	heard := slices.Sorted(slices.Values(renew.Heard))
	d.Ousted = slices.DeleteFunc(d.Ousted, func(connection uint64) bool {
		_, found := slices.BinarySearch(heard, connection)
		return found
	})
	d.Doubted = false
	w.saveDoor(g, door, d, doorLease)
	return &proto.MQTTReply{Lease: d.Lease, Ousted: d.Ousted, Heirs: g.heirsAt(w.tx, door)}
}

// oust leaves word for the door of a session's connection, which another door is taking over.
func (w *Writer) oust(g storedGroup, s *proto.MQTTSession, by uint64) {
	const maxOusted = 20_000 // past that, a door finds out when the connection next writes
	d := kv.Load[proto.MQTTDoor](w.tx, g.doorKey(s.Door))
	if s.Door != by && d.GetLease() == s.Lease && len(d.Ousted) < maxOusted {
		d.Ousted = append(d.Ousted, s.Connection)
		kv.Save(w.tx, g.doorKey(s.Door), d)
	}
}

// doubtDoor is for a door that is due. Its lease lapses only if the log was running for the whole of its grace.
func (w *Writer) doubtDoor(g storedGroup, t timer) {
	d := kv.Load[proto.MQTTDoor](w.tx, g.doorKey(t.subject))
	switch {
	case d == nil:
	case !d.Doubted || w.stamp-t.at > timerSlack:
		d.Doubted = true
		w.saveDoor(g, t.subject, d, doorGrace)
	default:
		w.tx.Delete(g.doorKey(t.subject))
		w.setTimer(g, timer{kind: lapsedTimer, subject: d.Lease}, w.stamp)
	}
}

// endLease ends the connections under a lease that has lapsed, as far as the budget goes, and returns what is left of that.
func (w *Writer) endLease(g storedGroup, lease uint64, budget int) (left int) {
	table := attached.Number(g.Id).Number(lease)
	for key := range w.tx.Scan(table, table.End()) {
		if budget <= 0 {
			w.setTimer(g, timer{kind: lapsedTimer, subject: lease}, w.stamp)
			break
		}
		if s := g.session(w.tx, kv.Number(w.tx, key)); s != nil {
			w.part(g, s, nil)
		}
		budget -= sessionCost
	}
	return budget
}
