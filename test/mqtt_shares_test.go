package test

import (
	"fmt"
	"testing"

	"github.com/eclipse/paho.golang/packets"
)

// checkSharersInherit passes four messages along a line of sharers, each of which goes in another way.
func checkSharersInherit(t *testing.T, north, south, key string, qos byte) {
	name := fmt.Sprint("task", qos)
	join := func(broker, id string, lasts bool) *wireClient {
		p := hello(name+id, key)
		p.Properties.ReceiveMaximum = new(uint16(1))
		if !lasts {
			p.Properties.SessionExpiryInterval = nil
		}
		w := connectMQTT(t, broker, p)
		w.subscribe("$share/crew/"+name, qos)
		return w
	}
	finish := func(w *wireClient, p *packets.Publish) {
		t.Helper()
		if qos == 1 {
			w.send(&packets.Puback{PacketID: p.PacketID})
			return
		}
		w.send(&packets.Pubrec{PacketID: p.PacketID})
		expectPacket[*packets.Pubrel](w)
		w.send(&packets.Pubcomp{PacketID: p.PacketID})
	}

	first, boss := join(north, "first", false), connectMQTT(t, north, hello(name, key))
	for i, text := range []string{"done", "begun", "third", "fourth", "fifth"} {
		boss.send(&packets.Publish{Topic: name, Payload: []byte(text), QoS: 2, PacketID: uint16(i + 1)})
		expectPacket[*packets.Pubrec](boss)
	}
	finish(first, first.gets("done"))
	first.gets("begun")
	second := join(south, "second", true)
	auctionOK(t, first.Close())
	if qos == 1 { // at QoS 2 no other may be sent it
		finish(second, second.gets("begun"))
	}
	second.gets("third")

	t.Log("an heir keeps what it has inherited when it connects again")
	p := hello(name+"second", key)
	p.Properties.ReceiveMaximum = new(uint16(1))
	second.leave()
	second = connectMQTT(t, south, p)
	third := second.gets("third")

	t.Log("one that unsubscribes completes what is under way, and another gets the rest")
	last := join(north, "last", false)
	second.send(&packets.Unsubscribe{PacketID: 2, Topics: []string{"$share/crew/" + name}})
	expectPacket[*packets.Unsuback](second)
	finish(second, third)
	boss.publish(name, "end")
	// The station may have had the fourth in hand for the old sharer, and the new one has turns of its own meanwhile.
	got := map[string]bool{}
	for !got["fifth"] || !got["end"] {
		p := expectPacket[*packets.Publish](last)
		got[string(p.Payload)] = true
		if p.QoS == 1 {
			last.send(&packets.Puback{PacketID: p.PacketID})
		} else {
			finish(last, p)
		}
	}
	if got["done"] || got["begun"] || got["third"] {
		t.Errorf("the last sharer got %v", got)
	}
	if !got["fourth"] {
		second.gets("fourth")
	}
}
