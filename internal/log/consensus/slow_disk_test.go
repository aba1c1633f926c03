package consensus

import (
	"fmt"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// This runs in real time: Pebble may sync while it holds a mutex, and virtual time would then stand still.
func TestHubsWhoseSyncsOutlastAnElectionStillElect(t *testing.T) {
	for _, timeouts := range []int{3, 6} {
		t.Run(fmt.Sprint(timeouts, " timeouts"), func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, 3, nil)
			leader, followers := c.roles()
			sync := time.Duration(timeouts) * electionTicks * leader.cfg.Tick
			for _, h := range followers {
				h.onDisk.Store(new(func(op errorfs.Op) {
					if syncsLog(op) {
						time.Sleep(sync)
					}
				}))
				defer h.onDisk.Store(nil)
			}
			c.stop(leader)
			successor, _ := c.roles()
			c.propose(successor, "after")
			if _, applied := c.places(successor)["after"]; !applied {
				t.Error("the new leader has answered, but has not applied the command")
			}
		})
	}
}
