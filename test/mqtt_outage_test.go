package test

import (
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
