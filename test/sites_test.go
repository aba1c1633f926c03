package test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func TestASiteOfThreeBearsTheLossOfOne(t *testing.T) {
	t.Parallel()
	w := newWarehouse(t)
	ctx := rig.Context(t)
	key := keyOf(w.Cluster, "sensor")
	first := w.add("wh", w.uplink)
	w.Run("place", "wh/", "--site", "wh")

	// It grows under traffic. These clients are given the first station alone.
	load := startPlacedTraffic(t, "wh/", w.Dial(baton.Config{}, first.Process), w.Dial(baton.Config{}, first.Process))
	holder := w.Dial(baton.Config{TTL: time.Minute}, first.Process)
	hold, err := holder.Lock(ctx, "wh/lift")
	auctionOK(t, err)
	second := w.add("wh-b", w.uplink)
	if leader := w.awaitVoters(w.Shell, 1); leader != first {
		t.Fatalf("%s has taken the lead", leader.Name)
	}
	load.advance()
	w.add("wh-c", w.uplink)
	w.awaitVoters(w.Shell, 3)
	load.advance()
	w.Fails(1, "give --site wh", "place", "other/", "--site", "wh-b")

	// The first is lost while the site is cut off, with all that only it had been told.
	w.uplink.Cut()
	there := w.At(second.Process)
	awaitCutOff(there)
	kept := w.At(first.Process).Run("lock", "--keep", "--owner", "robot", "wh/bay")
	w.At(first.Process).Run("lock", "wh/door", "true")
	device := connectMQTT(t, first.broker, hello("sensor", key))
	device.subscribe("orders", 1)
	load.advance()
	w.lose(first)
	lost := time.Now()
	there.Run("lock", "wh/door", "true")
	load.advance()
	t.Logf("granting and ordering again after %v", time.Since(lost))
	there.Fails(1, "wh/lift", "lock", "-n", "wh/lift", "true")
	auctionOK(t, hold.Release())
	if again := there.Run("lock", "--keep", "--owner", "robot", "wh/bay"); again != kept {
		t.Errorf("the kept hold has the fence %s, and had %s", again, kept)
	}
	connectMQTT(t, second.broker, hello("planner", key)).publish("orders", "to the bay")
	device = connectMQTT(t, w.stations[1].broker, hello("sensor", key))
	if !device.connack.SessionPresent {
		t.Error("the MQTT session is gone")
	}
	device.gets("to the bay")
	if status := there.Run("status"); !strings.Contains(status, "down, votes at wh") || !strings.Contains(status, "leads wh") {
		t.Errorf("the status is:\n%s", status)
	}

	// The hubs' copy and the tunnels go on through the new leader, and the dead station is replaced.
	w.uplink.Mend()
	fenceOf(w.Shell, "wh/door")
	w.Run("identity", "revoke", "wh")
	ownUplink := rig.NewLink(t, 0, w.Hubs[0].Address)
	newest := w.add("wh-d", ownUplink)
	w.awaitVoters(w.Shell, 3)
	load.advance()

	// A station that alone can reach the hubs is given the lead.
	w.uplink.Cut()
	rig.Until(t, "the newest station leads", func() bool { return seats(w.Shell)[newest.Name] == "leader" })
	fenceOf(w.Shell, "wh/door")
	w.uplink.Mend()

	// The leader is removed in good order, and a dead station's name is used again.
	rig.Until(t, "all are linked again", func() bool { return len(seats(w.Shell)) == 3 })
	w.lose(second)
	w.add(second.Name, w.uplink)
	w.awaitVoters(w.Shell, 3)
	w.Run("identity", "revoke", newest.Name)
	if code := newest.Wait(); code != 77 {
		t.Errorf("the station that was removed ends with %d", code)
	}
	w.stations = w.others(newest)
	w.awaitVoters(w.Shell, 1)
	load.advance()

	w.Run("place", "wh/", "--hubs")
	load.advance()
	w.Run("place", "wh/", "--site", "wh")
	load.advance()
	load.check()
	awaitCopy(w.Shell, "wh/")
}

func TestASiteThatSplitsAndThenLosesTwo(t *testing.T) {
	t.Parallel()
	w := newWarehouse(t)
	ctx := rig.Context(t)
	var clients []*baton.Client
	for _, name := range []string{"wh", "wh-b", "wh-c"} {
		clients = append(clients, w.Dial(baton.Config{}, w.add(name, w.uplink).Process))
	}
	leader := w.awaitVoters(w.Shell, 3)
	w.Run("place", "wh/", "--site", "wh")
	load := startPlacedTraffic(t, "wh/", clients...)
	load.advance()

	// The leader hears nothing from the others. Its clients go to them, and so does the lead.
	leader.lan.Cut()
	rig.Until(t, "another station leads", func() bool {
		seat := seats(w.Shell)
		return seat[w.others(leader)[0].Name] == "leader" || seat[w.others(leader)[1].Name] == "leader"
	})
	load.advance()
	leader.lan.Mend()
	load.advance()

	// With each station alone, none grants a lock, though each can reach the hubs.
	for _, s := range w.stations {
		s.lan.Cut()
	}
	rig.Until(t, "no station leads", func() bool { return strings.Count(w.Run("status"), "which has no leader") == 3 })
	brief, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	if _, err := clients[0].Lock(brief, "wh/free"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a station with no majority answers %v", err)
	}
	w.At(leader.Process).With("BATON_CREDS="+w.User("newcomer")).Run("lock", "elsewhere", "true")
	for _, s := range w.stations {
		s.lan.Mend()
	}
	load.advance()
	load.check()

	// The rest follows the runbook for two of three stations that are gone.
	survivor := w.awaitVoters(w.Shell, 3)
	here := w.At(survivor.Process)
	here.Run("group", "create", "wh/picks", "--history")
	here.Run("pub", "wh/picks", "copied")
	awaitCopy(w.Shell, "wh/")
	w.uplink.Cut()
	here.Run("pub", "wh/picks", "not copied")
	before := fenceOf(here, "wh/lift")
	for _, s := range w.others(survivor) {
		w.lose(s)
	}
	w.uplink.Mend()
	rig.Until(t, "the hubs hear that the site has no leader", func() bool { return strings.Contains(w.Run("status"), "which has no leader") })

	survivor.Kill()
	w.Run("place", "wh/", "--hubs", "--site-is-gone", "--yes", "--wait", "0")
	salvaged := w.Run("salvage", "--data", survivor.Dir)
	if !strings.Contains(salvaged, `"text":"not copied"`) {
		t.Errorf("the survivor's disk gives:\n%s", salvaged)
	}
	w.stations = nil
	for _, name := range []string{"wh", "wh-b", "wh-c"} {
		w.add(name, w.uplink)
	}
	here = w.At(w.awaitVoters(w.Shell, 3).Process)
	w.Run("place", "wh/", "--site", "wh")
	if after := fenceOf(here, "wh/lift"); after <= before {
		t.Errorf("the fence %d follows %d", after, before)
	}
	if history := here.Run("sub", "wh/picks", "--from", "1", "--no-follow"); !strings.HasPrefix(history, "copied") {
		t.Errorf("the group has %q", history)
	}
}
