package agents

// This file keeps the truth that the checks compare with: what the owner asked for, and what workers ran.

import (
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/stationside"
)

const (
	done      = proto.AgentState_AGENT_STATE_DONE
	failed    = proto.AgentState_AGENT_STATE_FAILED
	cancelled = proto.AgentState_AGENT_STATE_CANCELLED
	lost      = proto.AgentState_AGENT_STATE_LOST
	clones    = proto.AgentDispatch_AGENT_DISPATCH_CLONE
)

type ledger struct {
	plans     map[string]*plan // by id
	schedules []*schedule
	// roots are in the order in which their homes made them.
	roots []*root
	byID  map[string]*root
	// upset says that the run's plot has come about, so agents may be lost.
	upset    bool
	clockSet bool
	// lines counts those that programs have logged.
	lines int
}

func newLedger() ledger { return ledger{plans: map[string]*plan{}, byID: map[string]*root{}} }

// root is something that has a result: an agent, a batch or a member, or a run of a schedule, which is one of the first two.
type root struct {
	id      string
	plan    *plan
	batch   *root // for a member
	members []*root
	after   []*root

	// outcome is the one that its home has shown since it was last retried, or nil.
	outcome *proto.AgentOutcome
	retries int
	// These say whether it has ever been cancelled, and ever ended without success.
	cancelled, fellShort bool
	books                []book // by step
}

// book counts what has happened to one step.
type book struct {
	// slots counts the attempts that have had one, and runs those whose program has begun.
	slots, runs int
	// These count the ends that a dock has taken.
	successes, failures int
	failedAt            time.Duration
}

func (w *world) bookOf(j *job) *book { return &w.byID[agent.Root(j.leg.Id)].books[j.leg.Step] }

func (w *world) accepted(p *plan, now int64) {
	w.plans[p.Id] = p
	if p.Schedule != nil {
		w.schedules = append(w.schedules, &schedule{plan: p, reached: now})
	}
}

// orphan notes that a site's records are about to be lost.
func (w *world) orphan(s *site) {
	w.upset = true
	for id, p := range w.plans {
		p.orphan = p.orphan || agent.HomeOf(id) == s.name
	}
}

func (w *world) addRoot(id string, batch *root) *root {
	p := w.plans[agent.Origin(id)]
	r := &root{id: id, plan: p, batch: batch, books: make([]book, len(p.Steps))}
	w.roots = append(w.roots, r)
	w.byID[id] = r
	return r
}

// meet adds an agent or a batch that its home has just made.
func (w *world) meet(s *site, id string) *root {
	leg := stationside.LoadLeg(s.disk, id)
	r := w.addRoot(id, nil)
	for _, other := range leg.Home.After {
		r.after = append(r.after, w.byID[other])
	}
	for number := range leg.Home.Members {
		member := w.addRoot(agent.MemberID(id, number+1), r)
		member.after = r.after
		r.members = append(r.members, member)
	}
	return r
}

var bodyTable = kv.Table("agent/b")

// unfinished reports whether a dock has a leg that has not ended. It is quick, since it decodes nothing.
func unfinished(disk kv.Reader, id string) bool { return disk.Get(bodyTable.Text(id)) != nil }

// review looks at a leg of which its home has news.
func (w *world) review(s *site, id string) {
	r := w.byID[id]
	switch {
	case agent.Root(id) != id || !s.answers():
		return
	case r == nil && w.plans[id] != nil && w.plans[id].Schedule != nil:
		return
	case r == nil:
		r = w.meet(s, id)
		if agent.ScheduleOf(id) != "" {
			w.checkNewRun(s, r)
		}
	}
	if r.outcome != nil || !unfinished(s.disk, id) {
		w.checkResult(s, r)
	}
}

// noteRetry forgets the outcomes that a retry takes back.
func (w *world) noteRetry(r *root) {
	for _, its := range append([]*root{r, r.batch}, r.members...) {
		if its != nil && its.outcome.GetState() != done {
			its.outcome = nil
			its.retries++
		}
	}
}

// noteFinished comes before the report of an attempt's end. That counts unless the dock has given the attempt up.
func (w *world) noteFinished(j *job, fails bool) {
	w.Say("step %d of %s ends, attempt %d; fails: %v, stopped: %v", j.leg.Step, j.leg.Id, j.attempt.Number, fails, j.stopped)
	b := w.bookOf(j)
	switch {
	case j.stopped:
	case fails:
		b.failures++
		b.failedAt = w.Now
	default:
		b.successes++
	}
}

// want returns the output of an agent in which each step has counted once, or all those of a batch.
func (r *root) want() (output string) {
	if r.members != nil {
		for _, member := range r.members {
			output += member.want()
		}
		return output
	}
	state := input
	if r.after != nil {
		state = ""
	}
	for _, other := range r.after {
		state += other.want()
	}
	last := uint32(len(r.plan.Steps) - 1)
	if r.plan.Dispatch != clones {
		for step := range last + 1 {
			state += markOf(r.id, step)
		}
		return state
	}
	for step := range last {
		output += "(" + state + markOf(r.id, step) + ")"
	}
	return output + markOf(r.id, last)
}
