package hubside

import (
	"slices"
	"testing"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

// Each log counts its own fences, so holds that come together under one prefix may have the same.
func TestAdoptedHoldsWithOneFenceStayApart(t *testing.T) {
	const fence = 8
	holds := []*proto.LockClaim{
		{Identity: "ann", Owner: "r1", Granted: 1, Names: []string{"wh/1/door", "wh/1/lift"}},
		{Identity: "bob", Owner: "r1", Granted: 1, Names: []string{"wh/2/lift"}},
		{Identity: "ann", Owner: "r2", Granted: 1, Names: []string{"wh/3/lift"}},
		{Identity: "ann", Owner: "r1", Granted: 2, Names: []string{"wh/4/lift"}},
	}
	state := new(kv.Memory)
	for _, hold := range holds {
		for _, name := range hold.Names {
			part := proto.Clone(hold)
			part.Fence = fence
			part.Names = []string{name}
			kv.Save(state, stowedHolds.Text(name).Number(fence), part)
		}
	}

	e := Begin(state, 1)
	e.Adopt("wh/")
	for _, hold := range holds {
		c := e.keptClaim(hold.Identity, hold.Owner, hold.Names[0])
		if !slices.Equal(c.GetNames(), hold.Names) {
			t.Errorf("%s of %s should hold %q, and holds %q", hold.Owner, hold.Identity, hold.Names, c.GetNames())
		}
	}
}
