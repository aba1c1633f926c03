//go:build linux

package main

// This file starts MQTT brokers, and has the little of MQTT 3.1.1 that the works need. A client library would take
// more of the machine than the brokers do.

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton"
)

// broker is one process that serves MQTT without TLS. Its clients give a password if it has one.
type broker struct {
	*server
	user, password string
	// robotKeys, if it has them, are the passwords of its first clients, which are named by their numbers.
	robotKeys []string
}

type startBroker func(context.Context, *scope) (*broker, error)

// batonBroker is a hub, which syncs each message before it acknowledges or delivers it.
func batonBroker(ctx context.Context, s *scope) (*broker, error) { return batonWithRobots(ctx, s, 0) }

// batonWithRobots is batonBroker with some robots, each of which has an identity and a key of its own.
func batonWithRobots(ctx context.Context, s *scope, robots int) (*broker, error) {
	addresses, err := freeAddresses(1)
	if err != nil {
		return nil, err
	}
	c, err := foundBaton(ctx, s, "--mqtt", addresses[0]+"=bench")
	if err == nil {
		err = c.newUser(ctx)
	}
	if err != nil {
		return nil, err
	}
	user, err := c.dial(ctx, c.hubs[0].address)
	if err != nil {
		return nil, err
	}
	b := &broker{server: &server{Process: c.hubs[0].Process, address: addresses[0]}, user: user.Name()}
	b.password, _, err = user.CreateKey(ctx, baton.KeyConfig{})
	if err == nil && robots > 0 {
		b.robotKeys, err = c.enrolRobots(ctx, robots)
		err = errors.Join(err, user.Group("bench").Create(ctx, baton.GroupConfig{Open: true}))
	}
	return b, err
}

// enrolRobots returns the keys of n identities, which may each send their own state and read their own orders.
func (c *batonCluster) enrolRobots(ctx context.Context, n int) ([]string, error) {
	rights := []string{"pub:bench:robots/{self}/state", "sub:bench:robots/{self}/order"}
	token, err := c.admin.CreateToken(ctx, baton.TokenConfig{Name: "r*", Role: "user", Uses: n, Allow: rights})
	if err != nil {
		return nil, err
	}
	keys, dir := make([]string, n), c.dataDir("robots")
	all, ctx := errgroup.WithContext(ctx)
	all.SetLimit(16)
	for i := range keys {
		all.Go(func() error {
			name := fmt.Sprint("r", i)
			_, err := baton.LoginAs(ctx, token, name, baton.Config{Stations: []string{c.hubs[0].address}, Creds: filepath.Join(dir, name)})
			if err == nil {
				keys[i], _, err = c.admin.CreateKey(ctx, baton.KeyConfig{For: name})
			}
			return err
		})
	}
	return keys, all.Wait()
}

// mosquittoBroker has Mosquitto's defaults, with which it keeps nothing on disk.
func mosquittoBroker(ctx context.Context, s *scope) (*broker, error) {
	program, err := exec.LookPath("mosquitto")
	if err != nil {
		return nil, fmt.Errorf("%w; install Debian's package of that name, and have /usr/sbin on the PATH", err)
	}
	addresses, err := freeAddresses(1)
	if err != nil {
		return nil, err
	}
	_, port, _ := net.SplitHostPort(addresses[0])
	process, err := s.start(addresses[0], program, "-p", port)
	if err != nil {
		return nil, err
	}
	return &broker{server: process}, awaitPort(ctx, addresses[0])
}

