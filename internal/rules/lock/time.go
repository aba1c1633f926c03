package lock

import "time"

// Time is one moment on one machine. Which reading is safe depends on the question.
type Time struct {
	// Awake may run behind, since it stops while the machine sleeps. It decides that another's lease is over.
	Awake time.Duration
	// Elapsed may run ahead, since it also counts each forward step of the wall clock, as after a sleep (rule 3).
	// It decides that one's own lease still holds.
	Elapsed time.Duration
	// Wall is the time of day in Unix nanoseconds. It stands in for the log's time until a station has heard that.
	Wall int64
}

// Clock makes a Time from a machine's two clocks. The zero value is ready. It is not safe for concurrent use.
type Clock struct {
	start time.Time
	last  Time
}

// jitter is how far apart two clocks that were read together may seem to have moved.
const jitter = 5 * time.Millisecond

// At returns the Time of a result of time.Now.
func (c *Clock) At(now time.Time) Time {
	if c.start.IsZero() {
		c.start = now.Add(-time.Nanosecond) // so that no reading is 0
	}
	return c.Read(now.Sub(c.start), now.UnixNano())
}

// Read returns the Time of a reading of the monotonic clock and the wall clock.
func (c *Clock) Read(monotonic time.Duration, wall int64) Time {
	passed := monotonic - c.last.Awake
	byWall := time.Duration(wall - c.last.Wall)
	// If the wall clock has moved further than the monotonic one, the machine may have slept for the difference.
	if c.last.Wall != 0 && byWall > passed+jitter {
		passed = byWall
	}
	c.last = Time{Awake: monotonic, Elapsed: c.last.Elapsed + passed, Wall: wall}
	return c.last
}
