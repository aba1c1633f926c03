package test

import (
	"slices"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// awaitRest returns once the log has had no entry for several renewals of every station.
func awaitRest(t testing.TB, c *rig.Cluster) {
	t.Helper()
	var entries uint64
	since := time.Now()
	rig.Until(t, "the log stands still", func() bool {
		if now := c.Status().LogEntries; now != entries {
			entries, since = now, time.Now()
		}
		return time.Since(since) > 6*time.Second
	})
}

func TestAnIdleClusterWritesNothingAndStillKnowsWhoIsUp(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 3, Stations: 1})
	station := c.Stations[0]
	down := func() (names []string) {
		for _, n := range c.Status().Nodes {
			if !n.Up {
				names = append(names, n.Name)
			}
		}
		return names
	}
	awaitRest(t, c)
	if names := down(); names != nil {
		t.Errorf("%v seem to be down", names)
	}
	client := c.Dial(baton.Config{}, station)
	mustRelease(t, mustLock(t, client, "lift"))
	auctionOK(t, client.Close())
	awaitRest(t, c)

	// Its own hub reports the station. Only the leader can report a hub's.
	leader := c.Leader()
	follower := c.Hubs[len(c.Hubs)-1]
	if follower == leader {
		follower = c.Hubs[1]
	}
	station.Kill()
	rig.Until(t, "the station is down", func() bool { return slices.Equal(down(), []string{station.Name}) })
	follower.Kill()
	rig.Until(t, "the hub is down", func() bool { return slices.Contains(down(), follower.Name) })
	rig.Restart(station, follower)
	rig.Until(t, "all are up", func() bool { return down() == nil })
}

// BenchmarkIdleWrites reports what a hub of an idle cluster gives its disk. Run it with -benchtime 1x.
func BenchmarkIdleWrites(b *testing.B) {
	c := rig.NewCluster(b, rig.Layout{Hubs: 3, Stations: 1})
	hub, err := procfs.NewProc(c.Leader().Pid())
	if err != nil {
		b.Skipf("it needs Linux's /proc: %v", err)
	}
	written := func() float64 {
		io, err := hub.IO()
		if err != nil {
			b.Fatal(err)
		}
		return float64(io.WriteBytes)
	}
	awaitRest(b, c)
	before := written()
	for b.Loop() {
		time.Sleep(2 * time.Minute)
	}
	b.ReportMetric((written()-before)/1000/b.Elapsed().Minutes(), "KB/minute")
}
