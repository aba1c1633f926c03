package mqtt

// This file sends messages to a client, and follows those at QoS 1 and 2 until it has completed them.
//
// A session that is kept is saved before a QoS 2 message leaves, and again before its PUBREL does. So whichever station
// resumes it repeats the right packet under the same id. QoS 1 is saved a little later, since it may come twice.

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/eclipse/paho.golang/packets"
)

// maxFlights is how many messages a client may have to complete, unless it asks for fewer.
const maxFlights = 128

// flight is one delivery of a message.
type flight struct {
	seq         uint64
	topic       string
	qos         byte
	packet      uint16
	identifiers []uint32
	// It has the retain flag, and it came from the group's retained messages.
	retain, initial bool
	// It has been sent on this connection, the client has answered with a PUBREC, and it has ended.
	sent, received, over bool
	// begun says that it has been sent on any connection, or is about to be.
	begun bool
	// For a shared subscription: its token, and the one that the message was picked for.
	sharer, pick uint64
}

// serve has a flight deliver a message for one more subscription, and returns it.
func (f *flight) serve(s *subscription, m *message) *flight {
	f.seq = m.seq
	f.topic = m.topic
	f.qos = max(f.qos, min(byte(s.Qos), m.qos))
	f.retain = f.retain || (s.RetainAsPublished && m.retain)
	if s.Identifier != 0 {
		f.identifiers = append(f.identifiers, s.Identifier)
	}
	return f
}

// enrol gives a packet id to each planned delivery that needs one. The mutex is held.
func (d *courier) enrol() {
	for i, f := range d.planned {
		if f.qos == 0 {
			continue
		}
		f = new(*f) // it may be the spare
		for f.packet == 0 {
			d.lastPacket++
			if d.flightOf(d.lastPacket) == nil {
				f.packet = d.lastPacket
			}
		}
		d.planned[i] = f
		d.flights = append(d.flights, f)
	}
}

// flightOf returns the flight that has a packet id, or nil. The mutex is held.
func (c *conn) flightOf(packet uint16) *flight {
	for _, f := range c.flights {
		if f.packet == packet {
			return f
		}
	}
	return nil
}

func (d *courier) sendPlanned(m *message) error {
	for _, f := range d.planned {
		if err := d.send(f, m, false); err != nil {
			return err
		}
	}
	return nil
}

// send sends a flight's message, once the client has room for it. Again says that an earlier connection may have.
func (d *courier) send(f *flight, m *message, again bool) error {
	if f.qos > 0 {
		if err := d.awaitWindow(); err != nil {
			return err
		}
	}
	// A client may repeat its PUBREC unasked. If the PUBREL for that overtook this packet, it would take the message twice.
	fragile := again && f.qos == 2
	if fragile {
		d.repeating.Lock()
		defer d.repeating.Unlock()
	}
	again = again && (f.qos == 1 || f.begun) // at QoS 2 the log knows whether it was
	if f.qos > 0 && !d.takeOff(f) {
		return nil
	}
	if !d.appendMessage(f, m, again) {
		d.abandon(f, again)
	}
	d.out.unsaved = d.out.unsaved || (f.qos == 2 && !again)
	if fragile || len(d.out.data) >= outputBytes {
		return d.out.flush()
	}
	return nil
}

// awaitWindow waits until the client has room for another flight.
func (d *courier) awaitWindow() (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.flying >= d.window {
		d.mu.Unlock()
		err = d.out.flush()
		d.mu.Lock()
	}
	for err == nil && d.flying >= d.window {
		err = d.await(&d.landed)
	}
	return err
}

// takeOff counts a flight against the client's window. It reports false if the client has completed it already.
func (d *courier) takeOff(f *flight) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !f.over {
		f.sent = true
		f.begun = true
		d.flying++
	}
	return !f.over
}

