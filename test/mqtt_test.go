package test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/eclipse/paho.golang/packets"
	paho "github.com/eclipse/paho.mqtt.golang"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func TestMQTT(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	ann := keyOf(c, "ann")
	c.User("anyone", "sub:fleet:public/#")
	north := addBroker(c, "north", c.Hubs[0].Address, "fleet")
	south := addBroker(c, "south", c.Hubs[0].Address, "fleet", "--mqtt-as", "anyone", "--allow-origin", "https://app.example")
	connectMQTT(t, north.broker, hello("first", ann)) // which creates the group
	c.Run("group", "join", "fleet")

	t.Run("every way in has the same messages", func(t *testing.T) {
		authority := x509.NewCertPool()
		authority.AppendCertsFromPEM([]byte(c.Run("ca")))
		secure := startDevice(t, deviceOptions("tls://"+north.broker, "ann", ann).SetTLSConfig(&tls.Config{RootCAs: authority, ServerName: "localhost"}))
		web := startDevice(t, deviceOptions("ws://"+south.Address+"/mqtt", "ann", ann).SetClientID("web"))
		secure.await(secure.Publish("same/a", 2, true, "kept"))
		web.await(web.Subscribe("same/+", 1, nil))
		web.gets("same/a kept 1 retained")
		secure.Publish("same/b", 0, false, "quick")
		web.gets("same/b quick 0")
		c.Run("pub", "fleet", "--topic", "same/c", "typed")
		web.gets("same/c typed 1")
		groupPrints(c.Shell, "sub fleet --from 1 --no-follow --topic same/#", "kept\nquick\ntyped")
	})

	t.Run("mosquitto's clients", func(t *testing.T) {
		needPrograms(t, "mosquitto_pub", "mosquitto_sub")
		host, port, _ := net.SplitHostPort(north.broker)
		for _, version := range []string{"31", "311", "5"} {
			flags := []string{"-h", host, "-p", port, "-u", "ann", "-P", ann, "-V", version, "-q", "2", "-t", "mosquitto/" + version}
			if out, err := c.Command("mosquitto_pub", append(flags, "-r", "-m", "hello")...).CombinedOutput(); err != nil {
				t.Fatalf("mosquitto_pub: %v: %s", err, out)
			}
			if out, err := c.Command("mosquitto_sub", append(flags, "-C", "1")...).CombinedOutput(); err != nil || string(out) != "hello\n" {
				t.Errorf("mosquitto_sub printed %q (%v)", out, err)
			}
		}
	})

	t.Run("MQTT 5's properties", func(t *testing.T) {
		aliased := hello("reader", ann)
		aliased.Properties.TopicAliasMaximum = new(uint16(1))
		reader, writer := connectMQTT(t, south.broker, aliased), connectMQTT(t, north.broker, hello("writer", ann))
		reader.send(&packets.Subscribe{PacketID: 1, Subscriptions: []packets.SubOptions{{Topic: "ask", NoLocal: true}},
			Properties: &packets.Properties{SubscriptionIdentifier: new(300)}})
		expectPacket[*packets.Suback](reader)
		reader.publish("ask", "its own")
		sent := &packets.Properties{
			TopicAlias: new(uint16(7)), MessageExpiry: new(uint32(600)), ResponseTopic: "answer", User: []packets.User{{Key: "k", Value: "v"}},
		}
		writer.send(&packets.Publish{Topic: "ask", Payload: []byte("one"), Properties: sent})
		writer.send(&packets.Publish{Payload: []byte("two"), Properties: sent})
		one, two := reader.gets("one"), reader.gets("two")
		got := two.Properties
		if one.Topic != "ask" || two.Topic != "" || *got.TopicAlias != 1 || *got.SubscriptionIdentifier != 300 ||
			got.ResponseTopic != "answer" || len(got.User) != 1 || *got.MessageExpiry > 600 {
			t.Errorf("the reader got %v and %v", one, two)
		}
	})

	t.Run("rights", func(t *testing.T) {
		for key, want := range map[string]byte{"": 0x87, "secret": 0x86, keyOf(c, "locksmith", "lock:*"): 0x87} {
			if got := dialMQTT(t, north.broker, hello("x", key)).connack; got.ReasonCode != want || got.Properties.ReasonString == "" {
				t.Errorf("with the key %q the answer is %v", key, got)
			}
		}
		stranger := connectMQTT(t, south.broker, hello("first", "")) // the id of one of ann's sessions
		if stranger.connack.SessionPresent || stranger.subscribe("private", 1) != 0x87 || stranger.subscribe("#", 0) != 0 || stranger.publish("public/a", "no") != 0x87 {
			t.Error("a stranger has more than the lent identity's rights")
		}
		page := func(key string) *paho.ClientOptions {
			return deviceOptions("ws://"+south.Address+"/mqtt", "ann", key).SetHTTPHeaders(http.Header{"Origin": {"https://app.example"}})
		}
		startDevice(t, page(ann))
		if keyless := paho.NewClient(page("")).Connect(); !keyless.Wait() || keyless.Error() == nil {
			t.Error("a page of another origin was lent an identity")
		}
		narrow := c.Run("key", "create", "--for", "ann", "--allow", "pub:fleet:public/#")
		if got := dialMQTT(t, north.broker, withWill(hello("narrow", narrow), "private", "x")).connack; got.ReasonCode != 0x87 {
			t.Errorf("a will beyond the key's rights got %v", got)
		}
		sender := connectMQTT(t, north.broker, hello("narrow", narrow))
		c.Run("pub", "fleet", "--topic", "private", "secret")
		if sender.publish("private", "no") != 0x87 || sender.publish("public/a", "yes") != 0 {
			t.Error("the key's rights do not hold")
		}
		stranger.gets("yes")

		robot := connectMQTT(t, north.broker, hello("robot", keyOf(c, "robot")))
		c.Run("identity", "revoke", "robot")
		robot.isDisconnected(0x87)
	})

	t.Run("a subscriber outlasts other members, and not its own leaving", func(t *testing.T) {
		stays := connectMQTT(t, north.broker, hello("stays", keyOf(c, "stays")))
		stays.subscribe("members", 0)
		leaver := c.With("BATON_CREDS=" + c.User("goes"))
		goes := connectMQTT(t, north.broker, hello("goes", leaver.Run("key", "create")))
		goes.subscribe("members", 0)
		c.Run("pub", "fleet", "--topic", "members", "both")
		goes.gets("both")
		leaver.Run("group", "leave", "fleet")
		c.Run("pub", "fleet", "--topic", "members", "one")
		goes.isDisconnected(0x87)
		stays.gets("both")
		stays.gets("one")
	})

	t.Run("a client id is taken over across stations", func(t *testing.T) {
		watcher := connectMQTT(t, north.broker, hello("watcher", ann))
		watcher.subscribe("will/roamer", 0)
		old := connectMQTT(t, north.broker, withWill(hello("roamer", ann), "will/roamer", "moved"))
		old.subscribe("roam", 1)
		moved := connectMQTT(t, south.broker, hello("roamer", ann))
		old.isDisconnected(0x8E)
		watcher.gets("moved")
		watcher.publish("roam", "after")
		moved.gets("after")
	})

	t.Run("sharers take turns across stations", func(t *testing.T) {
		one, two := connectMQTT(t, north.broker, hello("one", ann)), connectMQTT(t, south.broker, hello("two", ann))
		one.subscribe("$share/crew/job/+", 0)
		two.subscribe("$share/crew/job/+", 0)
		boss := connectMQTT(t, north.broker, hello("boss", ann))
		for i := range 4 {
			boss.publish("job/new", fmt.Sprint(i))
		}
		two.gets("0")
		one.gets("1")
		two.gets("2")
		one.gets("3")
	})

	for _, qos := range []byte{1, 2} {
		t.Run(fmt.Sprint("a sharer's messages go to another at QoS ", qos), func(t *testing.T) {
			checkSharersInherit(t, north.broker, south.broker, ann, qos)
		})
	}

	t.Run("a slow reader misses nothing and delays nobody", func(t *testing.T) {
		careful := hello("slow", ann)
		careful.Properties.ReceiveMaximum = new(uint16(1))
		slow, quick := connectMQTT(t, north.broker, careful), connectMQTT(t, north.broker, hello("quick", ann))
		slow.subscribe("bulk", 1)
		quick.subscribe("bulk", 0)
		g := c.Dial(baton.Config{}, c.Hubs...).Group("fleet")
		text := func(i int) string { return fmt.Sprint(i, strings.Repeat(".", 100<<10)) }
		const count = 60 // several times what a queue holds
		for i := range count {
			_, err := g.Publish(rig.Context(t), []byte(text(i)), baton.Topic("bulk"))
			auctionOK(t, err)
			quick.gets(text(i))
		}
		for i := range count {
			slow.send(&packets.Puback{PacketID: slow.gets(text(i)).PacketID})
		}
	})

	t.Run("a bad packet costs only its connection", func(t *testing.T) {
		neighbour := connectMQTT(t, north.broker, hello("neighbour", ann))
		for packet, code := range map[string]byte{
			"\x30\xff\xff\xff\x7f":          0x95, // 256 MB are to follow
			"\x30\x02\x00\x09":              0x81,
			"\x30\x04\x00\x01#\x00":         0x90,
			"\x30\x04\x00\x01\xff\x00":      0x90,
			"\x36\x06\x00\x01a\x00\x01\x00": 0x81, // QoS 3
			"\x82\x03\x00\x01\x00":          0x82, // no filter
		} {
			bad := connectMQTT(t, north.broker, hello("bad", ann))
			_, err := bad.Write([]byte(packet))
			auctionOK(t, err)
			bad.isDisconnected(code)
		}
		if neighbour.publish("fine", "") != 0 {
			t.Error("its neighbour was refused")
		}
	})
}

