package mqtt

// This file reads packets. Eclipse's libraries take them apart, once their length has been checked. Those of MQTT 3.1.1
// are then given the form of MQTT 5's, so that the rest of the door knows one protocol.

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/eclipse/paho.golang/packets"
	old "github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/baton/baton/internal/base/topic"
	"github.com/baton/baton/internal/rules/group"
)

// The versions of the protocol, as a CONNECT names them.
const (
	version31  = 3
	version311 = 4
	version5   = 5
)

const (
	// maxPacket has room for the largest message. maxConnect is all that a stranger can make the station hold.
	maxPacket  = group.MaxMessage + group.MaxProperties + 4<<10
	maxConnect = 32 << 10
)

// The low bits of a PUBLISH's first byte.
const (
	retainBit = 1
	qosShift  = 1
	dupBit    = 8
)

// readPacket returns a packet's first byte, and all that follows its length.
func readPacket(r *bufio.Reader, limit int) (header byte, body []byte, err error) {
	header, err = r.ReadByte()
	if err != nil {
		return 0, nil, err
	}
	length := 0
	for shift, more := 0, true; more; shift += 7 {
		if shift == 28 {
			return 0, nil, malformed.errorf("a packet's length has more than four bytes")
		}
		b, err := r.ReadByte()
		if err != nil {
			return 0, nil, err
		}
		length |= int(b&0x7f) << shift
		more = b&0x80 != 0
	}
	if length > limit {
		return 0, nil, tooLarge.errorf("a packet has %d bytes, and the limit is %d", length, limit)
	}
	// Memory is taken as the bytes come, so that merely announcing a long packet costs little.
	for len(body) < length && err == nil {
		had := len(body)
		body = append(body, make([]byte, min(length-had, max(had, 16<<10)))...)
		_, err = io.ReadFull(r, body[had:])
	}
	return header, body, err
}

// versionOf returns the version that a connection's first packet names.
func versionOf(header byte, body []byte) (byte, error) {
	if header != packets.CONNECT<<4 {
		return 0, protocolError.errorf("the first packet is not a CONNECT")
	}
	rest, isCurrent := bytes.CutPrefix(body, []byte("\x00\x04MQTT"))
	rest, isFirst := bytes.CutPrefix(rest, []byte("\x00\x06MQIsdp"))
	const reservedFlag = 1
	switch {
	case isCurrent == isFirst || len(rest) < 2 || rest[1]&reservedFlag != 0:
		return 0, malformed.errorf("the CONNECT is not MQTT's")
	case isFirst && rest[0] == version31, isCurrent && (rest[0] == version311 || rest[0] == version5):
		return rest[0], nil
	}
	return 0, unknownVersion.errorf("the client speaks version %d of the protocol; use MQTT 3.1.1 or 5", rest[0])
}

// decode returns one of the packets that a client may send.
func decode(version, header byte, body []byte) (packets.Packet, error) {
	kind, flags := header>>4, header&0x0f
	if !flagsFit(kind, flags) {
		return nil, malformed.errorf("a packet starts with the byte %#x", header)
	}
	from := bytes.NewBuffer(body)
	unpack := unpack5
	if version < version5 {
		unpack = unpack3
	}
	p, err := unpack(kind, flags, from)
	switch {
	case err != nil:
		return nil, malformed.errorf("a %s is malformed: %w", old.PacketNames[kind], err)
	case from.Len() > 0:
		return nil, malformed.errorf("a %s has %d bytes too many", old.PacketNames[kind], from.Len())
	}
	return p, nil
}

func flagsFit(kind, flags byte) bool {
	switch kind {
	case packets.PUBLISH:
		return flags>>qosShift&3 != 3
	case packets.PUBREL, packets.SUBSCRIBE, packets.UNSUBSCRIBE:
		return flags == 2
	case packets.CONNECT, packets.PUBACK, packets.PUBREC, packets.PUBCOMP, packets.PINGREQ, packets.DISCONNECT:
		return flags == 0
	}
	return false
}

func unpack5(kind, flags byte, from *bytes.Buffer) (packets.Packet, error) {
	p := packets.NewControlPacket(kind).Content
	switch p := p.(type) {
	case *packets.Publish:
		p.QoS = flags >> qosShift & 3
		p.Retain = flags&retainBit != 0
	case *packets.Disconnect:
		if from.Len() == 0 { // which stands for a normal one
			return p, nil
		}
	}
	return p, p.Unpack(from)
}

