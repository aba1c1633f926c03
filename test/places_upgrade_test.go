package test

import (
	"testing"

	"github.com/baton/baton/test/rig"
)

// checkPlacingBesideTheLastRelease has the old program use placed names, as a client and as a station.
func checkPlacingBesideTheLastRelease(t *testing.T, old string) {
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	admin := c.At(c.Hubs[0])
	token := admin.Run("token", "create", "aged", "--role", "station")
	aged := c.Using(old).Serve("station", "--data", "aged", "--listen", rig.FreeAddress(), "--join", c.Hubs[0].Address, "--token", token)
	admin.Fails(1, "the station aged is too old", "place", "wh/", "--site", "aged")
	admin.Run("place", "wh/", "--site", "site1")
	admin.Run("group", "create", "wh/ops", "--history")

	oldClient := c.Using(old).At(c.Stations[0])
	groupPrints(oldClient, "pub wh/ops one", "2")
	groupPrints(oldClient, "sub wh/ops --from 1 --no-follow", "one")
	awaitCopy(admin, "wh/")
	for _, shell := range []rig.Shell{oldClient, c.At(aged), c.Using(old).At(aged)} {
		shell.Run("lock", "office", "true")
		shell.Fails(1, "upgrade baton", "lock", "wh/lift", "true")
		shell.Fails(1, "upgrade baton", "unlock", "--owner", "cart", "wh/lift")
	}
	c.At(aged).Fails(1, "upgrade baton", "pub", "wh/ops", "two")
	groupPrints(c.At(aged), "sub wh/ops --from 1 --no-follow", "one")

	// An old station would drop a topic, so such a message is refused. One that is kept already waits for a newer station.
	admin.Run("group", "create", "office", "--history")
	admin.Run("group", "create", "other", "--history")
	c.At(aged).Fails(1, "upgrade baton", "pub", "office", "refused", "--topic", "r1/state")
	c.With("BATON_STATION="+rig.FreeAddress()).Fails(75, "is kept", "pub", "office", "parked", "--topic", "r1/state")
	groupPrints(c.At(aged), "pub other plain", "2")
	c.At(aged).Fails(75, "upgrade baton", "pub", "office", "behind")
	admin.Run("pub", "office")
	groupHolds(t, admin, "office", "parked\nbehind")
	groupPrints(admin, "sub office --from 1 --topic r1/state --no-follow", "parked")
}
