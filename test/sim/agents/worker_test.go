package agents

// This file models a worker around its desk, after role/worker/link.go and attempt.go, and the programs that it runs.

import (
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/stationside"
	"github.com/baton/baton/internal/rules/agent/workerside"
	"github.com/baton/baton/test/sim/seeded"
)

// worker is one link of a worker.
type worker struct {
	site  *site
	id    stationside.WorkerID
	name  string
	offer *proto.WorkerOffer
	desk  workerside.Desk
	jobs  map[string]*job
	// assigned has the last job that the dock has given it for each leg.
	assigned map[string]*job
	// up and down are when the last frame arrives.
	up, down time.Duration
	// A worker that is lost runs nothing more. It has left once its dock knows that.
	lost, left bool
}

// job is an attempt that a worker holds.
type job struct {
	attempt *proto.AgentAttempt
	leg     *proto.AgentLeg
	plan    *plan
	input   string
	started bool
	// stopped says that the dock has given it up, which the worker may have yet to hear.
	stopped bool
}

func (j *job) step() *proto.AgentStep { return j.plan.Steps[j.leg.Step] }

func (w *world) addWorker(s *site) {
	w.lastWorker++
	k := &worker{site: s, id: w.lastWorker, name: fmt.Sprint("w", w.lastWorker), jobs: map[string]*job{}, assigned: map[string]*job{}}
	k.offer = &proto.WorkerOffer{Slots: 1 + w.Uint32N(3), Services: []string{service}}
	k.desk.Slots = int(k.offer.Slots)
	s.workers = append(s.workers, k)
	w.commit(s, func(int64) { s.dock.Offer(k.id, k.name, k.offer) })
}

// loseWorker breaks a worker's link. The dock takes a while to notice, and the worker to come back.
func (w *world) loseWorker(k *worker) {
	if k.lost {
		return
	}
	w.Say("%s loses %s", k.site.name, k.name)
	s := k.site
	k.lost = true
	w.later(s, w.UpTo(time.Second), func() {
		k.left = true
		s.workers = slices.DeleteFunc(s.workers, func(other *worker) bool { return other == k })
		w.commit(s, func(now int64) { s.dock.Leave(s.disk, now, k.id) })
	})
	w.later(s, w.UpTo(2*time.Second), func() { w.addWorker(s) })
}

// toWorker sends a frame from the dock, after those before it.
func (w *world) toWorker(k *worker, arrive func()) {
	k.down = max(k.down, w.Now+w.latency()/4)
	w.later(k.site, k.down-w.Now, func() {
		if !k.lost {
			arrive()
			w.takeTurns(k)
		}
	})
}

// toDock sends a report, after those before it.
func (w *world) toDock(k *worker, report func(now int64)) {
	k.up = max(k.up, w.Now+w.latency()/4)
	w.later(k.site, k.up-w.Now, func() {
		if !k.left {
			w.commit(k.site, report)
		}
	})
}

// order passes one of the rules' orders on.
func (w *world) order(s *site, o stationside.Order) {
	i := slices.IndexFunc(s.workers, func(k *worker) bool { return k.id == o.Worker })
	if i < 0 {
		return
	}
	k := s.workers[i]
	attempt := &proto.AgentAttempt{Id: o.ID, Number: o.Attempt}
	switch o.Verb {
	case stationside.Assign:
		if j := w.newJob(s, attempt); j != nil {
			k.assigned[o.ID] = j
			w.toWorker(k, func() { w.admit(k, j) })
		}
	case stationside.Recall:
		w.toWorker(k, func() {
			if k.desk.Remove(o.ID) {
				w.Took("attempt recalled")
				delete(k.jobs, o.ID)
				w.toDock(k, func(int64) { s.dock.Returned(k.id, attempt) })
			}
		})
	case stationside.Stop:
		if j := k.assigned[o.ID]; j != nil {
			j.stopped = true
		}
		w.toWorker(k, func() {
			if j := k.jobs[o.ID]; j != nil {
				w.Took("attempt stopped")
				k.drop(j)
			}
		})
	case stationside.Adjust:
		w.toWorker(k, func() {
			if j := k.jobs[o.ID]; j != nil {
				j.leg.Urgency = o.Urgency
				k.desk.Adjust(o.ID, k.rank(j))
			}
		})
	}
}

