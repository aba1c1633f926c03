package site

import (
	"testing"
	"time"
)

func TestTheClockFollowsOnlyAStepThatCouldBeARest(t *testing.T) {
	const day = int64(24 * time.Hour)
	const before = 20_000 * day
	for name, c := range map[string]struct{ wall, want int64 }{
		"right":           {before + day, before + day},
		"after a weekend": {before + 4*day, before + 4*day},
		"slow":            {before, before + day},
		"in 1970":         {0, before + day},
		"ten years ahead": {before + 3650*day, before + day},
	} {
		if got := advance(before, time.Duration(day), c.wall); got != c.want {
			t.Errorf("%s: the time is %v from what it should be", name, time.Duration(got-c.want))
		}
	}
}
