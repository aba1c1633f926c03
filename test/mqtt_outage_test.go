package test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/eclipse/paho.golang/packets"

	"github.com/baton/baton/test/rig"
)

// awaitLog waits until a station has logged some text.
func (s mqttStation) awaitLog(t *testing.T, text string) {
	t.Helper()
	rig.Until(t, s.Name+" has logged "+text, func() bool { return strings.Contains(s.Stderr.String(), text) })
}

func TestMQTTRemembersWhoTookTheirLeaveInAnOutage(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	key := c.Run("key", "create")
	emptied := addBroker(c, "emptied", c.Hubs[0].Address, "fleet")
	revisited := addBroker(c, "revisited", c.Hubs[0].Address, "fleet")
	polite := connectMQTT(t, emptied.broker, withWill(hello("polite", key), "will/polite", "polite"))
	lost := connectMQTT(t, emptied.broker, withWill(hello("lost", key), "will/lost", "lost"))
	back := connectMQTT(t, revisited.broker, withWill(hello("back", key), "will/back", "back"))

	c.Hubs[0].Kill()
	polite.leave()
	auctionOK(t, lost.Close())
	back.leave()
	emptied.awaitLog(t, "put off saving the end")
	revisited.awaitLog(t, "put off saving the end")
	back = greetMQTT(t, revisited.broker, hello("back", key))
	rig.Restart(c.Hubs[0])
	expectPacket[*packets.Connack](back)

	watcher := connectMQTT(t, revisited.broker, hello("watcher", key))
	watcher.subscribe("will/lost", 0)
	watcher.gets("lost") // by when the log has dealt with all of that station's connections
	groupPrints(c.Shell, "sub fleet --from 1 --no-follow --topic will/#", "lost")
}

// ping waits for the answer to a PINGREQ.
func (w *wireClient) ping() {
	w.t.Helper()
	w.send(new(packets.Pingreq))
	expectPacket[*packets.Pingresp](w)
}

// chatter sends the numbers from 1 to count at QoS 0, and returns them as `baton sub` prints them.
func (w *wireClient) chatter(topic string, count int) string {
	w.t.Helper()
	var numbers []string
	for i := range count {
		numbers = append(numbers, strconv.Itoa(i+1))
		w.send(&packets.Publish{Topic: topic, Payload: []byte(numbers[i])})
	}
	return strings.Join(numbers, "\n")
}

func TestMQTTAnswersPingsInAnOutage(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	key := c.Run("key", "create")
	north := addBroker(c, "north", c.Hubs[0].Address, "fleet")
	connect := func(id string) *wireClient {
		p := withWill(hello(id, key), "will", id)
		p.KeepAlive = 60
		return connectMQTT(t, north.broker, p)
	}
	busy, flood, late, polite := connect("busy"), connect("flood"), connect("late"), connect("polite")
	c.Hubs[0].Kill()

	const count = 1000 // more than may await an answer
	numbers := busy.chatter("busy", count)
	busy.ping()

	late.send(&packets.Subscribe{PacketID: 1, Subscriptions: []packets.SubOptions{{Topic: "late"}}})
	late.ping()

	t.Log("past the limit only QoS 0 is dropped, and an alias that it sets still counts")
	for range 64 {
		flood.send(&packets.Publish{Topic: "flood", Payload: make([]byte, 64<<10)})
	}
	aliased := &packets.Properties{TopicAlias: new(uint16(1))}
	flood.send(&packets.Publish{Topic: "alarm", Payload: []byte("dropped"), Properties: aliased})
	flood.send(&packets.Publish{Payload: []byte("kept"), QoS: 1, PacketID: 1, Properties: aliased})
	flood.ping()

	t.Log("a DISCONNECT counts though the connection is taken over before its turn")
	polite.chatter("polite", count)
	polite.ping()
	_, err := polite.Write([]byte("\xc0\x00\xe0\x00")) // in one piece, so that the ping's answer shows that it has come
	auctionOK(t, err)
	expectPacket[*packets.Pingresp](polite)
	polite = greetMQTT(t, north.broker, hello("polite", key))
	north.awaitLog(t, "put off saving the end")

	rig.Restart(c.Hubs[0])
	expectPacket[*packets.Connack](polite)
	expectPacket[*packets.Suback](late)
	expectPacket[*packets.Puback](flood)
	busy.publish("busy", "last")
	busy.ping()
	groupPrints(c.Shell, "sub fleet --from 1 --no-follow --topic busy", numbers+"\nlast")
	groupPrints(c.Shell, "sub fleet --from 1 --no-follow --topic alarm --topic will", "kept")
}
