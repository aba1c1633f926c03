package sim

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

var (
	seedCount = flag.Uint64("seeds", scaled(500), "how many seeds TestSeeds runs")
	firstSeed = flag.Uint64("from", 1, "the first of those seeds")
	oneSeed   = flag.Uint64("seed", 0, "have TestSeeds replay this seed, and print its trace")
	harms     = flag.String("harm", "", "count only the failures of these checks, such as \"exclusion fences\"")
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // runs make much garbage, and keep little
	m.Run()
}

// paths must each be taken by the fixed seeds, or they would pass for want of trying.
var paths = []string{
	"lent grant", "recorded grant", "shared grant", "counted grant", "set granted", "try granted", "kept grant", "grant with a long TTL",
	"counted holds overlap", "more holders than a lowered limit", "try refused", "conflict", "wait cancelled", "hold lost",
	"pass issued", "kept hold asked for again", "kept request withdrawn", "part of a set unlocked", "unlock by fence", "unlock in doubt",
	"lent hold recorded", "lease moved", "listed hold lost", "stale attach", "client gave up on a station",
	"expiry by a station", "expiry by the leader", "expiry refused",
	"batons reclaimed", "loan recalled", "loan refused", "baton probed", "hold forced", "force refused",
	"renewal answered without the log",
	"entry of several commands", "feed resumed", "new run after a gap", "new run after its end", "run ended by the leader",
}

func counts(failure error) bool {
	if failure == nil {
		return false
	}
	check, _, _ := strings.Cut(failure.Error(), ":")
	return *harms == "" || slices.Contains(strings.Fields(*harms), check)
}

// runSeeds runs seeds on every core, and stops at the lowest that fails.
func runSeeds(options Options, from, count uint64) (taken map[string]int, failed uint64, err error) {
	var (
		next    atomic.Uint64
		mu      sync.Mutex
		workers sync.WaitGroup
	)
	taken = map[string]int{}
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < count; i = next.Add(1) - 1 {
				result := Run(from+i, options)
				mu.Lock()
				for path, n := range result.Paths {
					taken[path] += n
				}
				if counts(result.Err) && (err == nil || from+i < failed) {
					failed, err = from+i, result.Err
					next.Store(count)
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	return taken, failed, err
}

func TestSeeds(t *testing.T) { testSeeds(t, Options{HarmOnly: *harms != ""}, *seedCount, paths...) }

// testSeeds runs a number of seeds, which between them must take these paths, or replays the one that -seed names.
func testSeeds(t *testing.T, options Options, count uint64, paths ...string) {
	if *oneSeed != 0 {
		options.Trace = os.Stdout
		if err := Run(*oneSeed, options).Err; err != nil {
			t.Fatal(err)
		}
		return
	}
	taken, seed, err := runSeeds(options, *firstSeed, count)
	if err != nil {
		t.Fatalf("seed %d fails %v\nreplay it with: go test ./test/sim -run %s -seed %[1]d", seed, err, t.Name())
	}
	for _, path := range slices.Sorted(maps.Keys(taken)) {
		t.Logf("%9d %s", taken[path], path)
	}
	for _, path := range paths {
		if taken[path] == 0 {
			t.Errorf("no seed took the path %q", path)
		}
	}
}

func TestSeedReplaysExactly(t *testing.T) {
	seeds := map[uint64]uint64{}
	for seed := range scaled(20) {
		var trace strings.Builder
		first, again := Run(seed, Options{}), Run(seed, Options{Trace: &trace})
		if first.Digest != again.Digest || !maps.Equal(first.Paths, again.Paths) {
			t.Errorf("seed %d gave the traces %x and %x", seed, first.Digest, again.Digest)
		}
		if !strings.Contains(trace.String(), "commits") {
			t.Errorf("the trace of seed %d shows no command", seed)
		}
		if other, seen := seeds[first.Digest]; seen {
			t.Errorf("seeds %d and %d have the same trace", other, seed)
		}
		seeds[first.Digest] = seed
	}
}

// scaled returns how much of some work to do, given that the race detector makes it ten times slower.
func scaled(n uint64) uint64 {
	if raced() {
		return n / 5
	}
	return n
}

func raced() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
