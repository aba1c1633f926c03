//go:build unix

package test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/test/faults/skew"
	"github.com/baton/baton/test/rig"
)

func TestASiteWorksWhateverItsClockSays(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a baton whose clock can be set")
	}
	t.Parallel()
	const year = 365 * 24 * time.Hour
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	hubs := c.At(c.Hubs[0])
	link := rig.NewLink(t, 0, c.Hubs[0].Address)

	// The site's machines share one clock, and its clients another.
	skewed := c.Using(buildWithSkew(t))
	withClock := func() (rig.Shell, *skew.Knobs) {
		path := filepath.Join(t.TempDir(), "clock")
		knobs, err := skew.Map(path)
		auctionOK(t, err)
		return skewed.With(skew.ClockVariable + "=" + path), knobs
	}
	machines, machineClock := withClock()
	clients, clientClock := withClock()
	join := func(role, name, to string, flags ...string) *rig.Process {
		token := hubs.Run("token", "create", name, "--role", role)
		return machines.Serve(append([]string{role, "--data", name, "--join", to, "--token", token}, flags...)...)
	}
	station := join("station", "wh", link.Addresses[0], "--listen", rig.FreeAddress())
	worker := join("worker", "arm", station.Address, "--service", "true=true")
	plain := join("station", "shop", link.Addresses[0], "--listen", rig.FreeAddress())
	here := clients.At(station)

	hubs.Run("place", "wh/", "--site", "wh")
	here.Run("group", "create", "wh/ops", "--history", "--max-age", "1h")
	history := []string{"first"}
	here.Run("pub", "wh/ops", "first")
	here.Run("run", "--service", "true")
	awaitCopy(hubs, "wh/") // so that only the time keeps the entry from being trimmed
	link.Cut()

	var fence uint64
	works := func(when string) {
		t.Helper()
		last := fence
		if fence = fenceOf(here, "wh/lift"); fence <= last || fence > 1<<40 {
			t.Errorf("%s, the fence %d came after %d", when, fence, last)
		}
		here.Run("run", "--service", "true", "--lock", "wh/lift")
		here.Run("unlock", "--force", here.Run("lock", "--keep", "--owner", "cart", "wh/bay"), "--why", "a test", "wh/bay")
		here.Run("pub", "wh/ops", when, "--expires", "10m")
		history = append(history, when)
		groupPrints(here, "sub wh/ops --from 1 --no-follow", strings.Join(history, "\n"))
	}
	restartAt := func(machine, client time.Duration, servers ...*rig.Process) {
		for _, p := range servers {
			p.Kill()
		}
		machineClock.Offset.Store(int64(machine))
		clientClock.Offset.Store(int64(client))
		rig.Restart(servers...)
	}

	// A station with no names has a certificate that expires. It starts all the same.
	restartAt(year, year, station, worker, plain)
	works("a year later")
	restartAt(-time.Since(time.Unix(3600, 0)), 0, station, worker)
	works("in 1970")
	machineClock.Offset.Store(int64(10 * year))
	works("ten years ahead")
	restartAt(0, 0, station, worker)
	works("put right")

	link.Mend()
	awaitCopy(hubs, "wh/")
	for _, e := range printedEntries(t, hubs, "sub wh/ops --from 1 --no-follow --json") {
		if off := time.Since(e.Time).Abs(); off > time.Hour {
			t.Errorf("the entry %+v is %v from the true time", e, off)
		}
	}
}
