package test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/baton/baton/test/rig"
)

func TestASiteThatHasLostItsLogServesNothing(t *testing.T) {
	t.Parallel()
	needShell(t)
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2, Links: true})
	hubs := c.At(c.Hubs[0])
	emptied, older := c.Stations[0], c.Stations[1]
	dirOf := func(p *rig.Process) string { return filepath.Join(c.Home, p.Name) }
	for _, site := range c.Stations {
		hubs.Run("place", site.Name+"/", "--site", site.Name)
		hubs.Run("group", "create", site.Name+"/ops", "--history")
		hubs.Run("pub", site.Name+"/ops", "one")
		awaitCopy(hubs, site.Name+"/")
	}
	older.Kill()
	saved := filepath.Join(c.Home, "saved")
	auctionOK(t, os.CopyFS(saved, os.DirFS(dirOf(older))))
	rig.Restart(older)

	// Leased holds change nothing in the hubs' copy. The second placement shows that the hubs have heard from the new process.
	fences := map[*rig.Process]uint64{emptied: fenceOf(hubs, "site1/lift"), older: fenceOf(hubs, "site2/lift")}
	hubs.Run("place", "spare/", "--site", older.Name)
	hubs.Run("place", "spare/", "--hubs")
	for _, site := range c.Stations {
		site.Kill()
		auctionOK(t, os.RemoveAll(dirOf(site)))
	}
	c.Serve("station", "--data", dirOf(emptied), "--listen", emptied.Address, "--join", c.Hubs[0].Address,
		"--token", hubs.Run("token", "create", emptied.Name, "--role", "station"))
	auctionOK(t, os.Rename(saved, dirOf(older)))
	auctionOK(t, os.Chmod(filepath.Join(dirOf(older), "node.creds"), 0o600))
	rig.Restart(older)

	for _, site := range c.Stations {
		rig.Until(t, "the prefix is listed as lost", func() bool { return placementOf(hubs, site.Name+"/").State == "lost" })
		c.At(site).Fails(75, "has lost it", "lock", "-n", site.Name+"/lift", "true")
	}
	c.Links[1].Cut() // the old copy knows what it is from now on
	rig.Restart(older)
	c.At(older).Fails(75, "has lost it", "lock", "-n", "site2/lift", "true")

	for site, before := range fences {
		hubs.Run("place", site.Name+"/", "--hubs", "--site-is-gone", "--yes", "--wait", "0")
		if next := fenceOf(hubs, site.Name+"/lift"); next <= before {
			t.Errorf("the fence %d came after %d", next, before)
		}
		groupPrints(hubs, "sub "+site.Name+"/ops --from 1 --no-follow", "one")
	}
}
