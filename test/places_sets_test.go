package test

import (
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func TestAMoveDoesNotEvictASetThatHasOtherLocks(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2})
	admin := c.At(c.Hubs[0])
	holder := c.Dial(baton.Config{}, c.Stations[0])
	refuses := func() {
		hold, err := holder.LockAll(rig.Context(t), []string{"wh/lift", "yard/gate"})
		auctionOK(t, err)
		admin.Fails(1, "wh/lift,yard/gate", "place", "wh/", "--site", "site2", "--wait", "0", "--evict")
		auctionOK(t, hold.Release())
	}
	refuses()
	admin.Run("place", "wh/", "--site", "site1")
	admin.Run("place", "yard/", "--site", "site1")
	refuses()
}

func TestHoldsOutlastThePlacingOfOtherLocksOfTheirRequests(t *testing.T) {
	t.Parallel()
	s := newHTTPSite(t, rig.Layout{Hubs: 1, Stations: 1})
	c, admin := s.caller(baton.KeyConfig{}), s.At(s.hub)
	id := c.want(201, "POST /v1/holds", `{"any": ["yard/bay", "wh/bay"], "ttl": 600}`).get("id")
	keep := []string{"lock", "--keep", "--owner", "r7", "wh/lift,yard/lane"}
	fence := admin.Run(keep...)

	admin.Run("place", "wh/", "--site", "site1")
	c.want(200, "POST /v1/holds/"+id+"/renew", "")
	c.at(s.hub).want(200, "DELETE /v1/holds/"+id, "", `"released":true`)

	admin.Run("place", "wh/", "--hubs")
	if again := admin.Run(keep...); again != fence {
		t.Errorf("the kept set had the fence %s, and now has %s", fence, again)
	}
}
