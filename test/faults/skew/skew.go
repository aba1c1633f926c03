//go:build unix

// Package skew gives a process a clock and an address of its own, as if it had a machine to itself.
// Only a build over package overlay's sources imports it, in place of the clock of package time.
package skew

import (
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// The variables that the runner sets.
const (
	ClockVariable = "FAULTS_CLOCK" // the file of the process's Knobs
	HostVariable  = "FAULTS_HOST"  // the loopback address that it dials from
	PlantVariable = "FAULTS_PLANT" // the planted fault that takes effect
)

// Plant names the planted fault that takes effect, if any.
var Plant = os.Getenv(PlantVariable)

// Dialer dials from the process's own address, by which the proxies know it.
func Dialer() *net.Dialer {
	return &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(os.Getenv(HostVariable))}}
}

// Knobs set a process's clock. They are in shared memory, so a process that was stopped sees them in its first instant.
type Knobs struct {
	// Drift is how much too fast both clocks run, in parts per million.
	Drift atomic.Int64
	// Offset is added to the wall clock.
	Offset atomic.Int64
	// Slept is the total time for which the monotonic clock has stood still.
	Slept atomic.Int64
}

// Map returns the knobs in a file, which it creates if need be. They stay mapped until the process ends.
func Map(path string) (*Knobs, error) {
	const size = int(unsafe.Sizeof(Knobs{}))
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	grown := file.Truncate(int64(size))
	memory, err := syscall.Mmap(int(file.Fd()), 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err := errors.Join(grown, err); err != nil {
		return nil, err
	}
	return (*Knobs)(unsafe.Pointer(&memory[0])), nil
}

// clock follows the true one, as its knobs say.
type clock struct {
	knobs *Knobs

	mu                  sync.Mutex
	last                time.Time     // true
	slept, gained, lost time.Duration // lost is the part of slept that this process has lived through
}

func newClock(knobs *Knobs) *clock {
	return &clock{knobs: knobs, last: time.Now(), slept: time.Duration(knobs.Slept.Load())}
}

var own = sync.OnceValue(func() *clock {
	path := os.Getenv(ClockVariable)
	if path == "" {
		return newClock(new(Knobs))
	}
	knobs, err := Map(path)
	if err != nil {
		panic(err)
	}
	return newClock(knobs)
})

func (c *clock) read(truth func() time.Time) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	slept := time.Duration(c.knobs.Slept.Load())
	now := truth()
	passed := now.Sub(c.last)
	asleep := min(passed, slept-c.slept)
	c.gained += (passed - asleep) * time.Duration(c.knobs.Drift.Load()) / 1e6
	c.last, c.slept, c.lost = now, slept, c.lost+asleep

	offset := time.Duration(c.knobs.Offset.Load())
	t := now.Add(c.gained + offset)
	monotonic(&t, -offset-c.lost)
	return t
}

// monotonic moves a time's monotonic reading alone, which package time has no call for. A test checks the layout.
func monotonic(t *time.Time, by time.Duration) {
	(*struct {
		wall uint64
		ext  time.Duration
	})(unsafe.Pointer(t)).ext += by
}

// Now stands in for time.Now.
func Now() time.Time { return own().read(time.Now) }

// Since stands in for time.Since.
func Since(t time.Time) time.Duration { return Now().Sub(t) }

// Until stands in for time.Until.
func Until(t time.Time) time.Duration { return t.Sub(Now()) }

// True converts a deadline for the runtime, whose timers keep true time.
func True(deadline time.Time) time.Time {
	if deadline.IsZero() {
		return deadline
	}
	return time.Now().Add(Until(deadline))
}
