package consensus

import (
	"slices"
	"sync"
	"time"
)

// stopwatch measures a connection's round trip. It times the answer to the hello, and then the echo of a clock frame.
// A hub that echoes nothing is known by the first alone.
type stopwatch struct {
	mu      sync.Mutex
	awaited string    // the body of the answer
	started time.Time // zero unless an answer is awaited
	samples []time.Duration
}

// keptSamples is enough for the median to pass over one stall.
const keptSamples = 3

// start is called before a frame is sent. It does nothing while an earlier one may still be answered.
func (w *stopwatch) start(answer []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.started.IsZero() || time.Since(w.started) > maxSilence {
		w.awaited = string(answer)
		w.started = time.Now()
	}
}

// stop is called with each answer.
func (w *stopwatch) stop(answer []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.started.IsZero() || w.awaited != string(answer) {
		return
	}
	w.samples = append(w.samples, time.Since(w.started))
	w.samples = w.samples[max(0, len(w.samples)-keptSamples):]
	w.started = time.Time{}
}

// roundTrip returns the median of the last samples.
func (w *stopwatch) roundTrip() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.samples) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(w.samples))
	return sorted[(len(sorted)-1)/2]
}

// roundTrip returns how long a hub takes to answer, and whether there is a connection to it.
func (ps *peers) roundTrip(id uint64) (time.Duration, bool) {
	p := ps.get(id)
	if p == nil {
		return 0, false
	}
	out := p.senders[controlLane].current.Load()
	if out == nil {
		return 0, false
	}
	return out.watch.roundTrip(), true
}

// Farthest returns the longest round trip to another hub that is in reach.
func (n *Node) Farthest() (longest time.Duration) {
	for _, m := range n.roster.Load().members {
		trip, _ := n.peers.roundTrip(m.ID)
		longest = max(longest, trip)
	}
	return longest
}
