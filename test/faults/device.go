//go:build linux

package main

import (
	"bufio"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/coder/websocket"
	"github.com/eclipse/paho.golang/packets"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/test/faults/history"
)

const (
	// brokerGroup is the one for which the stations are MQTT brokers. Its sessions keep moving between logs.
	brokerGroup = history.Roaming + "devices"
	// A device has deviceWindow messages in flight, and leaves a station after deviceVisit at the latest.
	deviceWindow = 3
	deviceVisit  = 3 * time.Second
)

// device is an MQTT client that sends itself 1, 2, 3 and so on at QoS 2. It drops its connection in the middle of
// exchanges, and resumes its session at any station.
type device struct {
	*cluster
	name, key string

	subscribed bool
	sent       uint64
	flying     []*exchange
	// unreleased has the ids of the packets that it has taken, and must not take again.
	unreleased map[uint16]bool
}

type exchange struct {
	*packets.Publish
	received bool
}

func (c *cluster) runDevice(ctx context.Context, name, key string) {
	d := &device{cluster: c, name: name, key: key, unreleased: map[uint16]bool{}}
	seats := slices.Concat(c.sites, c.siblings)
	for bell.Sleep(ctx, 100*time.Millisecond) {
		_ = d.visit(ctx, c.seated(seats[rand.N(len(seats))]).direct) // any fault may end a visit
	}
}

func (d *device) visit(ctx context.Context, station string) error {
	ctx, cancel := context.WithTimeout(ctx, deviceVisit)
	defer cancel()
	ws, _, err := websocket.Dial(ctx, "ws://"+station+"/mqtt", &websocket.DialOptions{Subprotocols: []string{"mqtt"}}) //nolint:bodyclose // the library does
	if err != nil {
		return err
	}
	defer ws.CloseNow() //nolint:errcheck // it may be closed already
	conn := websocket.NetConn(ctx, ws, websocket.MessageBinary)
	from := bufio.NewReader(conn)
	next := []packets.Packet{&packets.Connect{
		ProtocolName: "MQTT", ProtocolVersion: 5, ClientID: d.name, PasswordFlag: true, Password: []byte(d.key),
		Properties: &packets.Properties{SessionExpiryInterval: new(uint32(math.MaxUint32))},
	}}
	for range 5 + rand.N(60) {
		if err := writeAll(conn, next); err != nil {
			return err
		}
		p, err := packets.ReadPacket(from)
		if err != nil {
			return err
		}
		if next, err = d.answer(p.Content); err != nil {
			return err
		}
		next = append(next, d.fill()...)
		bell.Sleep(ctx, time.Duration(float64(20*time.Millisecond)/d.haste))
	}
	return writeAll(conn, next)
}

func writeAll(conn net.Conn, list []packets.Packet) error {
	for _, p := range list {
		if _, err := p.WriteTo(conn); err != nil {
			return err
		}
	}
	return nil
}

// fill returns new messages, as far as the window has room.
func (d *device) fill() (list []packets.Packet) {
	for d.subscribed && len(d.flying) < deviceWindow {
		d.sent++
		// The ids come round quickly, so that one which the broker failed to release would be noticed.
		p := &packets.Publish{Topic: d.name, QoS: 2, PacketID: uint16(1 + d.sent%16), Payload: strconv.AppendUint(nil, d.sent, 10)}
		d.flying = append(d.flying, &exchange{Publish: p})
		list = append(list, p)
	}
	return list
}

// answer returns what the protocol has the device send after a packet.
func (d *device) answer(p packets.Packet) ([]packets.Packet, error) {
	switch p := p.(type) {
	case *packets.Connack:
		return d.resume(p)
	case *packets.Suback:
		d.subscribed = true
	case *packets.Pubrec:
		if i := d.find(p.PacketID); i >= 0 {
			d.flying[i].received = true
		}
		return []packets.Packet{&packets.Pubrel{PacketID: p.PacketID}}, nil
	case *packets.Pubcomp:
		if i := d.find(p.PacketID); i >= 0 {
			d.flying = slices.Delete(d.flying, i, i+1)
		}
	case *packets.Publish:
		if !d.unreleased[p.PacketID] {
			number, _ := strconv.ParseUint(string(p.Payload), 10, 64) // the check finds a 0
			d.history.Add(history.Event{Kind: history.Delivered, Name: d.name, Number: number})
		}
		d.unreleased[p.PacketID] = true
		return []packets.Packet{&packets.Pubrec{PacketID: p.PacketID}}, nil
	case *packets.Pubrel:
		delete(d.unreleased, p.PacketID)
		return []packets.Packet{&packets.Pubcomp{PacketID: p.PacketID}}, nil
	default:
		return nil, fmt.Errorf("the station sent %v", p)
	}
	return nil, nil
}

func (d *device) find(packet uint16) int {
	return slices.IndexFunc(d.flying, func(e *exchange) bool { return e.PacketID == packet })
}

// resume returns what is to be sent again on a new connection.
func (d *device) resume(p *packets.Connack) (list []packets.Packet, err error) {
	switch {
	case p.ReasonCode != packets.ConnackSuccess:
		return nil, fmt.Errorf("the station sent %v", p)
	case !d.subscribed:
		return []packets.Packet{&packets.Subscribe{PacketID: 100, Subscriptions: []packets.SubOptions{{Topic: d.name, QoS: 2}}}}, nil
	case !p.SessionPresent:
		d.history.Add(history.Event{Kind: history.Failed, Text: "resuming the MQTT session of " + d.name})
	}
	for _, e := range d.flying {
		e.Duplicate = true
		if e.received {
			list = append(list, &packets.Pubrel{PacketID: e.PacketID})
		} else {
			list = append(list, e.Publish)
		}
	}
	return list, nil
}
