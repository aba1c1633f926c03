package test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func TestAKeptHoldOutlastsADenyAndCanBeUnlocked(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	station := c.Stations[0]
	creds := c.User("ann", "lock:a/*", "lock:b/*")
	ann := c.With("BATON_CREDS=" + creds).At(station)
	admin := c.Dial(baton.Config{})
	whole := c.Run("key", "create", "--for", "ann")
	narrow := c.Run("key", "create", "--for", "ann", "--allow", "lock:a/*", "--allow", "lock:b/3")
	unlock := func(key, name string) int {
		body := strings.NewReader(`{"owner":"robot","names":["` + name + `"]}`)
		request, _ := http.NewRequestWithContext(rig.Context(t), http.MethodPost, "http://"+station.Address+"/v1/unlock", body)
		request.Header.Set("Authorization", "Bearer "+key)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	ann.Run("lock", "--keep", "--owner", "robot", "b/1,b/2,b/3")
	c.Run("lock", "--keep", "--owner", "robot", "b/admins")
	c.Run("identity", "deny", "ann", "lock:b/*")
	awaitDeny(t, c, station, creds, "b/1")
	awaitParties(t, admin, "b/1", 1, 0)

	if status := unlock(narrow, "b/2"); status != http.StatusForbidden {
		t.Errorf("a key that was never meant for a lock unlocks it with %d", status)
	}
	if first, second := unlock(whole, "b/2"), unlock(narrow, "b/3"); first != http.StatusOK || second != http.StatusOK {
		t.Fatalf("the keys unlock with %d and %d", first, second)
	}
	c.Run("identity", "deny", "ann", "lock:*")
	awaitDeny(t, c, station, creds, "a/1")
	ann.Run("unlock", "--owner", "robot", "b/1,b/admins")
	for _, name := range []string{"b/1", "b/2", "b/3"} {
		awaitParties(t, admin, name, 0, 0)
	}
	awaitParties(t, admin, "b/admins", 1, 0)

	c.With("BATON_CREDS="+c.User("guest", "auction:gala")).Fails(77, "lacks the right", "unlock", "--owner", "robot", "b/1")
}
