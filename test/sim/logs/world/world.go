package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/test/sim/logs"
	"github.com/baton/baton/test/sim/logs/sched"
)

const (
	// storm is how long the faults go on.
	storm = 12 * time.Second
	// patience is how long each stage of the calm may take. A submission can wait 32 s to be sent again.
	patience = time.Minute
)

// world is one run.
type world struct {
	*rand.Rand
	request logs.Request
	result  logs.Result
	trace   strings.Builder

	climate climate
	calmAt  time.Duration // when the faults end; 0 until they begin
	nodes   []*node       // all that there have been; nodes[i] has the id i+1
	network network
	history history
	moved   bool // a node has changed its address
}

func run(request logs.Request) logs.Result {
	w := &world{Rand: rand.New(rand.NewPCG(request.Seed, 0)), request: request}
	w.result.Paths = map[string]int{}
	w.history = history{commands: map[uint64]head{}, states: map[uint64]string{}}
	w.climate = w.newClimate()
	sched.Reset(sched.Config{
		Seed:         request.Seed,
		PreemptOneIn: w.climate.preemptOneIn,
		Panicked:     func(cause any, stack []byte) { w.fail("exits", "panic: %v\n%s", cause, stack) },
	})
	w.say("%v", w.climate)
	w.play()
	for _, n := range w.nodes {
		if n.process != nil {
			n.process.Kill()
		}
	}
	steps, fingerprint := sched.Steps()
	w.say("the end, after %d steps, with the fingerprint %x", steps, fingerprint)
	w.result.Paths["virtual seconds"] = int(sched.Elapsed().Round(time.Second).Seconds())
	w.result.Paths["steps of goroutines"] = int(steps)
	w.result.Fingerprint = fingerprint
	w.result.Trace = w.trace.String()
	return w.result
}

func (w *world) play() {
	w.found()
	for range w.climate.members - 1 {
		w.join()
	}
	if !w.await("the members to vote", w.settled) {
		return
	}

	w.calmAt = sched.Elapsed() + storm
	if w.climate.restless {
		w.unsettle()
	}
	w.keepStriking()
	sched.Run(storm)
	w.say("the faults end")

	recovered := w.await("the members to settle", w.settled) &&
		w.await("each member to write and read", w.lastCalls) &&
		w.await("the members to catch up", w.caughtUp)
	if recovered {
		w.checkEnd()
	}
}

// await lets time pass until a condition holds. It reports whether the run goes on.
func (w *world) await(what string, condition func() bool) bool {
	deadline := sched.Elapsed() + patience
	for w.result.Failure == "" && !condition() {
		if sched.Elapsed() > deadline {
			w.fail("progress", "with no faults, it waited in vain for %s:%s", what, w.describeNodes())
			return false
		}
		sched.Run(50 * time.Millisecond)
	}
	return w.result.Failure == ""
}

func (w *world) stormy() bool { return sched.Elapsed() < w.calmAt }

// calm reports whether the faults are over, and not just yet to begin.
func (w *world) calm() bool { return w.calmAt != 0 && !w.stormy() }

// withinStorm shortens a time, so that it ends with the storm at the latest.
func (w *world) withinStorm(d time.Duration) time.Duration {
	return min(d, max(w.calmAt-sched.Elapsed(), 0))
}

// spell returns how long a fault lasts.
func (w *world) spell(least, most time.Duration) time.Duration {
	return w.withinStorm(w.spread(least, most))
}

// spread returns a time between two others, in which each order of magnitude is about as likely.
func (w *world) spread(least, most time.Duration) time.Duration {
	doublings := 1
	for least<<doublings < most {
		doublings++
	}
	low := least << w.IntN(doublings)
	return low + w.upTo(min(2*low, most)-low)
}

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.Int64N(int64(d) + 1)) }

func (w *world) oneIn(n int) bool { return w.IntN(n) == 0 }

func pick[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

// say adds a line to the trace.
func (w *world) say(format string, args ...any) {
	if w.request.Trace {
		fmt.Fprintf(&w.trace, "%10.6f %s\n", sched.Elapsed().Seconds(), fmt.Sprintf(format, args...))
	}
}

// took counts a path.
func (w *world) took(path string) { w.result.Paths[path]++ }

// fail ends the run, unless the check is ignored.
func (w *world) fail(check, format string, args ...any) {
	if w.result.Failure != "" || slices.Contains(w.request.Ignored, check) {
		return
	}
	w.result.Failure = fmt.Sprintf("%s: at %.3f s, %s", check, sched.Elapsed().Seconds(), fmt.Sprintf(format, args...))
	w.say("%s", w.result.Failure)
	sched.Stop()
}
