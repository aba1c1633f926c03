package test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func TestRightsChangeWhileAClientIsConnected(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	creds := c.User("robot", "lock:door")
	robot := c.Dial(baton.Config{Creds: creds}, c.Stations[0])
	await := func(want error) {
		t.Helper()
		rig.Until(t, "the station has heard", func() bool {
			hold, err := robot.Lock(rig.Context(t), "lift/3")
			return errors.Is(err, want) && (err != nil || hold.Release() == nil)
		})
	}
	await(baton.ErrDenied)
	c.Run("identity", "allow", "robot", "lock:lift/*")
	await(nil)
	c.Fails(1, "through its right lock:lift/*", "identity", "deny", "robot", "lock:lift/3")
	c.Run("identity", "deny", "robot", "lock:l*")
	await(baton.ErrDenied)
	if list := c.Run("identity", "list", "--json"); !strings.Contains(list, `{"name":"robot","revoked":false,"rights":["lock:door"],"role":"user"}`) {
		t.Errorf("the list is\n%s", list)
	}

	c.With("BATON_CREDS="+creds).Fails(77, "only an admin", "identity", "list")
	c.With("BATON_CREDS="+creds).Fails(77, "only an admin", "identity", "allow", "robot", "lock:*")
	c.Fails(65, "is not a right", "identity", "allow", "robot", "lift")
	c.Fails(1, "no identity named", "identity", "revoke", "nobody")
	c.Fails(1, "cannot revoke itself", "identity", "revoke", "admin")
	c.Fails(1, "no majority", "identity", "revoke", "hub1")
	c.Run("identity", "revoke", "robot")
	await(baton.ErrUnauthenticated)

	c.Run("identity", "revoke", "site1")
	c.Stations[0].Kill()
	c.Fails(77, "site1 has been revoked", "station", "--data", c.Stations[0].Dir, "--listen", rig.FreeAddress())
	if status := c.Run("status"); strings.Contains(status, "site1") {
		t.Errorf("the revoked station is listed:\n%s", status)
	}
}

func TestHubsAreReplaced(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 3})
	fence := c.Run("lock", "--keep", "--owner", "robot", "lift")
	first, dead, third := c.Hubs[0], c.Hubs[1], c.Hubs[2]
	dead.Kill()
	rig.Until(t, "the hub is seen to be down", func() bool {
		return slices.ContainsFunc(c.Status().Nodes, func(n baton.Node) bool { return n.Name == dead.Name && !n.Up })
	})
	c.Fails(1, "only 1 of 2 hubs would be up", "identity", "revoke", third.Name)
	c.Run("identity", "revoke", dead.Name)
	fourth := c.AddHub()

	rig.Until(t, "the new hub is seen to be up", func() bool {
		return !slices.ContainsFunc(c.Status().Nodes, func(n baton.Node) bool { return !n.Up })
	})
	if err := c.Dial(baton.Config{}, first).Revoke(rig.Context(t), first.Name); !errors.Is(err, baton.ErrConflict) {
		t.Errorf("asking a hub to remove itself gives %v", err)
	}
	c.At(first).Run("identity", "revoke", first.Name)
	if code := first.Wait(); code != 77 {
		t.Errorf("the removed hub exited with %d", code)
	}
	c.Fails(77, "removed from the cluster", "hub", "--data", dead.Dir, "--listen", rig.FreeAddress())
	if again := c.At(fourth).Run("lock", "--keep", "--owner", "robot", "lift"); again != fence {
		t.Errorf("the fence was %s, and is now %s", fence, again)
	}
}

func TestARevokedAdminsUnusedTokensAreVoid(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	admin := c.At(c.Hubs...)
	admin.Run("login", admin.Run("token", "create", "ann", "--role", "admin"), "--creds", "ann.creds")
	ann := admin.With("BATON_CREDS=ann.creds")
	admin.Run("login", ann.Run("token", "create", "robot", "--role", "user"), "--creds", "robot.creds")
	kept := ann.Run("token", "create", "spare", "--role", "admin")
	another := admin.Run("token", "create", "bob", "--role", "user")

	admin.Run("identity", "revoke", "ann")
	admin.Fails(77, "does not know that token", "login", kept, "--creds", "spare.creds")
	admin.Run("login", another, "--creds", "bob.creds")
	admin.Run("status", "--creds", "robot.creds")
}