// noProperties is those of every packet of MQTT 3.1.1. Nothing changes it.
var noProperties = new(packets.Properties)

func unpack3(kind, flags byte, from *bytes.Buffer) (packets.Packet, error) {
	header := old.FixedHeader{MessageType: kind, Qos: flags >> qosShift & 3, Retain: flags&retainBit != 0, RemainingLength: from.Len()}
	p, err := old.NewControlPacketWithHeader(header)
	if err == nil {
		err = p.Unpack(from)
	}
	if err != nil {
		return nil, err
	}
	switch p := p.(type) {
	case *old.ConnectPacket:
		return &packets.Connect{
			ClientID: p.ClientIdentifier, CleanStart: p.CleanSession, KeepAlive: p.Keepalive, Username: p.Username, Password: p.Password,
			WillFlag: p.WillFlag, WillTopic: p.WillTopic, WillMessage: p.WillMessage, WillQOS: p.WillQos, WillRetain: p.WillRetain,
			Properties: noProperties, WillProperties: noProperties,
		}, nil
	case *old.PublishPacket:
		return &packets.Publish{Topic: p.TopicName, Payload: p.Payload, PacketID: p.MessageID, QoS: p.Qos, Retain: p.Retain, Properties: noProperties}, nil
	case *old.PubackPacket:
		return &packets.Puback{PacketID: p.MessageID}, nil
	case *old.PubrecPacket:
		return &packets.Pubrec{PacketID: p.MessageID}, nil
	case *old.PubrelPacket:
		return &packets.Pubrel{PacketID: p.MessageID}, nil
	case *old.PubcompPacket:
		return &packets.Pubcomp{PacketID: p.MessageID}, nil
	case *old.SubscribePacket:
		s := &packets.Subscribe{PacketID: p.MessageID, Properties: noProperties}
		for i, filter := range p.Topics {
			s.Subscriptions = append(s.Subscriptions, packets.SubOptions{Topic: filter, QoS: p.Qoss[i]})
		}
		return s, nil
	case *old.UnsubscribePacket:
		return &packets.Unsubscribe{PacketID: p.MessageID, Topics: p.Topics}, nil
	case *old.PingreqPacket:
		return new(packets.Pingreq), nil
	case *old.DisconnectPacket:
		return &packets.Disconnect{Properties: noProperties}, nil
	}
	return nil, errors.New("only a server sends it")
}

// forwarded returns those of a message's properties that go on to its subscribers, as MQTT 5 writes them.
// It refuses a text for which a subscriber's library would drop its connection.
func forwarded(p *packets.Properties) ([]byte, error) {
	if p.PayloadFormat == nil && p.ContentType == "" && p.ResponseTopic == "" && len(p.CorrelationData)+len(p.User) == 0 {
		return nil, nil
	}
	fit := topic.IsText(p.ContentType) && topic.IsText(p.ResponseTopic) && !strings.ContainsAny(p.ResponseTopic, "+#")
	for _, u := range p.User {
		fit = fit && topic.IsText(u.Key) && topic.IsText(u.Value)
	}
	if !fit || (p.PayloadFormat != nil && *p.PayloadFormat > 1) {
		return nil, protocolError.errorf("a message's properties have a control character, a wildcard in the response topic, or an unknown format")
	}
	kept := packets.Properties{
		PayloadFormat: p.PayloadFormat, ContentType: p.ContentType, ResponseTopic: p.ResponseTopic, CorrelationData: p.CorrelationData, User: p.User,
	}
	return kept.Pack(packets.PUBLISH)
}

// deliverable returns what a subscriber is given of an entry's properties. Any member may have written those,
// so it is nothing unless they are MQTT's.
func deliverable(properties []byte) []byte {
	if len(properties) == 0 {
		return nil
	}
	var p packets.Properties
	if p.Unpack(bytes.NewBuffer(append(appendLength(nil, len(properties)), properties...)), packets.PUBLISH) != nil {
		return nil
	}
	kept, _ := forwarded(&p) // nil if they are refused
	return kept
}
