package sched

import (
	"errors"
	"iter"
	"runtime/debug"
	"slices"
	"time"
)

const (
	// maxRounds is how often a process may run all its ready tasks at one moment, before it is taken to be spinning.
	maxRounds = 100_000
	// One in delayOneIn of the tasks that are preempted also loses up to maxDelay, as on a busy machine.
	delayOneIn = 8
	maxDelay   = 5 * time.Millisecond
)

// errKilled is the panic that unwinds the tasks of a dead process.
var errKilled = errors.New("the process was killed")

// Process is a set of tasks that share memory, and are paused and killed together. The zero value is ready.
type Process struct {
	tasks  []*task
	ready  []*task
	pauses int
	dead   bool
}

// task is a coroutine. Once its body has returned it waits in idle for another, with the stack that it has grown.
type task struct {
	resume func() (struct{}, bool)
	yield  func(struct{}) bool

	serial uint64
	body   func() // nil once it has returned

	// A task that is not running waits for one of these, or if it has neither, only for its turn.
	until func() bool
	cases []Case
	// interest is what those depend on.
	interest subjects
}

var idle []*task

func newTask() *task {
	if last := len(idle) - 1; last >= 0 {
		t := idle[last]
		idle = idle[:last]
		return t
	}
	t := new(task)
	t.resume, _ = iter.Pull(func(yield func(struct{}) bool) {
		t.yield = yield
		for {
			t.runBody()
			yield(struct{}{})
		}
	})
	return t
}

func (t *task) runBody() {
	defer func() {
		t.body = nil
		if cause := recover(); cause != nil && !s.process.dead {
			s.Panicked(cause, debug.Stack())
		}
	}()
	if !s.process.dead {
		t.body()
	}
}

func (t *task) isReady() bool {
	if t.until != nil {
		return t.until()
	}
	for _, c := range t.cases {
		if c.ready() {
			return true
		}
	}
	return t.cases == nil
}

// Go starts a task from outside the process.
func (p *Process) Go(body func()) {
	schedule(0, p, func() { p.add(body) })
}

// Go stands for the go statement.
func Go(body func()) {
	if !s.process.dead {
		s.process.add(body)
	}
}

func (p *Process) add(body func()) {
	t := newTask()
	s.serial++
	t.serial = s.serial
	t.body = body
	t.interest = everything
	p.tasks = append(p.tasks, t)
}

// Wake runs the tasks until all of them wait. An event must call it after it has touched anything of theirs.
func (p *Process) Wake() {
	s.process = p
	for round := 0; p.pauses == 0 && !s.stopped; round++ {
		if round == maxRounds {
			s.Panicked("a process never comes to rest", nil)
			Stop()
		}
		touched := s.touched | 1 // never empty, for the tasks that wait only for their turn
		s.touched = 0
		ready := p.ready[:0]
		for _, t := range p.tasks {
			if t.interest&touched != 0 && t.isReady() {
				ready = append(ready, t)
			}
		}
		p.ready = ready
		if len(ready) == 0 {
			return
		}
		s.rng.Shuffle(len(ready), func(i, j int) { ready[i], ready[j] = ready[j], ready[i] })
		for _, t := range ready {
			s.steps++
			Note(t.serial ^ uint64(s.now))
			p.run(t)
		}
	}
}

func (p *Process) run(t *task) {
	t.until = nil
	t.cases = nil
	s.task = t
	t.resume()
	s.task = nil
	if t.body == nil {
		i := slices.Index(p.tasks, t)
		p.tasks = slices.Delete(p.tasks, i, i+1)
		idle = append(idle, t)
	}
}

// Pause keeps the tasks from running for a time. Their timers still fire.
func (p *Process) Pause(d time.Duration) {
	p.pauses++
	schedule(d, p, func() {
		p.pauses--
		s.touched = everything
	})
}

// Kill ends every task where it is waiting. Their deferred calls get no further than their first lock, channel or wait.
// No task may call it.
func (p *Process) Kill() {
	p.dead = true
	s.process = p
	for len(p.tasks) > 0 {
		p.run(p.tasks[len(p.tasks)-1])
	}
}

// park hands control back, until the task is ready.
func park(interest subjects) {
	s.task.interest = interest
	if !s.process.dead {
		s.task.yield(struct{}{})
	}
	if s.process.dead {
		panic(errKilled)
	}
}

// Preempt marks a place where other tasks may overtake this one.
func Preempt() {
	switch {
	case s.process.dead:
		panic(errKilled)
	case s.rng.IntN(s.PreemptOneIn) != 0:
	case s.rng.IntN(delayOneIn) == 0:
		Sleep(time.Duration(s.rng.Int64N(int64(maxDelay))))
	default:
		park(everything)
	}
}

// Gosched stands for runtime.Gosched.
func Gosched() { park(everything) }
