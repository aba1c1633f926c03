package agents

import (
	"testing"

	"github.com/baton/baton/test/sim/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }

var simulator = seeded.Simulator{Package: "./test/sim/agents", Run: run, Seeds: 80, Paths: []string{
	"command lost", "command late", "command repeated", "mail repeated", "sighting", "luggage carried",
	"plan submitted again", "attempt recalled", "attempt stopped", "step ran again after a pause", "retry",
	"ended as done", "ended as failed", "ended as cancelled", "ended as lost", "batch ended", "step after another agent",
	"time fired", "time skipped", "several times missed", "time fired at an heir", "schedule listed as lost",
	"site handed over", "site revoked at once", "disk died", "hubs restored",
}}

func TestSeeds(t *testing.T) { simulator.Test(t) }

func TestASeedReplaysExactly(t *testing.T) { simulator.TestReplay(t, uint64(len(plots))) }
