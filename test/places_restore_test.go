package test

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton"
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
	fence := fenceOf(second, "later/lift")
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

	// The hubs cannot know that this prefix is the second site's, so they decide nothing. The site goes on.
	hubs.Fails(1, "wait for word from site1, site2", "lock", "-n", "later/lift", "true")
	hubs.Fails(1, "wait for word from site1, site2", "place", "new/", "--site", "site1")
	waiter := hubs.Start("baton", "lock", "later/lift", "-c", "echo $BATON_FENCE")
	sender := c.Dial(baton.Config{}, c.Hubs[0])
	three, err := sender.Group("later/ops").PublishAsync(rig.Context(t), []byte("three"))
	auctionOK(t, err)
	rig.Until(t, "a sender is told why it waits", func() bool {
		return strings.Contains(sender.Explain(context.DeadlineExceeded).Error(), "wait for word from site1, site2")
	})
	fence = max(fence, fenceOf(second, "later/lift"))

	// The second site links while its log is still starting, and must not report that it has nothing.
	c.Stations[1].Kill()
	c.Links[0].Mend()
	c.Links[1].Mend()
	rig.Restart(c.Stations[1])
	rig.Until(t, "both sites have been heard", func() bool { return !strings.Contains(hubs.Run("status"), "not linked") })
	if seq, err := three.Wait(rig.Context(t)); seq != 4 || err != nil {
		t.Errorf("the message that waited became entry %d: %v", seq, err)
	}
	for prefix, want := range map[string]string{"stays/": "one\ntwo\n", "later/": "one\ntwo\nthree\n"} {
		rig.Until(t, "the copy of "+prefix+" is whole again", func() bool {
			return hubs.Try("", "sub", prefix+"ops", "--from", "1", "--no-follow").Stdout == want
		})
	}
	groupPrints(hubs, "lock --keep --owner cart later/bay", kept)
	code := waiter.Wait()
	if next, _ := strconv.ParseUint(strings.TrimSpace(waiter.Stdout.String()), 10, 64); code != 0 || next <= fence {
		t.Errorf("the request that waited had the fence %d after %d, and said %s", next, fence, waiter.Stderr)
	}
	if p := placementOf(hubs, "returns/"); p.Site != "" {
		t.Errorf("a prefix that had left its site is still %+v", p)
	}
	groupPrints(hubs, "pub returns/ops two", "3")
}

func TestRestoredHubsGoOnWithoutASiteOnlyWhenTold(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2, Links: true})
	hubs, witness, absent := c.At(c.Hubs[0]), c.At(c.Stations[0]), c.At(c.Stations[1])
	hubs.Run("group", "create", "wh/ops", "--history")
	hubs.Run("backup", "file")

	// The backup lacks the third site altogether. The first has heard of it.
	c.AddStation()
	hubs.Run("place", "new/", "--site", "site3")
	hubs.Run("place", "wh/", "--site", "site2")
	witness.Run("lock", "--keep", "--owner", "cart", "new/bay")
	c.Links[1].Cut()
	c.Links[2].Cut()
	absent.Run("pub", "wh/ops", "only at the site")
	restoreInPlace(c, "file")
	rig.Until(t, "the hubs have heard of the third site", func() bool {
		return strings.Contains(hubs.Try("", "lock", "--keep", "--owner", "van", "-n", "new/bay").Stderr, "wait for word from site2, site3,")
	})

	hubs.Fails(1, "not waiting for a site named", "places", "go-on-without", "site1")
	hubs.Run("places", "go-on-without", "site2", "site3")
	hubs.Run("lock", "--keep", "--owner", "van", "wh/bay")
	groupPrints(hubs, "pub wh/ops ordered", "2")

	// The site that returns gives way, keeps what it had, and is a station like any other.
	c.Links[1].Mend()
	rig.Until(t, "the site follows the hubs", func() bool {
		return absent.Try("", "sub", "wh/ops", "--from", "1", "--no-follow").Stdout == "ordered\n"
	})
	c.Stations[1].Kill()
	if salvaged := c.Run("salvage", "--data", c.Home+"/site2"); !strings.Contains(salvaged, "only at the site") {
		t.Errorf("salvage printed:\n%s", salvaged)
	}
}

func TestAMoveDoesNotCutShortTheDelayOfLocksAfterARestore(t *testing.T) {
	t.Parallel()
	const delay = 8 * time.Second
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	c.Run("backup", "file")
	old := c.Hubs[0]
	old.Kill()
	earliest := time.Now().Add(delay)
	c.Run("restore", "file", "--data", "new", "--lock-delay", delay.String())
	c.Hubs[0] = c.Serve("hub", "--data", "new", "--listen", old.Address)
	hubs := c.At(c.Hubs[0])

	rig.Until(t, "the names have moved", func() bool { return hubs.Try("", "place", "wh/", "--site", "site1").Code == 0 })
	c.At(c.Stations[0]).Run("lock", "wh/lift", "true")
	if early := time.Until(earliest); early > 0 {
		t.Errorf("the site granted a lock %v before the delay was over", early)
	}
}
