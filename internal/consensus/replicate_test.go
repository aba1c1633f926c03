package consensus

import (
	"testing"
)

func TestEachHubGetsItsOwnResults(t *testing.T) {
	c := newCluster(t, 3, nil)
	for i, h := range c.hubs {
		if got := c.propose(h, h.self.Name); got.hub != h.self.Name || got.place != uint64(i+2) {
			t.Errorf("%s got %+v; want its own result, with place %d", h.self.Name, got, i+2)
		}
	}
	if places := c.agreed(); len(places) != 4 || places["founded"] != 1 {
		t.Errorf("the ledger is %v; want the founding state and three commands", places)
	}
}
