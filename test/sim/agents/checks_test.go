package agents

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/stationside"
	"github.com/baton/baton/test/sim/seeded"
)

// checkAssigned takes an attempt that a dock gives to a worker.
func (w *world) checkAssigned(s *site, j *job) {
	id := j.leg.Id
	for _, other := range w.sites {
		if other == s || other.gone || !unfinished(other.disk, id) {
			continue
		}
		if stationside.LoadLeg(other.disk, id).Home.GetAway() == "" {
			w.Fail("custody", "%s is at both %s and %s", id, s.name, other.name)
		}
	}
	if named := j.step().Site; named != "" && named != s.name {
		w.Fail("custody", "step %d of %s is for %s, and runs at %s", j.leg.Step, id, named, s.name)
	}
	r := w.byID[agent.Root(id)]
	for _, other := range r.after {
		w.Took("step after another agent")
		if other.outcome.GetState() != done {
			w.Fail("after", "%s runs before %s is done", id, other.id)
		}
	}
	if limit := int(j.plan.Batch.GetAtOnce()); limit > 0 {
		underWay := 0
		for _, member := range r.batch.members {
			if unfinished(w.home(id).disk, member.id) {
				underWay++
			}
		}
		if underWay > limit {
			w.Fail("batch", "%d members of %s are under way, and the limit is %d", underWay, r.batch.id, limit)
		}
	}
}

// checkRun takes an attempt whose program begins. Each retry lets every step run afresh.
func (w *world) checkRun(s *site, j *job) {
	r := w.byID[agent.Root(j.leg.Id)]
	b := w.bookOf(j)
	what := fmt.Sprintf("step %d of %s, which has had %d retries,", j.leg.Step, j.leg.Id, r.retries)
	b.runs++
	switch {
	case j.step().Once && b.runs > 1+r.retries:
		w.Fail("once", "%s may run only once, and runs again at %s", what, s.name)
	case b.successes > r.retries:
		w.Fail("once", "%s has succeeded, and runs again at %s", what, s.name)
	case b.failures >= int(1+j.step().Retries)*(1+r.retries):
		w.Fail("retries", "%s has failed %d times, and runs again", what, b.failures)
	case b.failures > 0 && r.retries == 0 && !w.clockSet:
		w.Took("step ran again after a pause")
		if paused := w.Now - b.failedAt; paused < time.Second<<(b.failures-1) {
			w.Fail("retries", "%s runs again %v after failure %d", what, paused, b.failures)
		}
	}
}

// checkResult compares what a home shows with what it has shown before, and checks an outcome that is new.
func (w *world) checkResult(home *site, r *root) {
	news, err := w.news(home, r.id)
	seeded.Must(err)
	if r.outcome != nil {
		if !proto.Equal(r.outcome, news.Outcome) {
			w.Fail(r.resultCheck(), "%s had ended as %v, and is now %v", r.id, r.outcome.State, news.Outcome.GetState())
		}
		return
	}
	if news.Outcome == nil {
		return
	}
	r.outcome = news.Outcome
	state := r.outcome.State
	r.fellShort = r.fellShort || state != done
	w.Took("ended as " + agent.StateName(state))
	w.Say("%s ends: %s", r.id, agent.Explain(r.outcome))
	switch {
	case r.members != nil:
		w.checkBatch(home, r, news)
	case state == done:
		w.checkOutput(home, r, r.outcome)
		w.checkLog(home, r)
	case !w.hasCause(r, state):
		w.Fail("cause", "%s ends as %v with no cause: %s", r.id, state, agent.Explain(r.outcome))
	}
}

// resultCheck names the check that a changed result fails. A run's changes if its time fires again.
func (r *root) resultCheck() string {
	if r.plan.Schedule != nil {
		return "schedule"
	}
	return "result"
}

func (w *world) checkOutput(home *site, r *root, outcome *proto.AgentOutcome) {
	if got := w.text(home, outcome.Output); got != r.want() {
		w.Fail("steps", "%s gives %.300q, and not %.300q", r.id, got, r.want())
	}
}

// checkLog wants a line from each step of an agent that is done, and no line twice.
func (w *world) checkLog(home *site, r *root) {
	news, err := home.dock.News(home.disk, w.owner, &proto.AgentAsk_Follow{Id: r.id})
	seeded.Must(err)
	log := string(news.Log)
	for step := range r.plan.Steps {
		if !strings.Contains(log, fmt.Sprint("step", step, " line")) {
			w.Fail("log", "the log of %s has nothing from step %d: %q", r.id, step, log)
		}
	}
	for line := range strings.Lines(log) {
		if strings.HasPrefix(line, "step") && strings.Count(log, line) > 1 {
			w.Fail("log", "the log of %s has %q twice: %q", r.id, line, log)
		}
	}
}