// newJob reads what an attempt needs from the dock's disk. It returns nil if the leg has ended since.
func (w *world) newJob(s *site, attempt *proto.AgentAttempt) *job {
	leg := stationside.LoadLeg(s.disk, attempt.Id)
	if leg == nil || leg.Outcome != nil {
		return nil
	}
	j := &job{attempt: attempt, leg: leg, plan: w.plans[agent.Origin(leg.Id)], input: w.text(s, leg.Input)}
	for _, result := range leg.Results {
		j.input += "(" + w.text(s, result.Outcome.GetOutput()) + ")"
	}
	for _, b := range agent.CodeOf(j.plan.AgentPlan, nil) {
		w.value(s.disk, b)
	}
	w.checkAssigned(s, j)
	return j
}

func (k *worker) rank(j *job) agent.Rank { return agent.NewTicket(j.leg, j.step()).Rank(k.offer) }

func (w *world) admit(k *worker, j *job) {
	if k.jobs[j.leg.Id] != nil {
		w.Fail("custody", "%s is given %s, which it has", k.name, j.leg.Id)
		return
	}
	k.jobs[j.leg.Id] = j
	k.desk.Add(j.leg.Id, k.rank(j), nil)
}

func (k *worker) drop(j *job) {
	delete(k.jobs, j.leg.Id)
	if j.started {
		k.desk.Done(k.rank(j).Owner)
	} else {
		k.desk.Remove(j.leg.Id)
	}
}

// takeTurns starts what the desk has slots for.
func (w *world) takeTurns(k *worker) {
	s := k.site
	for _, turn := range k.desk.Turns() {
		j := k.jobs[turn.ID]
		j.started = true
		w.bookOf(j).slots++
		if !j.step().Once {
			w.toDock(k, func(now int64) { s.dock.Started(s.disk, now, k.id, j.attempt) })
			w.execute(k, j)
			continue
		}
		w.toDock(k, func(now int64) { // it waits until the dock cannot forget that it has started
			s.dock.Started(s.disk, now, k.id, j.attempt)
			w.toWorker(k, func() { w.execute(k, j) })
		})
	}
}

// execute runs a step's program. That logs a line, and adds a mark to its input.
func (w *world) execute(k *worker, j *job) {
	s := k.site
	held := func() bool { return !k.lost && k.jobs[j.leg.Id] == j }
	if !held() {
		return
	}
	w.Say("%s runs step %d of %s on %s, attempt %d", s.name, j.leg.Step, j.leg.Id, k.name, j.attempt.Number)
	w.checkRun(s, j)
	w.lines++
	line := fmt.Appendf(nil, "step%d line%d\n", j.leg.Step, w.lines)
	w.toDock(k, func(int64) { s.dock.Log(s.disk, k.id, &proto.AgentFrame_Log{Attempt: j.attempt, Data: line}) })

	w.later(s, w.UpTo(seeded.Pick(w, 50*time.Millisecond, time.Second)), func() {
		if !held() {
			return
		}
		fails := w.stormy() && w.Float64() < w.flakiness
		k.drop(j)
		w.toDock(k, func(now int64) {
			outcome := &proto.AgentOutcome{State: failed, ExitCode: 1}
			if !fails {
				outcome = &proto.AgentOutcome{State: done, Output: w.keep(s, j.input+markOf(j.leg.Id, j.leg.Step), j.plan.large)}
			}
			w.noteFinished(j, fails)
			s.dock.Finished(s.disk, now, k.id, &proto.AgentFrame_Finished{Attempt: j.attempt, Outcome: outcome})
		})
		w.takeTurns(k)
	})
}

// markOf returns what one step of one agent adds to its state.
func markOf(id string, step uint32) string { return fmt.Sprint("/", agent.Root(id), "#", step) }
