package test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func TestARemovedHubHandsOverItsAgents(t *testing.T) {
	t.Parallel()
	needShell(t)
	c := rig.NewCluster(t, rig.Layout{Hubs: 3})
	leaving := c.Hubs[1]
	c.AddWorker(leaving, append([]string{"--slots", "1"}, shService...)...)
	c.AddWorker(c.Hubs[2], shService...)
	l := lab{c.At(leaving)}
	const say = `echo "$BATON_SITE"`
	ended := l.detach(say)
	l.Run("agent", "wait", ended)
	away := l.detach(l.gate("open")+say, "--site", "hub3")
	running := l.detach(l.gate("open") + say)
	l.logs(away, 1)
	l.logs(running, 1)
	queued := l.detach(say)

	l.Run("identity", "revoke", leaving.Name)
	if code := leaving.Wait(); code != 77 {
		t.Errorf("the removed hub exited with %d", code)
	}
	l.save("open", "")
	for id, want := range map[string]string{ended: "hub2", away: "hub3", running: "hub3", queued: "hub3"} {
		if got := c.At(c.Hubs[0]).Run("agent", "wait", id); got != want {
			t.Errorf("%s ran at %q, not %s", id, got, want)
		}
	}
}

func TestARemovedStationHandsOverItsStoredMessages(t *testing.T) {
	t.Parallel()
	// The delay keeps the spool's delivery going for longer than a revocation takes.
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1, Delay: 100 * time.Millisecond})
	hub, site := c.Hubs[0], c.Stations[0]
	c.Run("group", "create", "ops")
	client := c.Dial(baton.Config{}, site)
	_, err := client.Group("ops").Publish(rig.Context(t), []byte("first"))
	auctionOK(t, err)
	hub.Kill()
	const count = 300
	for i := range count {
		_, err := client.Group("ops").Publish(rig.Context(t), fmt.Appendf(nil, "%d %s", i, strings.Repeat("x", 60_000)), baton.Stored())
		auctionOK(t, err)
	}
	rig.Restart(hub)
	admin := c.Dial(baton.Config{}, hub)
	rig.Until(t, "the station has begun to deliver", func() bool {
		return c.At(hub).Run("sub", "ops", "--from", "3", "--count", "1", "--no-follow") != ""
	})
	auctionOK(t, admin.Revoke(rig.Context(t), site.Name))
	if got := strings.Count(c.At(hub).Run("sub", "ops", "--from", "1", "--no-follow"), "\n"); got != count {
		t.Errorf("the group has %d of %d messages", got, count)
	}
}

func TestAnAgentOfADeadDiskIsStillLostOnceItsStationIsRemoved(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	hub, site := c.At(c.Hubs[0]), c.Stations[0]
	id := lab{c.At(site)}.detach("true")
	site.Kill()
	again := c.Serve("station", "--data", t.TempDir(), "--listen", site.Address, "--join", c.Hubs[0].Address,
		"--token", hub.Run("token", "create", site.Name, "--role", "station"))
	kept := lab{c.At(again)}.detach("true")
	hub.Fails(69, "site1 lost its data directory", "agent", "wait", id)

	hub.Run("identity", "revoke", site.Name)
	hub.Run("agent", "show", kept)
	hub.Fails(69, "site1 lost its data directory", "agent", "wait", id)
}

func TestAnAgentThatGoesWithAnHeirIsLost(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	stations, _ := c.AddSite("wh")
	hub := c.At(c.Hubs[0])
	id := lab{c.At(stations[0])}.detach("true")
	hub.Run("identity", "revoke", stations[0].Name)
	hub.Run("agent", "show", id)

	for _, station := range stations[1:] { // one of them is the heir
		station.Kill()
		hub.Run("identity", "revoke", station.Name, "--now")
	}
	hub.Fails(69, "was removed from the cluster, and with it the agent", "agent", "wait", id)
	hub.Fails(1, "with it the agent", "agent", "retry", id)
	hub.Run("agent", "cancel", id)
}

func TestASubmissionOutlastsTheRemovalOfItsStation(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]error{"accepted": nil, "never heard": baton.ErrLost} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
			hub, station := c.At(c.Hubs[0]), c.Stations[0]
			gate := rig.NewGate(t, station.Address)
			client := c.Dial(baton.Config{}, c.Hubs[0])
			auctionOK(t, client.MoveTo(rig.Context(t), gate.Address))
			submit := func(name string) error {
				_, err := client.Submit(rig.Context(t), baton.Agent{Name: name, Service: "none"})
				return err
			}
			auctionOK(t, submit("first")) // so that the next takes one request

			answer := make(chan error, 1)
			gate.Down.On.Store(true)
			gate.Up.On.Store(want != nil)
			go func() { answer <- submit("second") }()
			rig.Until(t, "the submission is on its way", func() bool {
				const moreThanAHeartbeat = 150
				return gate.Up.Bytes.Load() > moreThanAHeartbeat || strings.Contains(c.At(station).Run("agent", "list"), "second")
			})
			hub.Run("identity", "revoke", station.Name)
			station.Kill()
			gate.Reset()
			if err := <-answer; !errors.Is(err, want) {
				t.Errorf("the submission got %v, want %v", err, want)
			}
		})
	}
}

func TestAStolenStationIsAskedForNothing(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2})
	stolen, silent := c.Stations[0], c.Stations[1]
	id := lab{c.At(stolen)}.detach("true")
	c.Run("identity", "revoke", stolen.Name, "--now")
	c.Fails(69, "site1 was removed from the cluster, and with it the agent", "agent", "wait", id)

	silent.Kill()
	c.Run("identity", "revoke", silent.Name)
	if list := c.Run("identity", "list"); strings.Count(list, "revoked") != 2 {
		t.Errorf("the identities are\n%s", list)
	}
}
