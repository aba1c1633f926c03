package test

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"net"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/packets"
	paho "github.com/eclipse/paho.mqtt.golang"

	"github.com/baton/baton/test/rig"
)

// mqttStation is a station that is an MQTT broker at an address.
type mqttStation struct {
	*rig.Process
	broker string
}

// addBroker starts a station that joins a hub's address, and is a broker for a group.
func addBroker(c *rig.Cluster, name, join, group string, flags ...string) mqttStation {
	// The address is chosen here, so that it stays the same through a restart.
	probe, err := net.Listen("tcp", rig.FreeAddress())
	auctionOK(c.T, err)
	auctionOK(c.T, probe.Close())
	address := probe.Addr().String()
	flags = append(flags, "--listen", rig.FreeAddress(), "--join", join, "--mqtt", address+"="+group)
	return mqttStation{groupNode(c, "station", name, flags...), address}
}

// keyOf enrols a user, and returns a bearer key for it.
func keyOf(c *rig.Cluster, name string, rights ...string) string {
	c.User(name, rights...)
	return c.Run("key", "create", "--for", name)
}

// device is a client of Eclipse's library for MQTT 3.1.1.
type device struct {
	paho.Client
	t        testing.TB
	messages chan paho.Message
	lost     chan error
}

func deviceOptions(url, id, key string) *paho.ClientOptions {
	options := paho.NewClientOptions().AddBroker(url).SetClientID(id).SetProtocolVersion(4).SetAutoReconnect(false).SetConnectTimeout(rig.Patience)
	if key != "" {
		options.SetUsername(id).SetPassword(key)
	}
	return options
}

func startDevice(t testing.TB, options *paho.ClientOptions) *device {
	t.Helper()
	d := &device{t: t, messages: make(chan paho.Message, 1024), lost: make(chan error, 1)}
	options.SetDefaultPublishHandler(func(_ paho.Client, m paho.Message) { d.messages <- m })
	options.SetConnectionLostHandler(func(_ paho.Client, err error) { d.lost <- err })
	d.Client = paho.NewClient(options)
	d.await(d.Connect())
	t.Cleanup(func() { d.Disconnect(0) })
	return d
}

func (d *device) await(token paho.Token) {
	d.t.Helper()
	if !token.WaitTimeout(rig.Patience) || token.Error() != nil {
		d.t.Fatalf("the device's request failed: %v", token.Error())
	}
}

// gets checks the next message, which is written as TOPIC TEXT QOS, and then "retained" if it is.
func (d *device) gets(want string) {
	d.t.Helper()
	select {
	case m := <-d.messages:
		got := fmt.Sprintf("%s %s %d", m.Topic(), m.Payload(), m.Qos())
		if m.Retained() {
			got += " retained"
		}
		if got != want {
			d.t.Fatalf("the device got %q, want %q", got, want)
		}
	case <-time.After(rig.Patience):
		d.t.Fatalf("the device never got %q", want)
	}
}

// wireClient speaks MQTT 5 one packet at a time, so that a test can stop anywhere in an exchange.
type wireClient struct {
	net.Conn
	t       testing.TB
	from    *bufio.Reader
	connack *packets.Connack
}

// hello returns a CONNECT for a session that lasts.
func hello(id, key string) *packets.Connect {
	return &packets.Connect{
		ProtocolName: "MQTT", ProtocolVersion: 5, ClientID: id, PasswordFlag: key != "", Password: []byte(key),
		Properties: &packets.Properties{SessionExpiryInterval: new(uint32(math.MaxUint32))},
	}
}

// fleeting has a CONNECT's session end with its connection.
func fleeting(p *packets.Connect) *packets.Connect {
	p.Properties.SessionExpiryInterval = nil
	return p
}

func withWill(p *packets.Connect, topic, text string) *packets.Connect {
	p.WillFlag, p.WillTopic, p.WillMessage, p.WillQOS, p.WillRetain = true, topic, []byte(text), 1, true
	return p
}

// greetMQTT sends a CONNECT, and does not wait for the answer.
func greetMQTT(t testing.TB, address string, p *packets.Connect) *wireClient {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	auctionOK(t, err)
	t.Cleanup(func() { _ = conn.Close() }) // the test may have done so
	auctionOK(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
	w := &wireClient{Conn: conn, t: t, from: bufio.NewReader(conn)}
	w.send(p)
	return w
}

func dialMQTT(t testing.TB, address string, p *packets.Connect) *wireClient {
	t.Helper()
	w := greetMQTT(t, address, p)
	w.connack = expectPacket[*packets.Connack](w)
	return w
}

func connectMQTT(t testing.TB, address string, p *packets.Connect) *wireClient {
	t.Helper()
	w := dialMQTT(t, address, p)
	if w.connack.ReasonCode != 0 {
		t.Fatalf("the connection was refused: %v", w.connack)
	}
	return w
}

func (w *wireClient) send(p packets.Packet) {
	w.t.Helper()
	_, err := p.WriteTo(w.Conn)
	auctionOK(w.t, err)
}

func expectPacket[P packets.Packet](w *wireClient) P {
	w.t.Helper()
	read, err := packets.ReadPacket(w.from)
	auctionOK(w.t, err)
	p, ok := read.Content.(P)
	if !ok {
		w.t.Fatalf("got %.300v, want a %T", read, p)
	}
	return p
}

// subscribe returns the SUBACK's code.
func (w *wireClient) subscribe(filter string, qos byte) byte {
	w.t.Helper()
	w.send(&packets.Subscribe{PacketID: 1, Subscriptions: []packets.SubOptions{{Topic: filter, QoS: qos}}})
	return expectPacket[*packets.Suback](w).Reasons[0]
}

// publish sends a message at QoS 1, and returns the PUBACK's code.
func (w *wireClient) publish(topic, text string) byte {
	w.t.Helper()
	w.send(&packets.Publish{Topic: topic, Payload: []byte(text), QoS: 1, PacketID: 1})
	return expectPacket[*packets.Puback](w).ReasonCode
}

func (w *wireClient) gets(text string) *packets.Publish {
	w.t.Helper()
	p := expectPacket[*packets.Publish](w)
	if string(p.Payload) != text {
		w.t.Fatalf("got %.300v, want %q", p, text)
	}
	return p
}

// leave sends a DISCONNECT, and waits until the station has closed the connection.
func (w *wireClient) leave() {
	w.t.Helper()
	w.send(new(packets.Disconnect))
	_, err := io.Copy(io.Discard, w.from)
	auctionOK(w.t, err)
}

func (w *wireClient) isDisconnected(code byte) {
	w.t.Helper()
	if p := expectPacket[*packets.Disconnect](w); p.ReasonCode != code {
		w.t.Fatalf("got %v, want the code %#x", p, code)
	}
}
