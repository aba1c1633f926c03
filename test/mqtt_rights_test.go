package test

import (
	"testing"

	"github.com/eclipse/paho.golang/packets"

	"github.com/baton/baton/test/rig"
)

// awaitRight waits until a station has heard that a key may, or may not, subscribe to a filter.
func awaitRight(t *testing.T, broker, key, filter string, may bool) {
	t.Helper()
	probe := connectMQTT(t, broker, fleeting(hello("probe", key)))
	rig.Until(t, "the station has heard of the right", func() bool { return (probe.subscribe(filter, 0) == 0) == may })
	probe.leave()
}

func TestMQTTFollowsChangesOfRights(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	broker := addBroker(c, "north", c.Hubs[0].Address, "fleet").broker
	admin := c.Run("key", "create")
	connectMQTT(t, broker, hello("first", admin)) // which creates the group
	narrowKey := func(filter string) string { return c.Run("key", "create", "--allow", "sub:fleet:"+filter) }

	t.Run("a filter that has lost its right costs no other", func(t *testing.T) {
		key := keyOf(c, "pair", "sub:fleet:a/#", "sub:fleet:b/#", "sub:fleet:c/#")
		goes, stays := connectMQTT(t, broker, hello("goes", key)), connectMQTT(t, broker, hello("stays", key))
		goes.subscribe("a/#", 0)
		stays.subscribe("b/#", 0)
		stays.subscribe("c/#", 0)
		goes.leave()
		c.Run("identity", "deny", "pair", "sub:fleet:a/#")
		c.Run("identity", "deny", "pair", "sub:fleet:b/#")
		awaitRight(t, broker, key, "b/#", false)
		stays.subscribe("c/new", 0) // which starts the key's read again
		boss := connectMQTT(t, broker, hello("boss", admin))
		boss.publish("b/1", "barred")
		boss.publish("c/1", "allowed")
		stays.gets("allowed")
	})

	t.Run("a sharer has turns only for what its key may read", func(t *testing.T) {
		a := connectMQTT(t, broker, hello("a", narrowKey("turn/a")))
		b := connectMQTT(t, broker, hello("b", narrowKey("turn/b")))
		a.subscribe("$share/crew/turn/+", 1)
		b.subscribe("$share/crew/turn/+", 1)
		boss := connectMQTT(t, broker, hello("boss", admin))
		for _, name := range []string{"turn/a", "turn/b"} {
			boss.publish(name, "one")
			boss.publish(name, "two")
		}
		for _, sharer := range []*wireClient{a, b} {
			sharer.gets("one")
			sharer.gets("two")
		}
	})

	t.Run("a subscription outlasts the loss of its right", func(t *testing.T) {
		for name, other := range map[string]string{"mute": "pub:fleet:other", "keen": "sub:fleet:other"} {
			right := "sub:fleet:" + name + "/#"
			key := keyOf(c, name, right, other)
			device := connectMQTT(t, broker, hello(name, key))
			device.subscribe(name+"/#", 1)
			device.leave()
			c.Run("identity", "deny", name, right)
			awaitRight(t, broker, key, name+"/#", false)
			connectMQTT(t, broker, hello(name, key)).leave()
			device = connectMQTT(t, broker, hello(name, key))
			c.Run("identity", "allow", name, right)
			awaitRight(t, broker, key, name+"/#", true)
			c.Run("pub", "fleet", "--topic", name+"/order", "heard")
			device.gets("heard")
		}
	})

	t.Run("a message at QoS 2 that may not be sent again is released", func(t *testing.T) {
		device := connectMQTT(t, broker, hello("payee", admin))
		device.subscribe("pay", 2)
		c.Run("pub", "fleet", "--topic", "pay", "sum")
		sent := device.gets("sum")
		device.leave()
		device = connectMQTT(t, broker, hello("payee", narrowKey("other")))
		if p := expectPacket[*packets.Pubrel](device); p.PacketID != sent.PacketID {
			t.Errorf("the session resumed with %v", p)
		}
	})

	t.Run("a sharer that returns with a narrower key hands its messages on", func(t *testing.T) {
		const shared = "$share/crew/job/+"
		first := connectMQTT(t, broker, hello("worker", admin))
		first.subscribe(shared, 1)
		c.Run("pub", "fleet", "--topic", "job/b", "under way")
		first.gets("under way")
		first.leave()
		c.Run("pub", "fleet", "--topic", "job/b", "waiting")
		heir := connectMQTT(t, broker, hello("heir", admin))
		heir.subscribe(shared, 1)
		first = connectMQTT(t, broker, hello("worker", narrowKey("job/a")))
		heir.gets("under way")
		heir.gets("waiting")
		heir.leave()
		c.Run("pub", "fleet", "--topic", "job/a", "its own")
		first.gets("its own")
	})
}