func TestMQTTLosesAndRepeatsNothingThroughAKill(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	key := c.Run("key", "create")
	doomed := addBroker(c, "doomed", c.Hubs[0].Address, "fleet")
	other := addBroker(c, "other", c.Hubs[0].Address, "fleet")
	connectMQTT(t, doomed.broker, withWill(hello("stranded", key), "will", "stranded"))
	watcher := connectMQTT(t, other.broker, hello("watcher", key))
	watcher.subscribe("will", 0)
	reader, writer := connectMQTT(t, doomed.broker, hello("reader", key)), connectMQTT(t, doomed.broker, hello("writer", key))
	reader.subscribe("pay", 2)
	worker := connectMQTT(t, doomed.broker, fleeting(hello("brief", key)))
	worker.subscribe("$share/crew/job", 1)
	writer.publish("job", "unfinished")
	worker.gets("unfinished")
	heir := connectMQTT(t, other.broker, hello("heir", key))
	heir.subscribe("$share/crew/job", 1)
	pay := func(packet uint16, text string) {
		t.Helper()
		writer.send(&packets.Publish{Topic: "pay", Payload: []byte(text), QoS: 2, PacketID: packet})
		expectPacket[*packets.Pubrec](writer)
	}
	release := func(packet uint16) {
		t.Helper()
		writer.send(&packets.Pubrel{PacketID: packet})
		expectPacket[*packets.Pubcomp](writer)
	}

	// Each end stops with one exchange at each of its stages.
	pay(1, "released")
	release(1)
	pay(2, "unreleased")
	first, second := reader.gets("released").PacketID, reader.gets("unreleased").PacketID
	reader.send(&packets.Pubrec{PacketID: first})
	expectPacket[*packets.Pubrel](reader)
	doomed.Kill()
	c.Hubs[0].Kill()
	rig.Restart(c.Hubs[0])

	writer = connectMQTT(t, other.broker, hello("writer", key))
	pay(2, "unreleased")
	release(2)
	pay(1, "new") // under an id that was released
	writer.send(&packets.Publish{Topic: "pay", Payload: []byte("not kept for one that is away")})
	writer.publish("pay", "last")

	reader = connectMQTT(t, other.broker, hello("reader", key))
	if p := expectPacket[*packets.Pubrel](reader); !reader.connack.SessionPresent || p.PacketID != first {
		t.Fatalf("the session resumed with %v", p)
	}
	if p := reader.gets("unreleased"); p.PacketID != second || !p.Duplicate {
		t.Fatalf("it came again as %v", p)
	}
	reader.gets("new")
	reader.gets("last")
	groupPrints(c.Shell, "sub fleet --from 1 --no-follow --topic pay", "released\nunreleased\nnew\nnot kept for one that is away\nlast")
	watcher.gets("stranded")
	heir.gets("unfinished")
}

