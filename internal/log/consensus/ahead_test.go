package consensus

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/baton/baton/internal/base/fault"
)

// applyAhead has a sole member apply a command whose sync is held, and returns the gate and the channel of its result.
func (c *cluster) applyAhead(h *hub, command string) (*gate, <-chan error) {
	c.t.Helper()
	c.must(h.Read(c.ctx)) // the loop has now heard that all earlier entries are applied
	syncing, applying := c.holdSync(h), c.holdApply(h)
	applying.open()
	result := make(chan error, 1)
	c.must(h.Submit(c.ctx, Urgent, func(_ []any, err error) { result <- err }, []byte(command)))
	c.await("the entry is applied during its sync", func() bool { return syncing.reached.Load() && applying.reached.Load() })
	return syncing, result
}

func TestASoleMemberShowsNothingOfAnEntryUntilItIsSynced(t *testing.T) {
	c := newCluster(t, 1, nil)
	h := c.hubs[0]
	before := c.propose(h, "before").place
	syncing, result := c.applyAhead(h, "held")

	_, err := h.Propose(c.brief(), Urgent, []byte("behind"))
	wantError(t, err, fault.Unavailable, "")
	c.must(h.Read(c.ctx))
	if places := c.places(h); places["held"] != 0 || len(result) != 0 {
		t.Fatalf("before the sync, the state has %v, and there are %d results", places, len(result))
	}

	syncing.open()
	c.must(<-result)
	if place := c.places(h)["held"]; place != before+1 {
		t.Fatalf("after the sync, its place is %d", place)
	}
}

func TestASoleMemberKeepsAllThatItAcknowledged(t *testing.T) {
	c := newCluster(t, 1, nil)
	h := c.hubs[0]
	rng := rand.New(rand.NewPCG(3, 4))
	acked := map[string]uint64{}
	for round := range 8 {
		for i := range 1 + rng.IntN(300) {
			name := fmt.Sprint(round, "-", i)
			acked[name] = c.propose(h, name).place
		}
		syncing, _ := c.applyAhead(h, fmt.Sprint("cut", round))
		disk := h.disk(rng)
		syncing.open()
		c.stop(h)
		h.fs = disk
		c.start(h)
		c.checkKept(acked)
	}
}
