package test

import (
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
	whole := newCaller(t, admin, station, baton.KeyConfig{For: "ann"})
	narrow := newCaller(t, admin, station, baton.KeyConfig{For: "ann", Allow: []string{"lock:a/*", "lock:b/3", "lock:b/4"}})
	leased := narrow.want(201, "POST /v1/holds", `{"names": ["b/4"], "ttl": 3600}`).get("id")
	ann.Run("lock", "--keep", "--owner", "robot", "b/1,b/2,b/3")
	c.Run("lock", "--keep", "--owner", "robot", "b/admins")
	c.Run("identity", "deny", "ann", "lock:b/*")
	awaitDeny(t, c, station, creds, "b/1")
	awaitParties(t, admin, "b/1", 1, 0)

	narrow.want(403, "POST /v1/unlock", `{"owner": "robot", "names": ["b/2"]}`)
	narrow.want(403, "POST /v1/unlock", `{"owner": "robot", "names": ["b/2"], "prepare": true}`)
	narrow.want(200, "POST /v1/unlock", `{"owner": "robot", "names": ["b/3"]}`)
	asOf := whole.want(200, "POST /v1/unlock", `{"owner": "robot", "names": ["b/2"], "prepare": true}`).get("as_of")
	whole.want(200, "POST /v1/unlock", `{"owner": "robot", "names": ["b/2"], "as_of": "`+asOf+`"}`)
	narrow.want(403, "POST /v1/holds/"+leased+"/renew", "")
	narrow.want(200, "DELETE /v1/holds/"+leased, "", `"released":true`)
	c.Run("identity", "deny", "ann", "lock:*")
	awaitDeny(t, c, station, creds, "a/1")
	ann.Run("unlock", "--owner", "robot", "b/1,b/admins")
	for _, name := range []string{"b/1", "b/2", "b/3", "b/4"} {
		awaitParties(t, admin, name, 0, 0)
	}
	awaitParties(t, admin, "b/admins", 1, 0)

	c.With("BATON_CREDS="+c.User("guest", "auction:gala")).Fails(77, "lacks the right", "unlock", "--owner", "robot", "b/1")
}
