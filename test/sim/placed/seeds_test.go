package placed

import (
	"testing"

	"github.com/baton/baton/test/sim/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }

var simulator = seeded.Simulator{Package: "./test/sim/placed", Run: run, Seeds: 49, Paths: []string{
	"command lost", "command late", "command repeated", "round of several parts", "shipment refused", "order refused",
	"move from the hubs to a site", "move from a site to the hubs", "move from a site to a site",
	"move undone in the phase AHEAD", "move undone in the phase DRAIN", "move undone in the phase EVICT", "move undone in the phase SEAL",
	"loan recalled", "holder evicted", "holder went silent", "grant at a site that is cut off", "change sent elsewhere",
	"the hold arrived", "the limit arrived", "the force arrived", "the cursor arrived", "the key arrived", "the retained arrived",
	"site declared gone", "site ousted", "hubs restored", "claim after a restore",
	"restored hubs went on without a site",
}}

func TestSeeds(t *testing.T) { simulator.Test(t) }

func TestASeedReplaysExactly(t *testing.T) { simulator.TestReplay(t, uint64(len(plots))) }
