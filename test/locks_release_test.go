package test

import (
	"os"
	"path/filepath"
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
	caller := s.caller(baton.KeyConfig{})
	id := caller.want(201, "POST /v1/holds", `{"names": ["http"], "ttl": "1h"}`).get("id")
	metrics := s.Run("key", "create", "--allow", "metrics:*")
	holders := scrape(t, s.station, metrics)["baton_lock_leases"]

	s.Links[0].Cut()
	caller.want(503, "DELETE /v1/holds/"+id, "", "have not confirmed the release")
	rig.Until(t, "every holder with a link has given up on its link, and attached again", func() bool {
		return scrape(t, s.station, metrics)["baton_lock_leases"] >= 2*holders-1
	})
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
