package test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/test/rig"
)

func TestLoginRefusesAConsoleLink(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	before, err := os.ReadFile(c.Admin)
	auctionOK(t, err)
	link := c.Run("console")
	_, end, _ := strings.Cut(link, "#")
	for _, text := range []string{link, end} {
		c.At(c.Hubs...).Fails(65, "open it in a browser", "login", text)
	}
	if after, err := os.ReadFile(c.Admin); err != nil || !slices.Equal(after, before) {
		t.Fatalf("the credentials have changed (%v)", err)
	}
	if list := c.Run("identity", "list"); strings.Contains(list, "console") {
		t.Errorf("the link has been spent:\n%s", list)
	}
}

func TestLoginAtOneStationKeepsTheOthers(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2})
	path := filepath.Join(c.Home, "robot.creds")
	c.At(c.Stations[1]).Run("login", c.Run("token", "create", "robot", "--role", "user"), "--creds", path)
	creds, err := credentials.Load(path)
	auctionOK(t, err)
	if want := rig.Addresses(c.Stations[1], c.Stations[0], c.Hubs[0]); !slices.Equal(creds.Addresses, want) {
		t.Errorf("the addresses are %v, not %v", creds.Addresses, want)
	}
}

func TestAReplacedDeviceKeepsItsRights(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	wantRights := func(rights string) {
		t.Helper()
		if list := c.Run("identity", "list", "--json"); !strings.Contains(list, `"name":"robot","revoked":false,"rights":`+rights) {
			t.Errorf("robot should have %s:\n%s", rights, list)
		}
	}
	c.User("robot", "lock:lift/*")
	c.User("robot")
	wantRights(`["lock:lift/*"]`)

	c.Run("identity", "revoke", "robot")
	c.User("robot")
	wantRights(`["lock:lift/*"]`)

	c.User("robot", "group:ops")
	wantRights(`["group:ops"]`)

	c.Run("identity", "deny", "robot", "group:*")
	c.User("robot")
	wantRights(`[]`)
}