// hasCause reports whether anything has happened that could end an agent in a state other than done.
func (w *world) hasCause(r *root, state proto.AgentState) bool {
	var exhausted, cutShort bool
	for i, b := range r.books {
		step := r.plan.Steps[i]
		interrupted := b.slots - b.successes - b.failures
		exhausted = exhausted || b.failures > int(step.Retries)
		cutShort = cutShort || (step.Once && interrupted > 0) || interrupted >= agent.MaxLosses
	}
	switch state {
	case failed:
		return exhausted || (cutShort && r.plan.Dispatch == clones) || w.upset
	case lost:
		return cutShort || w.upset
	}
	fellShort := func(other *root) bool { return other.fellShort || other.plan.orphan }
	return r.cancelled || (r.batch != nil && r.batch.cancelled) || slices.ContainsFunc(r.after, fellShort)
}

// checkBatch takes one that has ended. It must have one result for each member, in their order, and count them rightly.
func (w *world) checkBatch(home *site, r *root, news *proto.AgentAnswer_News) {
	w.Took("batch ended")
	want := &proto.AgentTally{Total: uint32(len(r.members))}
	for i, result := range news.Results {
		member := r.members[i]
		*want.Count(result.Outcome.State)++
		line, _, _ := strings.Cut(string(result.Line), " ")
		if result.Site == "" && line != strconv.Itoa(i+1) {
			w.Fail("batch", "%s has the line %q", member.id, line)
		}
		if member.outcome != nil && !proto.Equal(member.outcome, result.Outcome) {
			w.Fail("result", "%s had ended as %v, and its batch has %v", member.id, member.outcome.State, result.Outcome.State)
		}
		if result.Outcome.State == done {
			w.checkOutput(home, member, result.Outcome)
		}
	}
	allDone := want.Done == want.Total
	state := r.outcome.State
	if !proto.Equal(news.Tally, want) || (state == done && !allDone) || (state == failed && allDone) {
		w.Fail("batch", "%s ends as %v with %v, and its results are %v", r.id, state, news.Tally, want)
	}
}

// checkSettled wants a result for everything that was accepted.
func (w *world) checkSettled() {
	for _, r := range w.roots {
		home := w.home(r.id)
		if r.plan.orphan {
			w.checkOrphan(home, r)
			continue
		}
		if !home.answers() {
			w.Fail("progress", "%s has yet to hand over", home.name)
			return
		}
		w.checkResult(home, r)
		if r.outcome == nil {
			status, err := home.dock.Show(home.disk, w.timeAt(home), w.owner, r.id)
			w.Fail("progress", "%s never ends: %v, %s; %v", r.id, status.GetState(), status.GetWhy(), err)
		}
	}
}

// checkOrphan wants an agent that went with its home's disk to be shown as lost, and not as unknown.
func (w *world) checkOrphan(home *site, r *root) {
	from := w.sites[slices.IndexFunc(w.sites, func(s *site) bool { return !s.gone })]
	if news, _ := w.askAfter(from, r.id); news.GetOutcome().GetState() != lost {
		w.Fail("result", "%s went with the records of %s, and is shown as %v", r.id, home.name, news)
	}
}

// checkEnd follows the retry of all that did not succeed, in a world with no more faults.
func (w *world) checkEnd() {
	w.checkSettled()
	for _, r := range w.roots {
		if r.outcome.GetState() != done && !w.doomed(r) {
			w.Fail("progress", "a retry leaves %s as %v: %s", r.id, r.outcome.GetState(), agent.Explain(r.outcome))
		}
	}
	w.checkNothingLeft("the hubs", w.hubs)
	for _, s := range w.sites {
		if !s.gone {
			w.checkNothingLeft(s.name, s.disk)
		}
	}
}

// doomed reports whether something needs a site that has gone, or records that are lost.
func (w *world) doomed(r *root) bool {
	needsGone := func(s *site) bool {
		named := func(step *proto.AgentStep) bool { return step.Site == s.name }
		return s.gone && (r.plan.Batch.GetEverySite() || slices.ContainsFunc(r.plan.Steps, named))
	}
	return r.plan.orphan || slices.ContainsFunc(w.sites, needsGone) || slices.ContainsFunc(r.after, w.doomed)
}

// passingTables have nothing in them once all results have expired.
var passingTables = strings.Fields("custody/h custody/p custody/t blob/u blob/c agent/a agent/b agent/d agent/e agent/f agent/g agent/l " +
	"agent/n agent/o agent/r agent/t agent/v agent/w agent/x agent/z agent/L")

func (w *world) checkNothingLeft(whose string, disk *kv.Memory) {
	for _, days := range []int64{10, 20} { // a result's code is kept for a day after it
		for stationside.Sweep(disk, w.clock()+days*int64(agent.Retention)) {
		}
	}
	for _, table := range passingTables {
		for key := range disk.Scan(kv.Table(table), kv.Table(table).End()) {
			w.Fail("leftover", "%q is left at %s", key, whose)
		}
	}
}
