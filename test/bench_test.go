package test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/baton/baton/test/rig"
)

func TestBenchMeasuresEachServiceAndTidies(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	sh := c.At(c.Hubs...)
	sh.Fails(69, "has no worker", "bench", "agents")
	c.AddWorker(c.Hubs[0])
	works := map[string]int{}
	for line := range strings.Lines(sh.Run("bench", "--json", "--for", "0.1", "--clients", "3")) {
		var result struct {
			Service   string
			PerSecond float64 `json:"per_second"`
		}
		if err := json.Unmarshal([]byte(line), &result); err != nil {
			t.Errorf("got %q: %v", line, err)
		}
		// This asks for no speed: however slow the machine is, a window lasts until some work has ended.
		if result.PerSecond <= 0 {
			t.Errorf("no work was counted: %s", line)
		}
		works[result.Service]++
	}
	if works["locks"] != 3 || works["groups"] != 3 || works["auctions"] != 1 || works["agents"] != 1 {
		t.Errorf("it measured %v", works)
	}
	if left := sh.Run("group", "list") + sh.Run("auction", "list"); strings.Contains(left, "bench/") {
		t.Errorf("it left %s", left)
	}

	r := sh.Try("", "bench", "--creds", c.User("ann", "lock:bench/*"), "--for", "0.01", "--clients", "2")
	if r.Code != 0 || strings.Count(r.Stdout, "turns/s") != 3 || strings.Count(r.Stderr, "skipped") != 5 {
		t.Errorf("a user with a right to locks alone got %+v", r)
	}
	sh.Fails(64, "choose from", "bench", "queues")
	sh.Fails(64, "--clients from 1", "bench", "--clients", "0")
}
