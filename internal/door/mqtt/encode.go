package mqtt

// This file writes packets, for both versions. Eclipse's libraries have no place for a second subscription identifier,
// and would encode a message afresh for each of its subscribers.

import (
	"encoding/binary"
	"strings"

	"github.com/eclipse/paho.golang/packets"
)

// maxReasonText is how much of an error a client is told.
const maxReasonText = 400

// dialect is what a client can be sent.
type dialect struct {
	version byte
	// maxPacket is the largest that it takes.
	maxPacket int
	// terse says that it wants no text with a refused message or subscription.
	terse bool
}

// appendLength appends one of MQTT's variable byte integers.
func appendLength(b []byte, n int) []byte { return binary.AppendUvarint(b, uint64(n)) }

func appendText(b []byte, text string) []byte {
	return append(binary.BigEndian.AppendUint16(b, uint16(len(text))), text...)
}

// appendPacket appends a packet that is made of three parts. Only MQTT 5 has the properties.
func (d dialect) appendPacket(b []byte, header byte, before, properties, after []byte) []byte {
	var room [binary.MaxVarintLen32]byte
	var count []byte
	if d.version == version5 {
		count = appendLength(room[:0], len(properties))
	} else {
		properties = nil
	}
	b = appendLength(append(b, header), len(before)+len(count)+len(properties)+len(after))
	b = append(append(b, before...), count...)
	return append(append(b, properties...), after...)
}

// explain returns the properties that tell a client of an error, if there is one and a packet with so many other bytes has room.
func (d dialect) explain(err error, others int) []byte {
	if err == nil {
		return nil
	}
	text := err.Error()
	text = strings.ToValidUTF8(text[:min(len(text), maxReasonText)], "")
	const framing = 16
	if len(text)+others+framing > d.maxPacket {
		return nil
	}
	return appendText([]byte{packets.PropReasonString}, text)
}

func (d dialect) connack(present bool, why reason, properties []byte) []byte {
	body := []byte{0, byte(why)}
	if present && d.version != version31 {
		body[0] = 1
	}
	if d.version < version5 {
		body[1] = why.returnCode()
	}
	return d.appendPacket(nil, packets.CONNACK<<4, body, properties, nil)
}

// disconnect is for MQTT 5 only.
func (d dialect) disconnect(err error) []byte {
	return d.appendPacket(nil, packets.DISCONNECT<<4, []byte{byte(reasonOf(err))}, d.explain(err, 0), nil)
}

// appendAck appends a PUBACK, PUBREC, PUBREL or PUBCOMP. MQTT 3.1.1 has no way to give a refusal.
func (d dialect) appendAck(b []byte, kind byte, packet uint16, refused error) []byte {
	header := kind << 4
	if kind == packets.PUBREL {
		header |= 2
	}
	if refused == nil || d.version < version5 {
		return binary.BigEndian.AppendUint16(append(b, header, 2), packet)
	}
	why := reasonOf(refused)
	if why == tooLarge { // which an acknowledgement cannot say
		why = overQuota
	}
	if d.terse {
		refused = nil
	}
	return d.appendPacket(b, header, append(binary.BigEndian.AppendUint16(nil, packet), byte(why)), d.explain(refused, 0), nil)
}

// listAck returns a SUBACK or an UNSUBACK, with a code for each filter and the text of one refusal.
func (d dialect) listAck(kind byte, packet uint16, codes []byte, refused error) []byte {
	if d.terse {
		refused = nil
	}
	if d.version < version5 && kind == packets.UNSUBACK {
		codes = nil
	}
	return d.appendPacket(nil, kind<<4, binary.BigEndian.AppendUint16(nil, packet), d.explain(refused, len(codes)), codes)
}

// publication is one PUBLISH to a client.
type publication struct {
	*flight
	*message
	again bool
	// Alias is 0 for none. If the client knows it already, the topic is left out.
	alias uint16
	known bool
	// expiry is how many seconds the message has left, or 0 if it never expires.
	expiry uint32
}

func (d dialect) appendPublish(b []byte, p publication) []byte {
	header := packets.PUBLISH<<4 | p.flight.qos<<qosShift
	if p.flight.retain {
		header |= retainBit
	}
	if p.again {
		header |= dupBit
	}
	name := p.message.topic
	if p.known {
		name = ""
	}
	var room, moreRoom [128]byte // on the stack
	before := appendText(room[:0], name)
	if p.flight.qos > 0 {
		before = binary.BigEndian.AppendUint16(before, p.packet)
	}
	properties := moreRoom[:0]
	if d.version == version5 {
		properties = append(properties, p.properties...)
		if p.expiry != 0 {
			properties = binary.BigEndian.AppendUint32(append(properties, packets.PropMessageExpiry), p.expiry)
		}
		if p.alias != 0 {
			properties = binary.BigEndian.AppendUint16(append(properties, packets.PropTopicAlias), p.alias)
		}
		for _, identifier := range p.identifiers {
			properties = appendLength(append(properties, packets.PropSubscriptionIdentifier), int(identifier))
		}
	}
	return d.appendPacket(b, header, before, properties, p.data)
}
