package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// Each holder has a TTL far beyond the test's patience, so only its release can free its lock.
func TestAReleaseAtAStationThatIsCutOffIsDelivered(t *testing.T) {
	t.Parallel()
	needShell(t)
	s := newHTTPSite(t, rig.Layout{Hubs: 1, Stations: 1, Links: true})
	client := s.Dial(baton.Config{TTL: time.Hour}, s.station)
	hold := mustLock(t, client, "go")
	command := s.At(s.station).Start("baton", "lock", "--ttl", "1h", "command", "-c", "touch begun; until [ -e done ]; do sleep 0.1; done")
	rig.Until(t, "the command runs", func() bool {
		_, err := os.Stat(filepath.Join(s.Home, "begun"))
		return err == nil
	})
	// The station keeps only a few idle clients for an identity, so it closes some of these as soon as they release.
	caller := s.caller(baton.KeyConfig{})
	var ids []string
	for i := range 10 {
		ids = append(ids, caller.want(201, "POST /v1/holds", fmt.Sprintf(`{"names": ["http/%d"], "ttl": %d}`, i, 3000+i)).get("id"))
	}
	metrics := s.Run("key", "create", "--allow", "metrics:*")
	holders := scrape(t, s.station, metrics)["baton_lock_leases"]

	s.Links[0].Cut()
	rig.Until(t, "every holder has given up on its link, and attached again", func() bool {
		return scrape(t, s.station, metrics)["baton_lock_leases"] >= 2*holders
	})
	for _, id := range ids {
		caller.want(200, "DELETE /v1/holds/"+id, "", `"released":true`)
	}
	mustRelease(t, hold)
	auctionOK(t, client.Close())
	auctionFile(t, s.Home, "done", "")
	if code := command.Wait(); code != 0 {
		t.Fatalf("the command exited with %d", code)
	}

	s.Links[0].Mend()
	rig.Until(t, "every lock is free", func() bool {
		locks, err := s.admin.Locks(rig.Context(t), "")
		return err == nil && len(locks) == 0
	})
}

func TestHTTPClaimsNoReleaseThatDidNotHappen(t *testing.T) {
	t.Parallel()
	s := newHTTPSite(t, rig.Layout{Hubs: 1, Stations: 1})
	c := s.caller(baton.KeyConfig{})
	id := c.want(201, "POST /v1/holds", `{"names": ["lift"], "ttl": "1h"}`).get("id")
	c.at(s.hub).want(409, "DELETE /v1/holds/"+id, "", "at the station site1, and this is hub1")
	cutShort, _, _ := strings.Cut(id, ".")
	c.want(404, "DELETE /v1/holds/"+cutShort, "", "nothing was released")
	rig.Restart(s.station)
	c.want(410, "DELETE /v1/holds/"+id, "", "has restarted")
	awaitParties(t, s.admin, "lift", 1, 0)
}