// appendMessage adds a PUBLISH to the output. It reports false if the message is gone, has expired or is too large for the client.
func (d *courier) appendMessage(f *flight, m *message, again bool) bool {
	if m == nil {
		return false
	}
	p := publication{flight: f, message: m, again: again}
	if !m.expires.IsZero() {
		left := time.Until(m.expires)
		if left <= 0 {
			return false
		}
		p.expiry = uint32(min(math.Ceil(left.Seconds()), math.MaxUint32))
	}
	if d.maxAliases > 0 {
		p.alias, p.known = d.aliases[m.topic]
		if !p.known && len(d.aliases) < d.maxAliases {
			p.alias = uint16(len(d.aliases) + 1)
		}
	}
	before := len(d.out.data)
	d.out.data = d.appendPublish(d.out.data, p)
	if len(d.out.data)-before > d.maxPacket {
		d.out.data = d.out.data[:before]
		return false
	}
	if p.alias != 0 && !p.known {
		if d.aliases == nil {
			d.aliases = map[string]uint16{}
		}
		d.aliases[m.topic] = p.alias
	}
	return true
}

// abandon ends a flight whose message will not be sent. If the client may have it at QoS 2, it must be told to release the id.
func (d *courier) abandon(f *flight, again bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case f.qos == 2 && again:
		f.received = true
		d.out.unsaved = true
		d.out.data = d.appendAck(d.out.data, packets.PUBREL, f.packet, nil)
	case f.qos > 0:
		d.land(f)
	}
}

// land ends a flight. The mutex is held.
func (c *conn) land(f *flight) {
	if f.over {
		return
	}
	f.over = true
	i := slices.Index(c.flights, f)
	c.flights = slices.Delete(c.flights, i, i+1)
	if f.sent {
		c.flying--
	}
	c.landed.Ring()
	c.saveSoon()
}

// complete takes a PUBACK, which ends a flight at QoS 1, or a PUBCOMP, which ends one at QoS 2.
func (c *conn) complete(packet uint16, qos byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f := c.flightOf(packet); f != nil && f.qos == qos && (qos == 1 || f.received) {
		c.land(f)
	}
}

// received takes a PUBREC.
func (c *conn) received(packet uint16, why reason) error {
	release := answer{kind: packets.PUBREL, packet: packet}
	c.repeating.Lock()
	c.mu.Lock()
	switch f := c.flightOf(packet); {
	case f == nil || f.qos != 2:
		release.refused = unknownPacket.errorf("no message has the packet id %d", packet)
	case !f.sent: // its turn to be repeated is coming
		release.kind = 0
	case why >= unspecified:
		c.land(f)
		release.kind = 0
	default:
		f.received = true
	}
	c.mu.Unlock()
	c.repeating.Unlock()
	return c.answer(release)
}

// sendAgain repeats the flights of an earlier connection, in their order. It reads their messages from the group.
func (d *courier) sendAgain() error {
	d.mu.Lock()
	d.resuming = false
	var flights, fromLog []*flight
	for _, f := range d.flights {
		if f.received || f.initial {
			flights = append(flights, f)
		} else {
			fromLog = append(fromLog, f)
		}
	}
	d.mu.Unlock()
	for _, f := range flights {
		if err := d.sendOneAgain(f); err != nil {
			return err
		}
	}
	if len(fromLog) == 0 {
		return nil
	}
	slices.SortStableFunc(fromLog, func(a, b *flight) int { return cmp.Compare(a.seq, b.seq) }) // inherited ones came late

	// sendUpTo repeats the flights before the entry end. M is the entry just before that, if it is there.
	sendUpTo := func(end uint64, m *message) error {
		for ; len(fromLog) > 0 && fromLog[0].seq < end; fromLog = fromLog[1:] {
			found := m
			if fromLog[0].seq != end-1 {
				found = nil
			}
			if err := d.send(fromLog[0], found, true); err != nil {
				return err
			}
		}
		return nil
	}
	var topics []string
	for _, f := range fromLog {
		topics = append(topics, f.topic)
	}
	end := fromLog[len(fromLog)-1].seq + 1
	if err := d.readUntil(fromLog[0].seq, end, topics, func(m *message) error { return sendUpTo(m.seq+1, m) }); err != nil {
		return err
	}
	return sendUpTo(end, nil)
}

// sendOneAgain repeats a flight that needs only its PUBREL, or whose message was a retained one.
func (d *courier) sendOneAgain(f *flight) error {
	var found *message
	if !f.received { // which cannot change until it is sent
		err := d.link.readRetained(d.ctx, f.topic, f.seq, f.seq, func(m *message) error {
			found = m
			return nil
		})
		if err != nil {
			return err
		}
	}
	return d.send(f, found, true)
}
