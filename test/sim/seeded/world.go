package seeded

import (
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"sort"
	"time"
)

// World is one run in virtual time. One thing happens at a time, and all chance comes from the seed.
type World struct {
	*rand.Rand
	// Now is the time since the start.
	Now time.Duration

	agenda []event // latest first
	// pause is how the process that is running lets time pass.
	pause func(time.Duration) bool
	stops []func()

	trace   io.Writer
	paths   map[string]int
	failure error
}

type event struct {
	at time.Duration
	do func()
}

// NewWorld returns a world in which nothing is due. Trace may be nil.
func NewWorld(seed uint64, trace io.Writer) *World {
	return &World{Rand: rand.New(rand.NewPCG(seed, 0)), trace: trace, paths: map[string]int{}}
}

// Play does all that is due up to a time, or until the first failure. It returns what [Simulator.Run] must.
func (w *World) Play(until time.Duration) (paths map[string]int, failure error) {
	for w.failure == nil && len(w.agenda) > 0 && w.agenda[len(w.agenda)-1].at <= until {
		next := w.agenda[len(w.agenda)-1]
		w.agenda = w.agenda[:len(w.agenda)-1]
		w.Now = next.at
		w.guard(next.do)
	}
	for _, stop := range w.stops {
		stop()
	}
	return w.paths, w.failure
}

// halted unwinds a process that has been stopped.
type halted struct{}

// guard makes a failure of a panic in the rules.
func (w *World) guard(do func()) {
	defer func() {
		if cause := recover(); cause != nil && cause != (halted{}) {
			w.Fail("panic", "%v\n%s", cause, debug.Stack())
		}
	}()
	do()
}

// After schedules something. Things that are due at the same time happen in the order of these calls.
func (w *World) After(d time.Duration, do func()) {
	at := w.Now + d
	i := sort.Search(len(w.agenda), func(i int) bool { return w.agenda[i].at <= at })
	w.agenda = slices.Insert(w.agenda, i, event{at, do})
}

// Always is for a process that never dies.
func Always() bool { return true }

// Spawn starts a process: a sequence of steps with pauses between them, during which other things happen.
// It dies in any pause after which alive is false.
func (w *World) Spawn(alive func() bool, body func()) {
	var pause func(time.Duration) bool
	next, stop := iter.Pull(func(yield func(time.Duration) bool) {
		pause = yield
		w.pause = yield
		w.guard(body)
	})
	w.stops = append(w.stops, stop)
	var resume func()
	resume = func() {
		w.pause = pause
		if !alive() {
			stop()
		} else if d, more := next(); more {
			w.After(d, resume)
		}
		w.pause = nil
	}
	w.After(0, resume)
}

// Sleep pauses the process that calls it.
func (w *World) Sleep(d time.Duration) {
	if !w.pause(d) {
		panic(halted{})
	}
}

// Idle sleeps for up to d.
func (w *World) Idle(d time.Duration) { w.Sleep(w.UpTo(d)) }

// UpTo returns a time that is more than 0, and no more than d.
func (w *World) UpTo(d time.Duration) time.Duration { return 1 + time.Duration(w.Int64N(int64(d))) }

// OneIn is true once in n times.
func (w *World) OneIn(n int) bool { return w.IntN(n) == 0 }

// Pick returns one of some choices.
func Pick[T any](w interface{ IntN(int) int }, choices ...T) T { return choices[w.IntN(len(choices))] }

// Tracing reports whether Say writes anything.
func (w *World) Tracing() bool { return w.trace != nil }

// Say adds a line to the trace.
func (w *World) Say(format string, args ...any) {
	if w.Tracing() {
		fmt.Fprintf(w.trace, "%8.3f %s\n", w.Now.Seconds(), fmt.Sprintf(format, args...))
	}
}

// Took counts a path, which the seeds must not miss.
func (w *World) Took(path string) {
	w.paths[path]++
	if w.Tracing() {
		w.Say("* %s", path)
	}
}

// Fail ends the run with the breach of a promise, if that check counts.
func (w *World) Fail(check, format string, args ...any) {
	if w.failure == nil && Counts(check) {
		w.failure = fmt.Errorf("%s: at %.3f s, %s", check, w.Now.Seconds(), fmt.Sprintf(format, args...))
	}
}

// Must is for an error that only a bug can cause. It fails the check "panic".
func Must(err error) {
	if err != nil {
		panic(err)
	}
}
