package test

import (
	"slices"
	"strings"
	"testing"

	"github.com/eclipse/paho.golang/packets"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func TestAnMQTTSessionCarriesOnAtItsSitesOtherStations(t *testing.T) {
	t.Parallel()
	w := newWarehouse(t)
	key := keyOf(w.Cluster, "sensor")
	for _, name := range []string{"wh", "wh-b", "wh-c"} {
		w.add(name, w.uplink)
	}
	leader := w.awaitVoters(w.Shell, 3)
	w.Run("place", "wh/", "--site", "wh")
	others := w.others(leader)
	planner := connectMQTT(t, others[0].broker, hello("planner", key))
	planner.subscribe("gone/#", 1)
	w.uplink.Cut()
	awaitCutOff(w.At(others[1].Process))

	// All of this session is made while the site is cut off. It has one message that it has yet to acknowledge.
	device := connectMQTT(t, leader.broker, hello("sensor", key))
	device.subscribe("orders/#", 1)
	device.subscribe("$share/pickers/jobs", 1)
	connectMQTT(t, leader.broker, withWill(hello("mute", key), "gone/mute", "mute is gone"))
	sender := connectMQTT(t, others[0].broker, hello("sender", key))
	sender.publish("orders/1", "in flight")
	device.gets("in flight")
	w.lose(leader)

	if code := sender.publish("orders/2", "meanwhile"); code >= 0x80 {
		t.Fatalf("a device at another station is refused with %#x", code)
	}
	device = connectMQTT(t, others[1].broker, hello("sensor", key))
	if !device.connack.SessionPresent {
		t.Fatal("the session is gone")
	}
	for _, text := range []string{"in flight", "meanwhile"} {
		device.send(&packets.Puback{PacketID: device.gets(text).PacketID})
	}
	sender.publish("jobs", "shared")
	device.gets("shared")
	planner.gets("mute is gone") // it never came back
}

func TestAnAgentRunsAtAnyStationOfItsSite(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	stations, uplink := c.AddSite("wh")
	ctx := rig.Context(t)
	remote, local := c.Dial(baton.Config{}, c.Hubs...), c.Dial(baton.Config{}, stations[0])
	offer := []string{"--service", "where=printenv BATON_SITE"}
	job := baton.Agent{Service: "where", Site: "wh"}
	finish := func(from *baton.Client, id string, at ...string) {
		t.Helper()
		result, err := from.Wait(ctx, id, baton.Follower{})
		auctionOK(t, err)
		status, err := from.Agent(ctx, id)
		auctionOK(t, err)
		if string(result.Output) != "wh\n" || !slices.Contains(at, status.Route[0].Site) {
			t.Fatalf("the agent printed %q, on the route %v; want one of %v", result.Output, status.Route, at)
		}
	}
	submit := func(from *baton.Client, job baton.Agent) string {
		t.Helper()
		id, err := from.Submit(ctx, job)
		auctionOK(t, err)
		return id
	}

	// These wait at stations that have no worker, and go to the one that gets the first.
	fromAfar, fromWithin, withNoSite := submit(remote, job), submit(local, job), submit(local, baton.Agent{Service: "where"})
	c.AddWorker(stations[1], offer...)
	finish(remote, fromAfar, "wh-b")
	finish(local, fromWithin, "wh-b")
	finish(local, withNoSite, "wh-b")
	c.Fails(65, "give --site wh", "run", "--site", "wh-b", "--service", "where")

	c.AddWorker(stations[2], append(offer, "--label", "third")...)
	rig.Until(t, "both workers are known", func() bool { return strings.Contains(c.Run("services"), "third") })
	if services, workers := c.Run("services"), c.Run("workers"); strings.Contains(services, "wh-") || strings.Count(workers, "wh-") != 2 {
		t.Errorf("the site offers:\n%s\nand has:\n%s", services, workers)
	}
	if out := c.Run("run", "--every-site", "--service", "where"); out != "wh" {
		t.Errorf("a batch at every site prints %q", out)
	}

	// While the site is cut off, an agent waits for a worker where it is.
	worker := c.AddWorker(stations[0], offer...)
	finish(local, submit(local, job), "wh")
	worker.Kill()
	uplink.Cut()
	rig.Until(t, "the site is cut off", func() bool { return len(seats(c.Shell)) == 0 })
	stranded := submit(local, job)
	rig.Restart(worker)
	finish(local, stranded, "wh")
	uplink.Mend()

	// The site keeps its name and its agents without the station that it is named after.
	rig.Until(t, "the site is back", func() bool { return len(seats(c.Shell)) == 3 })
	worker.Kill()
	rare := baton.Agent{Service: "where", Site: "wh", Labels: []string{"rare"}}
	own, visitor := submit(local, rare), submit(remote, rare)
	c.Run("identity", "revoke", "wh")
	c.AddWorker(stations[1], append(offer, "--label", "rare")...)
	finish(remote, own, "wh-b")
	finish(remote, visitor, "wh-b")

	// Once the hubs miss a station, no more agents are sent to it.
	stations[2].Kill()
	var ids []string
	rig.Until(t, "agents avoid the dead station", func() bool {
		ids = nil
		for range 12 {
			ids = append(ids, submit(remote, job))
			if status, err := remote.Agent(ctx, ids[len(ids)-1]); err != nil || status.Site == "wh-c" {
				return false
			}
		}
		return len(seats(c.Shell)) == 1
	})
	for _, id := range ids {
		finish(remote, id, "wh-b")
	}
}
