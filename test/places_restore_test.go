package test

import (
	"strings"
	"testing"

	"github.com/baton/baton/test/rig"
)

func TestPlacementsOutlastARestore(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2, Links: true})
	hubs, first, second := c.At(c.Hubs[0]), c.At(c.Stations[0]), c.At(c.Stations[1])
	for _, prefix := range []string{"stays/", "returns/", "later/"} {
		hubs.Run("group", "create", prefix+"ops", "--history")
		hubs.Run("pub", prefix+"ops", "one")
	}
	hubs.Run("place", "stays/", "--site", "site1")
	hubs.Run("place", "returns/", "--site", "site1")
	awaitCopy(hubs, "stays/")
	hubs.Run("backup", "file")

	// The backup lacks all of this.
	first.Run("pub", "stays/ops", "two")
	hubs.Run("place", "returns/", "--hubs")
	hubs.Run("place", "later/", "--site", "site2")
	second.Run("pub", "later/ops", "two")
	kept := second.Run("lock", "--keep", "--owner", "cart", "later/bay")
	awaitCopy(hubs, "stays/")
	hubs.Run("place", "other/", "--site", "site1") // by when that site has heard that the first has gone

	c.Links[0].Cut()
	c.Links[1].Cut()
	review := restoreInPlace(c, "file")
	if strings.Count(review, "has yet to link") != 2 || !strings.Contains(review, "stays/") {
		t.Errorf("the restore said:\n%s", review)
	}
	if status := hubs.Run("status"); strings.Count(status, "not linked since the restore") != 2 {
		t.Errorf("the status is:\n%s", status)
	}
	groupPrints(hubs, "sub stays/ops --from 1 --no-follow", "one") // as far as the backup's copy goes
	fence := fenceOf(hubs, "later/lift")                           // the hubs take it for their own

	// The second site links while its log is still starting, and must not report that it has nothing.
	c.Stations[1].Kill()
	c.Links[0].Mend()
	c.Links[1].Mend()
	rig.Restart(c.Stations[1])
	rig.Until(t, "both sites have been heard", func() bool { return !strings.Contains(hubs.Run("status"), "not linked") })
	for _, prefix := range []string{"stays/", "later/"} {
		rig.Until(t, "the copy of "+prefix+" is whole again", func() bool {
			return hubs.Try("", "sub", prefix+"ops", "--from", "1", "--no-follow").Stdout == "one\ntwo\n"
		})
	}
	groupPrints(hubs, "lock --keep --owner cart later/bay", kept)
	if next := fenceOf(hubs, "later/lift"); next <= fence {
		t.Errorf("the site gave the fence %d after the restored hubs' %d", next, fence)
	}
	if p := placementOf(hubs, "returns/"); p.Site != "" {
		t.Errorf("a prefix that had left its site is still %+v", p)
	}
	groupPrints(hubs, "pub returns/ops two", "3")
}
