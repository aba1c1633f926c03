package test

import (
	"path/filepath"
	"testing"

	"github.com/baton/baton/test/rig"
)

func TestANodeRefusesToStartWithAnotherClustersToken(t *testing.T) {
	t.Parallel()
	ours := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	theirs := rig.NewCluster(t, rig.Layout{Hubs: 1})
	for role, node := range map[string]*rig.Process{"hub": ours.Hubs[0], "station": ours.Stations[0]} {
		token := theirs.At(theirs.Hubs...).Run("token", "create", "new-"+role, "--role", role)
		node.Kill()
		ours.Fails(65, "the token is for another cluster", role, "--data", filepath.Join(ours.Home, node.Name),
			"--listen", rig.FreeAddress(), "--join", theirs.Hubs[0].Address, "--token", token)
	}
	// The refusal has changed nothing, and the station's own token is still ignored.
	rig.Restart(ours.Hubs[0], ours.Stations[0])
	ours.At(ours.Stations[0]).Run("lock", "a", "-c", "exit 0")
}
