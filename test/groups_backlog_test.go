package test

import (
	"strings"
	"testing"

	"github.com/baton/baton/internal/rules/group/clientside"
	"github.com/baton/baton/test/rig"
)

func TestPubStoresMoreThanAnOutboxHoldsAndSendsNoneAgain(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2, Links: true})
	site, key := c.At(c.Stations[0]), c.Run("key", "create", "--allow", "metrics:*")
	site.Run("group", "create", "ops")
	received := func() float64 { return scrape(t, c.Stations[0], key)["baton_messages_received_total"] }
	rig.Until(t, "the station knows the key", func() bool {
		status, _ := fetchPlain(t, c.Stations[0], "/metrics", key)
		return status == 200
	})
	c.Links[0].Cut()
	rig.Restart(c.Stations[0]) // so that it has no link which only seems to be up

	const count = clientside.KeptMessages + 5000
	input := numberedLines("", count)
	if r := site.Try(input, "pub", "ops", "--stored"); r.Code != 0 || r.Stdout != strings.Repeat("stored\n", count) {
		t.Fatalf("pub exited with %d after %d lines: %s", r.Code, strings.Count(r.Stdout, "\n"), r.Stderr)
	}
	groupPrints(site, "pub ops --stored one", "stored")
	if got := received(); got != count+1 {
		t.Errorf("the station received %v messages, to store %d", got, count+1)
	}

	// The sender still has them all, for a station that is not cut off.
	c.At(c.Stations[1]).Run("pub", "ops", "last")
	groupHolds(t, c.Shell, "ops", input+"\none\nlast")
}