// natsBroker is one server, which syncs each message at QoS 1.
func natsBroker(ctx context.Context, s *scope) (*broker, error) {
	const config = "server_name: bench\nlisten: %q\njetstream { store_dir: %q, sync_interval: always }\nmqtt { listen: %q }\n"
	program, err := s.build(ctx, ".", "github.com/nats-io/nats-server/v2")
	if err != nil {
		return nil, err
	}
	addresses, err := freeAddresses(2)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(s.dir, s.name("nats")+".conf")
	if err := os.WriteFile(path, fmt.Appendf(nil, config, addresses[1], s.dataDir("nats"), addresses[0]), 0o600); err != nil {
		return nil, err
	}
	process, err := s.start(addresses[0], program, "-c", path)
	if err != nil {
		return nil, err
	}
	return &broker{server: process}, awaitPort(ctx, addresses[0])
}

// The first bytes of packets.
const (
	mqttConnect   = 0x10
	mqttConnack   = 0x20
	mqttPublish   = 0x30
	mqttPuback    = 0x40
	mqttSubscribe = 0x82
	mqttSuback    = 0x90
)

// mqttClient is a connection with a clean session. One goroutine may read it while another writes.
type mqttClient struct {
	net.Conn
	from *bufio.Reader
	body []byte
}

func mqttText(b []byte, text string) []byte {
	return append(binary.BigEndian.AppendUint16(b, uint16(len(text))), text...)
}

func mqttPacket(b []byte, header byte, body []byte) []byte {
	return append(binary.AppendUvarint(append(b, header), uint64(len(body))), body...)
}

// mqttMessage appends a PUBLISH. It is at QoS 1 if it has a packet id, and otherwise at QoS 0.
func mqttMessage(b []byte, topic string, packet uint16, data []byte) []byte {
	header, body := byte(mqttPublish), mqttText(nil, topic)
	if packet != 0 {
		header |= 2
		body = binary.BigEndian.AppendUint16(body, packet)
	}
	return mqttPacket(b, header, append(body, data...))
}

// connect returns a client that is subscribed at QoS 0 to a filter, unless that is "". It is closed with the scope.
func (b *broker) connect(s *scope, id, filter string) (*mqttClient, error) {
	conn, err := net.Dial("tcp", b.address)
	if err != nil {
		return nil, err
	}
	s.onClose(func() { _ = conn.Close() }) // the measurement is over
	c := &mqttClient{Conn: conn, from: bufio.NewReader(conn)}
	const clean, withPassword = 0x02, 0xc0
	hello := mqttText([]byte{0, 4, 'M', 'Q', 'T', 'T', 4, clean, 0, 0}, id)
	if b.password != "" {
		hello[7] |= withPassword
		hello = mqttText(mqttText(hello, b.user), b.password)
	}
	err = errors.Join(conn.SetDeadline(time.Now().Add(patience)), c.call(mqttConnect, hello, mqttConnack))
	if err == nil && filter != "" {
		err = c.call(mqttSubscribe, append(mqttText([]byte{0, 1}, filter), 0), mqttSuback)
	}
	return c, errors.Join(err, conn.SetDeadline(time.Time{}))
}

// call sends a packet, whose answer must end with the code 0.
func (c *mqttClient) call(header byte, body []byte, answer byte) error {
	if _, err := c.Write(mqttPacket(nil, header, body)); err != nil {
		return err
	}
	body, err := c.expect(answer)
	if err == nil && body[len(body)-1] != 0 {
		return fmt.Errorf("the broker refused, with the code %#x", body[len(body)-1])
	}
	return err
}

// expect returns the body of the next packet, which is valid until the one after.
func (c *mqttClient) expect(want byte) ([]byte, error) {
	header, body, err := c.receive()
	if err == nil && (header != want || len(body) < 2) {
		return nil, fmt.Errorf("the broker sent a packet that starts with %#x, not %#x", header, want)
	}
	return body, err
}

func (c *mqttClient) receive() (header byte, body []byte, err error) {
	if header, err = c.from.ReadByte(); err != nil {
		return 0, nil, err
	}
	length, err := binary.ReadUvarint(c.from)
	if err != nil {
		return 0, nil, err
	}
	c.body = append(c.body[:0], make([]byte, length)...)
	_, err = io.ReadFull(c.from, c.body)
	return header, c.body, err
}
