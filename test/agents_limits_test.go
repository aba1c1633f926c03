package test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func TestStepsRepeatAreStoppedAndAreLost(t *testing.T) {
	t.Parallel()
	needShell(t)
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2})
	for _, station := range c.Stations {
		c.AddWorker(station, shService...)
	}
	l := lab{c.At(c.Stations[0])}
	rig.Until(t, "both sites publish", func() bool { return strings.Count(l.Run("services"), "wasm,sh") == 2 })

	const tour = `route=$(cat); printf %s "$route$BATON_SITE,"
		case $route in '') echo site2 > $BATON_OUT/.again;; site1,) : > $BATON_OUT/.again;; esac`
	if got := l.Run("run", "--service", "sh", tour); got != "site1,site2,site2," {
		t.Errorf("the step ran at %s", got)
	}

	if runtime.GOOS == "linux" {
		r := l.Try("", "run", "--service", "sh", "--memory", "8MiB", `x=$(head -c 30000000 /dev/zero | tr '\0' x); sleep 600; echo ${#x}`)
		if r.Code == 0 || !strings.Contains(r.Stderr, "limit of 8 MiB") {
			t.Errorf("a service that outgrew its memory gave %+v", r)
		}
	}

	id := l.detach(l.gate("never"), "--site", "site2")
	l.logs(id, 1)
	c.Run("identity", "revoke", "site2")
	l.shows(id, `"state":"lost"`)
}

func TestAModuleRunsUnderALock(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	buildGuest(t, filepath.Join(c.Home, "guest.wasm"))
	c.AddWorker(c.Hubs[0])
	l, client := lab{c.Shell}, c.Dial(baton.Config{})

	hold := mustLock(t, client, "lift")
	id := l.Run("run", "--detach", "--lock", "lift", "guest.wasm", "world")
	l.shows(id, "waiting for the lock")
	mustRelease(t, hold)
	world := l.Run("agent", "wait", id)
	if fence, _ := strconv.ParseUint(strings.TrimPrefix(regexp.MustCompile(`BATON_FENCE=\d+`).FindString(world), "BATON_FENCE="), 10, 64); fence <= hold.Fence() {
		t.Errorf("after the fence %d, the module saw %q", hold.Fence(), world)
	}

	id = l.Run("run", "--detach", "--once", "--lock", "door", "guest.wasm", "sleep")
	l.shows(id, `"state":"running"`)
	c.Run("unlock", "--force", fmt.Sprint(awaitParties(t, client, "door", 1, 0).Holders[0].Fence), "--why", "a drill", "door")
	l.shows(id, `"state":"lost"`)
}
