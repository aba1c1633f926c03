package mqtt

import (
	"bufio"
	"bytes"
	"log/slog"
	"net"
	"testing"

	"github.com/eclipse/paho.golang/packets"
)

// FuzzWhatAClientSends checks that no bytes crash the door, and that what it would pass on is a packet that can be read.
func FuzzWhatAClientSends(f *testing.F) {
	f.Add([]byte("\x10\x0d\x00\x04MQTT\x04\x02\x00\x3c\x00\x01a\x82\x06\x00\x01\x00\x01#\x01\x32\x06\x00\x01t\x00\x01x\xe0\x00"))
	f.Add([]byte("\x10\x0e\x00\x04MQTT\x05\x02\x00\x3c\x00\x00\x01a\x30\x0c\x00\x01t\x07\x26\x00\x01k\x00\x01vx\xe0\x01\x04"))
	f.Add([]byte("\x10\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, data []byte) {
		from := bufio.NewReader(bytes.NewReader(data))
		header, body, err := readPacket(from, maxConnect)
		if err != nil {
			return
		}
		c := &conn{broker: newBroker(nil, "fleet")}
		c.version, err = versionOf(header, body)
		for err == nil {
			var p packets.Packet
			p, err = decode(c.version, header, body)
			switch p := p.(type) {
			case *packets.Connect:
				_, _ = c.openRequest(p)
			case *packets.Subscribe:
				_ = checkSubscribe(p)
			case *packets.Publish:
				if p.Topic, err = c.topicOf(p); err != nil {
					return
				}
				if label, err := c.labelOf(p); err == nil {
					checkDelivery(t, &message{topic: label.Topic, data: p.Payload, properties: label.Properties})
				}
			}
			if err == nil {
				header, body, err = readPacket(from, maxPacket)
			}
		}
	})
}

// FuzzAnEntrysProperties does the same for properties that a member has written by another way.
func FuzzAnEntrysProperties(f *testing.F) {
	f.Add([]byte("\x26\x00\x01k\x00\x01v"))
	f.Add([]byte("\x23\x00\x01")) // a topic alias
	f.Add([]byte(`{"json":true}`))
	f.Fuzz(func(t *testing.T, properties []byte) {
		checkDelivery(t, &message{topic: "t", data: []byte("x"), properties: deliverable(properties)})
	})
}

func checkDelivery(t *testing.T, m *message) {
	data := dialect{version: version5}.appendPublish(nil, publication{flight: &flight{qos: 1, packet: 9}, message: m})
	read, err := packets.ReadPacket(bytes.NewReader(data))
	if err != nil {
		t.Fatalf("%q cannot be read: %v", data, err)
	}
	p := read.Content.(*packets.Publish)
	if p.Topic != m.topic || !bytes.Equal(p.Payload, m.data) || p.PacketID != 9 || p.Properties.TopicAlias != nil || p.Properties.SubscriptionIdentifier != nil {
		t.Errorf("%+v is read as %v", m, p)
	}
}

func TestAnotherMachineNeedsTLS(t *testing.T) {
	d := New(nil, Config{Groups: []string{"fleet"}, Lent: "anyone", Log: slog.New(slog.DiscardHandler)})
	client, server := net.Pipe() // whose address is not one of loopback
	defer client.Close()
	go d.Serve(server, "fleet", false)
	if _, err := (&packets.Connect{ProtocolName: "MQTT", ProtocolVersion: 5}).WriteTo(client); err != nil {
		t.Fatal(err)
	}
	answer, err := packets.ReadPacket(client)
	if err != nil || answer.Content.(*packets.Connack).ReasonCode != byte(notAuthorized) {
		t.Errorf("the answer is %v (%v)", answer, err)
	}
}