// The topics, and the QoS of each, are those of VDA 5050.
func TestRobotsTakeOrdersAtASiteThatIsCutOff(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	const own = "wh1/agv:uagv/v2/acme/{self}/"
	robotKey := keyOf(c, "r7", "pub:"+own+"state", "pub:"+own+"connection", "sub:"+own+"order")
	masterKey := keyOf(c, "master")
	c.Run("group", "create", "wh1/agv", "--open")
	uplink := rig.NewLink(t, 0, c.Hubs[0].Address)
	site := addBroker(c, "wh1", uplink.Addresses[0], "wh1/agv")
	c.Run("place", "wh1/", "--site", "wh1")
	uplink.Cut()

	robot := connectMQTT(t, site.broker, withWill(hello("r7", robotKey), "uagv/v2/acme/r7/connection", "CONNECTIONBROKEN"))
	robot.subscribe("uagv/v2/acme/r7/order", 0)
	robot.send(&packets.Publish{Topic: "uagv/v2/acme/r7/connection", Payload: []byte("ONLINE"), QoS: 1, PacketID: 1, Retain: true})
	expectPacket[*packets.Puback](robot)

	master := startDevice(t, deviceOptions("tcp://"+site.broker, "master", masterKey))
	master.await(master.SubscribeMultiple(map[string]byte{"uagv/v2/+/+/connection": 1, "uagv/v2/+/+/state": 0}, nil))
	master.gets("uagv/v2/acme/r7/connection ONLINE 1 retained")
	master.Publish("uagv/v2/acme/r7/order", 0, false, "go")
	robot.gets("go")
	if robot.publish("uagv/v2/acme/r7/order", "its own") != 0x87 {
		t.Error("a robot can give itself orders")
	}
	robot.send(&packets.Publish{Topic: "uagv/v2/acme/r7/state", Payload: []byte("driving")})
	master.gets("uagv/v2/acme/r7/state driving 0")
	auctionOK(t, robot.Close())
	master.gets("uagv/v2/acme/r7/connection CONNECTIONBROKEN 1")

	// The hubs catch up, and the sessions go with the group when it moves.
	uplink.Mend()
	c.Run("place", "wh1/", "--hubs")
	groupPrints(c.Shell, "sub wh1/agv --retained --no-follow", "CONNECTIONBROKEN")
	robot = connectMQTT(t, site.broker, hello("r7", robotKey))
	master.await(master.Publish("uagv/v2/acme/r7/order", 1, false, "return"))
	robot.gets("return")
}
