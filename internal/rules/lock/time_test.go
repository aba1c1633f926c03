package lock

import (
	"testing"
	"time"
)

func TestClock(t *testing.T) {
	var (
		clock          Clock
		awake, elapsed time.Duration
		wall           = int64(1e18)
	)
	for _, step := range []struct {
		what               string
		awake, wall, worth time.Duration
	}{
		{"the first reading", time.Second, 0, time.Second},
		{"running", time.Second, time.Second, time.Second},
		{"jitter", time.Second, time.Second + jitter, time.Second},
		{"a sleep", time.Second, time.Hour, time.Hour},
		{"a clock set back", time.Second, -time.Hour, time.Second},
		{"a sleep after that", 0, time.Minute, time.Minute},
		{"no time", 0, 0, 0},
	} {
		awake, wall, elapsed = awake+step.awake, wall+int64(step.wall), elapsed+step.worth
		if got, want := clock.Read(awake, wall), (Time{awake, elapsed, wall}); got != want {
			t.Fatalf("after %s: got %+v, want %+v", step.what, got, want)
		}
	}
}

func TestClockNeverReadsZero(t *testing.T) {
	var clock Clock
	now := time.Now()
	first, second := clock.At(now), clock.At(now.Add(time.Second))
	if first.Awake <= 0 || first.Elapsed <= 0 || first.Wall != now.UnixNano() || second.Elapsed-first.Elapsed != time.Second {
		t.Errorf("got %+v, and a second later %+v", first, second)
	}
}
