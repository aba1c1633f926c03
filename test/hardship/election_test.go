package hardship

import (
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/test/rig"
)

// longestStall is a little over the longest election timeout.
const longestStall = 1200 * time.Millisecond

// stalledElection is an election in which the hubs' disks take their time to sync the log.
type stalledElection struct {
	*hubTrial
	stalls atomic.Pointer[map[*server]time.Duration] // nil unless it is under way
}

// begin slows the disks and stops the leader. It returns at a random moment of what follows.
func (e *stalledElection) begin(client *baton.Client) {
	leader := e.leader(client)
	stalls := map[*server]time.Duration{}
	for _, s := range e.servers {
		if s != leader {
			stalls[s] = time.Duration(e.rng.Int64N(int64(longestStall)))
		}
	}
	e.stalls.Store(&stalls)
	leader.cancel()
	bell.Sleep(e.t.Context(), time.Duration(e.rng.Int64N(int64(2*longestStall))))
}

// end lets later syncs go at full speed.
func (e *stalledElection) end() { e.stalls.Store(nil) }

// delay is called before each operation on any disk.
func (e *stalledElection) delay(op errorfs.Op) {
	stalls := e.stalls.Load()
	if stalls == nil || op.Kind != errorfs.OpFileSyncData || !strings.HasSuffix(op.Path, ".log") {
		return
	}
	for s, stall := range *stalls {
		if strings.HasPrefix(op.Path, s.data) {
			bell.Sleep(e.t.Context(), stall)
		}
	}
}

func (e *stalledElection) leader(client *baton.Client) (leader *server) {
	rig.Until(e.t, "a hub leads", func() bool {
		status, _ := client.Status(rig.Context(e.t)) // without an answer, it names no leader
		for _, s := range e.servers {
			if slices.ContainsFunc(status.Nodes, func(n baton.Node) bool { return n.Leader && n.Name == s.name }) {
				leader = s
			}
		}
		return leader != nil
	})
	return leader
}
