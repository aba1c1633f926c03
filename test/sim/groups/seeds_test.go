package groups

import (
	"testing"

	"github.com/baton/baton/test/sim/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }

var simulator = seeded.Simulator{Package: "./test/sim/groups", Run: run, Seeds: 120, Paths: []string{
	"command lost", "command late", "command repeated", "station pushed back", "stored batch put off", "batch rerouted",
	"messages inherited", "state directory copied", "key used again", "expectation met",
	"message taken back", "spool refused a message that had left", "spooled batch follows another instance", "route fell behind",
	"queue rested", "spool lost", "settled batch came back", "message came back to an inbox", "message expired on its way",
	"group deleted", "entries trimmed", "prefix moved to the site east", "prefix moved to the hubs",
	"hubs restored", "stored message outlived a restore", "stream ended by a restore",
	"page from a station's memory", "page of the hubs' copy", "reader slept through entries", "reader got its departure",
	"gap for a trimmed entry", "gap for an expired entry", "read ended with its group", "retained message outlived its entry",
	"cursor resumed", "cursor reset",
}}

func TestSeeds(t *testing.T) { simulator.Test(t) }

func TestASeedReplaysExactly(t *testing.T) { simulator.TestReplay(t, uint64(len(plots))) }
