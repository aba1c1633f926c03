package placed

import (
	"flag"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const usualSeeds = 49

var (
	seedCount = flag.Uint64("seeds", usualSeeds, "how many seeds TestSeeds runs")
	firstSeed = flag.Uint64("from", 1, "the first of those seeds")
	oneSeed   = flag.Uint64("seed", 0, "have TestSeeds replay this seed, and print its trace")
	harms     = flag.String("harm", "", "count only the failures of these checks, such as \"exclusion fences\"")
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // runs make much garbage, and keep little
	m.Run()
}

func counts(check string) bool { return *harms == "" || slices.Contains(strings.Fields(*harms), check) }

// paths must each be taken by the fixed seeds, or they would pass for want of trying.
var paths = []string{
	"command lost", "command late", "command repeated", "round of several parts", "shipment refused", "order refused",
	"move from the hubs to a site", "move from a site to the hubs", "move from a site to a site",
	"move undone in the phase AHEAD", "move undone in the phase DRAIN", "move undone in the phase EVICT", "move undone in the phase SEAL",
	"loan recalled", "holder evicted", "holder went silent", "grant at a site that is cut off", "change sent elsewhere",
	"the hold arrived", "the limit arrived", "the force arrived", "the cursor arrived", "the key arrived", "the retained arrived",
	"site declared gone", "site ousted", "hubs restored", "claim after a restore",
	"restored hubs went on without a site",
}

// runSeeds runs seeds on every core, and stops at the lowest that fails.
func runSeeds(from, count uint64) (taken map[string]int, failed uint64, first *failure) {
	var (
		next    atomic.Uint64
		mu      sync.Mutex
		workers sync.WaitGroup
	)
	taken = map[string]int{}
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < count; i = next.Add(1) - 1 {
				paths, failure := run(from+i, nil)
				mu.Lock()
				for path, n := range paths {
					taken[path] += n
				}
				if failure != nil && (first == nil || from+i < failed) {
					failed, first = from+i, failure
					next.Store(count)
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	return taken, failed, first
}

func TestSeeds(t *testing.T) {
	if *oneSeed != 0 {
		if _, failure := run(*oneSeed, os.Stdout); failure != nil {
			t.Fatalf("seed %d fails %v", *oneSeed, failure)
		}
		return
	}
	taken, seed, failure := runSeeds(*firstSeed, *seedCount)
	if failure != nil {
		t.Fatalf("seed %d fails %v\nfor its trace: go test ./test/sim/placed -run TestSeeds -seed %[1]d -v", seed, failure)
	}
	for _, path := range slices.Sorted(maps.Keys(taken)) {
		t.Logf("%8d %s", taken[path], path)
	}
	for _, path := range paths {
		if taken[path] == 0 && *seedCount >= usualSeeds {
			t.Errorf("no seed took the path %q", path)
		}
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	var first, second strings.Builder
	seed := uint64(len(plots) - 1) // it has everything
	_, _ = run(seed, &first)
	_, _ = run(seed, &second)
	if first.Len() == 0 || first.String() != second.String() {
		t.Error("one seed gave two traces")
	}
}
