package mutate

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Plant is one way to break a rule.
type Plant struct {
	Name string
	// Checks are those that may catch it, with spaces between them.
	Checks string
	// From is a seed that catches it. If the rules change so that it no longer does, later ones are tried.
	// With Scripted, TestScenarios must catch it.
	From uint64
	// In File, Old occurs once and becomes New, in which BROKEN is true for this plant alone.
	File, Old, New string
}

// Scripted says that a scenario catches a plant.
const Scripted = 0

// patience is how many seeds are tried on one plant.
const patience = 5000

// Prove builds the simulator in the working directory once, with all the plants, and has its TestSeeds catch each.
// Files are below dir. The simulator must take the flags of package seeded.
func Prove(t *testing.T, dir string, plants []Plant) {
	sources := Sources{}
	for _, p := range plants {
		sources.Patch(t, p.Name, filepath.Join(dir, p.File), p.Old, p.New)
	}
	binary := sources.Build(t)
	if out, err := binary.Run(t, "", "-test.run=^(TestSeeds|TestScenarios)$", "-seeds=8"); err != nil {
		t.Fatalf("with nothing broken: %v\n%s", err, out)
	}
	for _, p := range plants {
		t.Run(p.Name, func(t *testing.T) {
			t.Parallel()
			test := "-test.run=^TestSeeds$"
			if p.From == Scripted {
				test = "-test.run=^TestScenarios$"
			}
			binary.Catch(t, p.Name, p.Checks, test, "-test.cpu=1", fmt.Sprint("-from=", p.From), fmt.Sprint("-seeds=", patience))
		})
	}
}

var verdict = regexp.MustCompile(`(?:seed \d+|the search|the scenario) fails (\w+): .*`)

// Catch runs the tests with one mutant, and fails unless one of some checks catches it.
func (b Binary) Catch(t *testing.T, mutant, checks string, args ...string) {
	t.Helper()
	out, err := b.Run(t, mutant, append(args, "-harm="+checks)...)
	found := verdict.FindSubmatch(out)
	if err == nil || found == nil || !slices.Contains(strings.Fields(checks), string(found[1])) {
		t.Fatalf("want a failure of one of the checks %q, and got %v\n%.500s", checks, err, out)
	}
	t.Logf("%.200s", found[0])
}
