package workerside

import (
	"time"

	"github.com/baton/baton/internal/base/proto"
)

const (
	// A trial of a number of slots lasts until each has finished trialRounds steps, within these bounds.
	shortestTrial = time.Second
	longestTrial  = 10 * time.Second
	trialRounds   = 3
	// worthwhile is the part of its fair share by which one more slot must raise the throughput.
	worthwhile = 0.3
	// restTrials pass after a slot has been given up, before another is tried.
	restTrials = 5
)

// Tuner adapts a worker's slots: up while throughput rises, and down under pressure. The zero value is ready.
type Tuner struct {
	elapsed  time.Duration
	finished int
	work     float64 // in seconds, since a few hundred large costs would overflow a Duration
	before   float64 // the throughput with one slot fewer, if one is on trial and that is known
	rest     int
}

// Finished counts a step that has ended, by its declared cost.
func (t *Tuner) Finished(cost time.Duration) {
	t.finished++
	t.work += cost.Seconds()
}

// Tick returns how many slots a worker should have, some time after the last Tick.
// Backlog says that steps wait for a slot, and pressed that the processors or the memory are short.
func (t *Tuner) Tick(passed time.Duration, at *proto.WorkerOffer, backlog, pressed bool) uint32 {
	slots := at.Slots
	t.elapsed += passed
	measured := t.finished >= trialRounds*int(slots)
	canMeasureMore := backlog && !pressed && !measured && t.elapsed < longestTrial
	if t.elapsed < shortestTrial || canMeasureMore {
		return slots
	}

	// The trial is over, and the next starts from nothing.
	last := *t
	*t = Tuner{rest: max(0, last.rest-1)}
	throughput := last.work / last.elapsed.Seconds()
	gainedTooLittle := backlog && measured && throughput < last.before*(1+worthwhile/float64(slots))
	switch {
	case pressed || gainedTooLittle:
		t.rest = restTrials
		return max(slots-1, at.MinSlots)
	case !backlog || last.rest > 0 || slots == at.MaxSlots:
		return slots
	case measured:
		t.before = throughput
	}
	return slots + 1 // if steps are too long to measure, only pressure holds it back
}
