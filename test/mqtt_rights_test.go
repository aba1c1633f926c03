package test

import (
	"testing"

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
}
