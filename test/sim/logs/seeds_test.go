package logs

import (
	"flag"
	"slices"
	"testing"

	"github.com/baton/baton/test/sim/seeded"
)

var planted = flag.String("plant", "", "run TestSeeds with the planted fault of this name")

var checks = []string{"agreement", "lost", "reads", "order", "time", "progress", "exits"}

func checksBut(excepted func(check string) bool) []string {
	return slices.DeleteFunc(slices.Clone(checks), excepted)
}

func TestSeeds(t *testing.T) {
	known := slices.ContainsFunc(plants, func(p plant) bool { return p.Name == *planted })
	if *planted != "" && !known {
		t.Fatalf("plants_test.go has no plant named %q", *planted)
	}
	seeded.Simulator{
		Package: "./test/sim/logs",
		Run:     newPool(t, "MUTANT="+*planted).runSeed,
		Seeds:   200,
		Paths: []string{
			"elections", "writes acknowledged", "reads answered", "commands committed twice", "writes that took effect with no answer",
			"crashes that lost writes", "stops for a failed disk", "clean stops", "snapshots that replaced a state",
			"additions", "removals", "demotions seen", "stops after a removal", "machines lost", "new addresses", "runs that ended with one voter",
		},
	}.Test(t)
}

// The second process differs in all that could leak into a run: its threads, when it collects garbage,
// the seeds that it has run before, and whether it traces.
func TestASeedReplaysExactly(t *testing.T) {
	const seeds = 10
	first := newPool(t)
	var results []Result
	for seed := range uint64(seeds) {
		results = append(results, first.run(Request{Seed: seed + 1, Trace: true}))
	}
	second := newPool(t, "GOMAXPROCS=4", "GOGC=50")
	for i, want := range slices.Backward(results) {
		seed := uint64(i + 1)
		traced := i%2 == 0
		got := second.run(Request{Seed: seed, Trace: traced})
		switch {
		case got.Fingerprint != want.Fingerprint:
			t.Errorf("seed %d went two ways", seed)
		case traced && got.Trace != want.Trace:
			t.Errorf("seed %d gave two traces", seed)
		case i > 0 && got.Fingerprint == results[i-1].Fingerprint:
			t.Errorf("seed %d has no fingerprint of its own", seed)
		}
	}
}
