// Package sched runs goroutines one at a time, in virtual time, in an order that a seed fixes.
// Package rewrite makes the product use it in place of Go's own scheduler, clock and random numbers.
//
// Each goroutine is a task, and belongs to a simulated process. A task runs until it has to wait, and no time passes
// while it does. Processes affect each other only through events, which happen at a later time.
//
// The scheduler is global, because rewritten code has no way to name one. So a program runs one seed at a time.
package sched

import (
	"container/heap"
	cryptorand "crypto/rand"
	"encoding/binary"
	"math/rand/v2"
	"time"
)

// Config describes one run.
type Config struct {
	Seed uint64
	// A task that could go on gives way to others at one in so many of its locks and operations on channels.
	PreemptOneIn int
	// Panicked is told of a task that has panicked, or of a process that never comes to rest.
	Panicked func(cause any, stack []byte)
}

type scheduler struct {
	Config
	rng     *rand.Rand
	now     time.Duration
	events  queue
	serial  uint64 // of the last event or task that was made
	stopped bool

	process *Process // whose tasks are being run
	task    *task    // nil during an event
	touched subjects // since the tasks were last asked

	steps, fingerprint uint64
}

var s scheduler

// Reset begins a run. The processes of the last one must have been killed.
func Reset(config Config) {
	s = scheduler{Config: config, rng: rand.New(rand.NewPCG(config.Seed, 0x5c4ed))}
	var key [32]byte
	binary.BigEndian.PutUint64(key[:], config.Seed)
	cryptorand.Reader = rand.NewChaCha8(key) // from which Raft draws its election timeouts
}

// Run lets time pass, unless the run is stopped.
func Run(d time.Duration) {
	end := s.now + d
	for !s.stopped && len(s.events) > 0 && s.events[0].at <= end {
		e := heap.Pop(&s.events).(*event)
		s.now = e.at
		e.happen()
	}
	if !s.stopped {
		s.now = end
	}
}

// Stop ends the run, as soon as the present task or event has finished its step.
func Stop() { s.stopped = true }

// Elapsed returns the time since the run began.
func Elapsed() time.Duration { return s.now }

// Steps returns how often a task has been run, and a hash of which ran when.
func Steps() (count, fingerprint uint64) { return s.steps, s.fingerprint }

// Note adds to the fingerprint.
func Note(n uint64) {
	const prime = 0x100000001b3
	s.fingerprint = (s.fingerprint ^ n) * prime
}

// Uint64 stands for the function of that name in math/rand/v2.
func Uint64() uint64 { return s.rng.Uint64() }

// Later has do called after a time, outside any task. It must not wait.
func Later(d time.Duration, do func()) { schedule(d, nil, do) }

type event struct {
	at      time.Duration
	serial  uint64
	process *Process // if not nil, its tasks are run afterwards
	do      func()   // nil once it has happened, or is called off
}

func schedule(d time.Duration, p *Process, do func()) *event {
	s.serial++
	const longest = 24 * time.Hour // so that the sum cannot overflow
	e := &event{at: s.now + min(max(d, 0), longest), serial: s.serial, process: p, do: do}
	heap.Push(&s.events, e)
	return e
}

func (e *event) happen() {
	do := e.do
	e.do = nil
	switch {
	case do == nil:
	case e.process == nil:
		do()
	case !e.process.dead:
		do()
		e.process.Wake()
	}
}

// queue is a heap of events. Those of one moment keep the order in which they were made.
type queue []*event

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(e any)   { *q = append(*q, e.(*event)) }

func (q queue) Less(i, j int) bool {
	return q[i].at < q[j].at || q[i].at == q[j].at && q[i].serial < q[j].serial
}

func (q *queue) Pop() any {
	last := len(*q) - 1
	e := (*q)[last]
	*q = (*q)[:last]
	return e
}
