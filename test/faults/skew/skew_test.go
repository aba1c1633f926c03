//go:build unix

package skew

import (
	"path/filepath"
	"testing"
	"time"
)

func TestKnobsMoveEachClockAsTheySay(t *testing.T) {
	path := filepath.Join(t.TempDir(), "clock")
	runners, err := Map(path)
	if err != nil {
		t.Fatal(err)
	}
	processes, err := Map(path)
	if err != nil {
		t.Fatal(err)
	}
	c := newClock(processes)
	truth := c.last
	last := c.read(func() time.Time { return truth })
	for _, step := range []struct {
		name            string
		turn            func()
		monotonic, wall time.Duration
	}{
		{"true", func() {}, 100 * time.Second, 100 * time.Second},
		{"step back", func() { runners.Offset.Store(int64(-time.Hour)) }, 100 * time.Second, 100*time.Second - time.Hour},
		{"sleep", func() { runners.Slept.Add(int64(70 * time.Second)) }, 30 * time.Second, 100 * time.Second},
		{"a sleep longer than the pause", func() { runners.Slept.Add(int64(time.Hour)) }, 0, 100 * time.Second},
		{"drift", func() { runners.Drift.Store(-20_000) }, 98 * time.Second, 98 * time.Second},
	} {
		step.turn()
		truth = truth.Add(100 * time.Second)
		now := c.read(func() time.Time { return truth })
		if monotonic, wall := now.Sub(last), now.Round(0).Sub(last); monotonic != step.monotonic || wall != step.wall {
			t.Errorf("%s: the clocks moved by %v and %v, want %v and %v", step.name, monotonic, wall, step.monotonic, step.wall)
		}
		last = now
	}
}
