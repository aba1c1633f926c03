package consensus

import (
	"runtime"
	"time"
)

// job is slow work that the loop hands to a worker.
type job struct {
	// work runs on the worker's goroutine. An error stops the node.
	work func() error
	// then runs on the loop's goroutine, once work has succeeded.
	then func()
}

// worker runs one job at a time.
type worker struct {
	jobs     chan job
	finished chan func() // the then of each job
	busy     bool        // for the loop alone
}

func newWorker() worker {
	return worker{jobs: make(chan job, 1), finished: make(chan func(), 1)}
}

func (w *worker) start(j job) {
	w.busy = true
	w.jobs <- j
}

func (w *worker) run(n *Node) {
	for j := range w.jobs {
		if err := j.work(); err != nil {
			n.stop(err)
			continue
		}
		w.finished <- j.then
	}
}

// timed returns work that tells observe, unless that is nil, how long it took.
func timed(observe func(time.Duration), work func() error) func() error {
	if observe == nil {
		return work
	}
	return func() error {
		start := time.Now()
		err := work()
		observe(time.Since(start))
		return err
	}
}

// afterSenders returns work that first lets the lanes send what they have just been given.
//
// Go runs the goroutine that was woken last, and the others wait for its thread until an idle one notices them. On a
// small computer that can take as long as a sync, so the followers would begin theirs only once the leader's had ended.
func afterSenders(work func() error) func() error {
	return func() error {
		runtime.Gosched()
		return work()
	}
}
