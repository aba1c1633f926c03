package placed

import (
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"sort"
	"time"

	"github.com/baton/baton/test/sim/seeded"
)

const (
	// Faults and moves go on until calm, and traffic until still. By the end, everything must have settled.
	calm  = 70 * time.Second
	still = calm + 45*time.Second
	end   = still + 5*time.Second
)

// plot says which of the two events that lose data a run has.
type plot struct {
	gone, restore bool
	// staged puts a chain of moves, and no other fault, before the restore.
	staged bool
}

var plots = []plot{{}, {restore: true, staged: true}, {gone: true}, {restore: true}, {}, {restore: true, staged: true}, {gone: true, restore: true}}

// world is one run.
type world struct {
	*rand.Rand
	plot
	now    time.Duration
	agenda []event // latest first
	stops  []func()
	trace  io.Writer

	hubs  *log
	sites []*log
	logs  []*log
	// mishap is the chance that a command is lost, late or repeated.
	mishap float64
	// crowded has all the lockers use one area.
	crowded bool
	backup  *backup
	// rollbacks counts the takeovers and restores.
	rollbacks int

	ledger
	paths   map[string]int
	failure error
}

type event struct {
	at time.Duration
	do func()
}

// run runs one seed, and returns how often it took each path, and its first failure or nil.
func run(seed uint64, trace io.Writer) (map[string]int, error) {
	w := newWorld(seed, trace)
	w.startFaults()
	w.startTraffic()
	w.play()
	return w.paths, w.failure
}

func newWorld(seed uint64, trace io.Writer) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), plot: plots[seed%uint64(len(plots))], trace: trace, paths: map[string]int{}}
	w.ledger = newLedger()
	w.mishap = []float64{0, 0.03, 0.1}[w.IntN(3)]
	w.crowded = w.staged || !w.oneIn(3)
	w.found()
	return w
}

// play goes on until the end, or the first failure.
func (w *world) play() {
	w.after(end, w.checkEnd)
	for w.failure == nil && w.agenda[len(w.agenda)-1].at <= end {
		next := w.agenda[len(w.agenda)-1]
		w.agenda = w.agenda[:len(w.agenda)-1]
		w.now = next.at
		w.guard(next.do)
	}
	for _, stop := range w.stops {
		stop()
	}
}

// halted unwinds a process that has been stopped.
type halted struct{}

// guard makes a failure of a panic in the rules.
func (w *world) guard(do func()) {
	defer func() {
		if cause := recover(); cause != nil && cause != (halted{}) {
			w.fail("panic", "%v\n%s", cause, debug.Stack())
		}
	}()
	do()
}

// after schedules something. Things that are due at the same time happen in the order of these calls.
func (w *world) after(d time.Duration, do func()) {
	at := w.now + d
	i := sort.Search(len(w.agenda), func(i int) bool { return w.agenda[i].at <= at })
	w.agenda = slices.Insert(w.agenda, i, event{at, do})
}

// process is a sequence of steps with pauses between them, during which other things happen.
type process struct {
	*world
	yield func(time.Duration) bool
}

func always() bool { return true }

// spawn starts a process. It dies in any pause after which alive is false.
func (w *world) spawn(alive func() bool, body func(*process)) {
	next, stop := iter.Pull(func(yield func(time.Duration) bool) {
		w.guard(func() { body(&process{w, yield}) })
	})
	w.stops = append(w.stops, stop)
	var resume func()
	resume = func() {
		if !alive() {
			stop()
		} else if pause, more := next(); more {
			w.after(pause, resume)
		}
	}
	w.after(0, resume)
}

func (p *process) sleep(d time.Duration) {
	if !p.yield(d) {
		panic(halted{})
	}
}

// idle sleeps for up to d.
func (p *process) idle(d time.Duration) { p.sleep(p.upTo(d)) }

func (w *world) upTo(d time.Duration) time.Duration { return 1 + time.Duration(w.Int64N(int64(d))) }

func (w *world) oneIn(n int) bool { return w.IntN(n) == 0 }

func pick[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

func (w *world) stormy() bool { return w.now < calm }

func (w *world) say(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%8.3f %s\n", w.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

// took counts a path, which the seeds must not miss.
func (w *world) took(path string) {
	w.paths[path]++
	w.say("* %s", path)
}

func (w *world) fail(check, format string, args ...any) {
	if w.failure == nil && seeded.Counts(check) {
		w.failure = fmt.Errorf("%s: at %.3f s, %s", check, w.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
