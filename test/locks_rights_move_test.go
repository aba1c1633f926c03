package test

import (
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func TestAClientThatMovesAfterADenyLosesOnlyWhatWasDenied(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2})
	north, south := c.Stations[0], c.Stations[1]
	creds := c.User("ann", "lock:a/*", "lock:b/*")
	ann := c.Dial(baton.Config{Creds: creds, TTL: time.Minute}, north)
	allowed := mustLock(t, ann, "a/1")
	denied := mustLock(t, ann, "b/1")

	north.Kill() // so that only the attach can bring the news
	c.Run("identity", "deny", "ann", "lock:b/*")
	awaitDeny(t, c, south, creds, "b/1")
	if err := ann.MoveTo(rig.Context(t), south.Address); err != nil {
		t.Fatal(err)
	}
	expectMissingRight(t, awaitLoss(t, denied), baton.ErrLost, "b/1")
	mustLock(t, ann, "a/2") // which shows that the client is attached again
	mustRelease(t, allowed)
}
