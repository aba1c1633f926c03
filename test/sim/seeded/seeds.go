// Package seeded has what the simulators share: the flags that choose seeds, the tests that run and replay them,
// and a world in virtual time. Only tests import it.
package seeded

import (
	"flag"
	"io"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var (
	seedCount = flag.Uint64("seeds", 0, "how many seeds to run, in place of the fixed set")
	firstSeed = flag.Uint64("from", 1, "the first of those seeds")
	duration  = flag.Duration("for", 0, "run as many seeds as this time allows")
	oneSeed   = flag.Uint64("seed", 0, "replay this seed, and print its trace")
	harms     = flag.String("harm", "", `count only the failures of these checks, such as "exclusion fences"`)
)

// Main is a simulator's TestMain.
func Main(m *testing.M) {
	debug.SetGCPercent(800) // runs make much garbage, and keep little
	m.Run()
}

// Selective reports whether only the failures of some checks count.
func Selective() bool { return *harms != "" }

// Counts reports whether the failure of a check does.
func Counts(check string) bool { return !Selective() || slices.Contains(strings.Fields(*harms), check) }

// Simulator is one that runs by seeds.
type Simulator struct {
	// Package is its directory, as `go test` takes it at the top of the repository.
	Package string
	// Run runs one seed, and writes its trace unless that is nil. It returns how often it took each path, and its first
	// failure, whose text starts with the name of a check and a colon. Several run at once.
	Run func(seed uint64, trace io.Writer) (paths map[string]int, failure error)
	// Seeds is the size of the fixed set.
	Seeds uint64
	// Paths must each be taken by that many seeds, or they would pass for want of trying.
	Paths []string
}

// Test runs the seeds that the flags choose, or else the fixed set.
func (s Simulator) Test(t *testing.T) {
	t.Helper()
	if *oneSeed != 0 {
		if _, failure := s.Run(*oneSeed, os.Stdout); failure != nil {
			t.Fatalf("seed %d fails %v", *oneSeed, failure)
		}
		return
	}
	began := time.Now()
	found := s.search(began)
	if found.failure != nil {
		t.Fatalf("seed %d fails %v\nreplay it with: go test %s -run '^%s$' -seed %[1]d", found.failed, found.failure, s.Package, t.Name())
	}
	for _, path := range slices.Sorted(maps.Keys(found.paths)) {
		t.Logf("%9d %s", found.paths[path], path)
	}
	t.Logf("%d seeds from %d passed in %.1f s, %d at a time", found.begun, *firstSeed, time.Since(began).Seconds(), runtime.GOMAXPROCS(0))
	for _, path := range s.Paths {
		if found.paths[path] == 0 && found.begun >= s.Seeds {
			t.Errorf("no seed took the path %q", path)
		}
	}
}

// findings are those of some seeds, with the lowest that failed.
type findings struct {
	mu      sync.Mutex
	begun   uint64
	paths   map[string]int
	failed  uint64
	failure error
}

// search runs seeds on every core, until one fails or there have been enough.
func (s Simulator) search(began time.Time) *findings {
	enough := func(begun uint64) bool {
		switch {
		case *duration != 0:
			return time.Since(began) >= *duration
		case *seedCount != 0:
			return begun >= *seedCount
		}
		return begun >= s.Seeds
	}
	f := &findings{paths: map[string]int{}}
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for seed, more := f.next(enough); more; seed, more = f.next(enough) {
				paths, failure := s.Run(seed, nil)
				f.add(seed, paths, failure)
			}
		})
	}
	workers.Wait()
	return f
}

func (f *findings) next(enough func(begun uint64) bool) (seed uint64, more bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure != nil || enough(f.begun) {
		return 0, false
	}
	seed = *firstSeed + f.begun
	f.begun++
	return seed, true
}

func (f *findings) add(seed uint64, paths map[string]int, failure error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for path, n := range paths {
		f.paths[path] += n
	}
	if failure == nil {
		return
	}
	check, _, _ := strings.Cut(failure.Error(), ":")
	if Counts(check) && (f.failure == nil || seed < f.failed) {
		f.failed = seed
		f.failure = failure
	}
}

// TestReplay shows, for each of the first few seeds, that it gives one trace, which is not that of the seed before,
// and that it goes the same way without a trace.
func (s Simulator) TestReplay(t *testing.T, seeds uint64) {
	t.Helper()
	before := ""
	for seed := uint64(1); seed <= seeds; seed++ {
		var first, second strings.Builder
		paths, _ := s.Run(seed, &first)
		_, _ = s.Run(seed, &second)
		untraced, _ := s.Run(seed, nil)
		switch {
		case first.String() != second.String():
			t.Errorf("seed %d gave two traces", seed)
		case !maps.Equal(paths, untraced):
			t.Errorf("seed %d takes other paths when it is traced", seed)
		case first.String() == before:
			t.Errorf("seed %d has no trace of its own", seed)
		}
		before = first.String()
	}
}
