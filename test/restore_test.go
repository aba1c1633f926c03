package test

import (
	"errors"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// restoreInPlace replaces a cluster's only hub with one from a backup, at the same address.
func restoreInPlace(c *rig.Cluster, backup string) (review string) {
	old := c.Hubs[0]
	old.Kill()
	review = c.Run("restore", backup, "--data", "new", "--lock-delay", "0")
	c.Hubs[0] = c.Serve("hub", "--data", "new", "--listen", old.Address)
	return review
}

func enrolAdmin(c *rig.Cluster, name string) rig.Shell {
	path := filepath.Join(c.Home, name+".creds")
	c.Run("login", c.Run("token", "create", name, "--role", "admin"), "--creds", path)
	return c.With("BATON_CREDS=" + path)
}

func TestWhatAStationSawRevokedStaysRevokedAfterARestore(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	site := c.Stations[0]
	as := func(creds string) rig.Shell { return c.With("BATON_CREDS=" + creds) }
	fired, trusted := enrolAdmin(c, "fired"), enrolAdmin(c, "trusted")
	revoked, replaced := as(c.User("revoked")), as(c.User("replaced"))
	narrowed := as(c.User("narrowed", "lock:*", "group:*"))
	admin := c.Dial(baton.Config{})
	key := narrowed.Run("key", "create")
	c.Run("backup", "file")

	c.User("replaced")
	keys, err := admin.Keys(rig.Context(t), "narrowed")
	auctionOK(t, errors.Join(err, admin.Close()))
	narrowed.Run("key", "revoke", keys[0].ID)
	c.Run("identity", "deny", "narrowed", "lock:*")
	c.Run("identity", "allow", "narrowed", "lock:door")
	c.Run("identity", "revoke", "revoked")
	c.Run("identity", "revoke", "fired")
	rig.Until(t, "the station has heard", func() bool { return fired.At(site).Try("", "status").Code == 77 })
	site.Kill()

	if review := restoreInPlace(c, "file"); strings.Count(review, "suspended") != 2 {
		t.Errorf("the review is\n%s", review)
	}
	hub := c.Hubs[0]
	for _, other := range []rig.Shell{fired, trusted} {
		other.At(hub).Fails(77, "has been suspended", "identity", "list")
	}
	c.Run("identity", "confirm", "trusted")
	trusted.At(hub).Run("identity", "list")

	rig.Restart(site)
	revoked.At(site).Fails(77, "has been revoked", "status") // from its first moment
	rig.Until(t, "the hub has heard", func() bool { return !strings.Contains(c.Run("identity", "list"), "suspended") })
	c.Fails(1, "has been revoked", "identity", "confirm", "fired")
	for _, at := range []*rig.Process{site, hub} {
		for _, gone := range []rig.Shell{fired, revoked, replaced} {
			rig.Until(t, "the key is refused", func() bool { return gone.At(at).Try("", "status").Code == 77 })
		}
		narrowed.At(at).Fails(77, "lacks the right", "lock", "--keep", "--owner", "me", "lift")
		narrowed.At(at).Run("lock", "--keep", "--owner", "me", "door")
		request, err := http.NewRequestWithContext(rig.Context(t), http.MethodGet, "http://"+at.Address+"/v1/locks", nil)
		auctionOK(t, err)
		request.Header.Set("Authorization", "Bearer "+key)
		response, err := http.DefaultClient.Do(request)
		auctionOK(t, err)
		if auctionOK(t, response.Body.Close()); response.StatusCode != http.StatusUnauthorized {
			t.Errorf("the revoked bearer key gets %s", response.Status)
		}
	}
}

func TestAnAgentThatMovedAfterTheBackupEnds(t *testing.T) {
	t.Parallel()
	needShell(t)
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2})
	c.AddWorker(c.Stations[1], append([]string{"--slots", "2"}, shService...)...)
	l := lab{c.At(c.Stations[0])}
	before := l.detach(l.gate("open")+"echo fine", "--site", "site2")
	l.logs(before, 1)
	c.Run("backup", "file")
	after := l.detach(l.gate("open")+"echo fine", "--site", "site2")
	l.logs(after, 1)

	restoreInPlace(c, "file")
	l.shows(after, `"state":"lost"`)
	l.shows(after, "changed sites after the backup")
	l.save("open", "")
	if got := l.Run("agent", "wait", before); got != "fine" {
		t.Errorf("the agent that had not moved gave %q", got)
	}
}
