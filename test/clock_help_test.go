//go:build unix

package test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/baton/baton/test/faults/overlay"
	"github.com/baton/baton/test/faults/skew"
	"github.com/baton/baton/test/rig"
)

// skewedTo returns a shell that runs a program from buildWithSkew. Its processes share a wall clock, which is set to a
// time now and runs on from there.
func skewedTo(sh rig.Shell, program string, now time.Time) rig.Shell {
	t := sh.T
	t.Helper()
	clock := filepath.Join(t.TempDir(), "clock")
	knobs, err := skew.Map(clock)
	if err != nil {
		t.Fatal(err)
	}
	knobs.Offset.Store(int64(time.Until(now)))
	return sh.Using(program).With(skew.ClockVariable + "=" + clock)
}

// buildWithSkew returns a build of baton that reads its clock through package skew.
func buildWithSkew(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	index, err := overlay.Write(dir)
	if err != nil {
		t.Fatal(err)
	}
	program := filepath.Join(dir, "baton")
	offline(t, "..", nil, "go", "build", "-overlay", index, "-o", program, "./cmd/baton")
	return program
}
