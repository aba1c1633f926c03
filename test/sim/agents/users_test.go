package agents

// This file has what the owner does.

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/stationside"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/test/sim/seeded"
)

// input is that of every agent that does not take the output of others.
const input = ">"

// plan is one that has been signed.
type plan struct {
	*proto.AgentPlan
	body *proto.AgentBody
	// large says that its states do not travel inline.
	large bool
	// orphan says that its home's records are lost for good.
	orphan bool
}

func (w *world) startUsers() {
	w.Spawn(w.stormy, func() {
		for ; ; w.Idle(4 * time.Second) {
			w.submit(seeded.Pick(w, w.sites...))
		}
	})
	patience := seeded.Pick(w, time.Second, 4*time.Second)
	w.Spawn(w.stormy, func() {
		for ; ; w.Idle(patience) {
			if len(w.roots) > 0 {
				w.meddle(w.roots[len(w.roots)-1-w.IntN(min(len(w.roots), 8))])
			}
		}
	})
	w.After(calm, w.unschedule)
}

// compose returns a plan for an agent, a batch or a schedule, and stores its blobs.
func (w *world) compose(s *site) *plan {
	own := binary.LittleEndian.AppendUint64(nil, uint64(len(w.plans)+1))
	p := &plan{large: w.OneIn(6), AgentPlan: &proto.AgentPlan{
		Id:              agent.NewID(agent.Mark(own, stationside.Cursor(s.disk).Dock), s.name),
		Name:            "job",
		Dispatch:        proto.AgentDispatch(w.IntN(3)),
		NeedsEveryClone: true,
	}}
	steps := 1 + w.IntN(3)
	if p.Dispatch == clones {
		steps = max(steps, 2)
	}
	for i := range steps {
		step := &proto.AgentStep{Name: strconv.Itoa(i), Service: service, Site: seeded.Pick(w, "", "a", "b", "c"), Once: w.OneIn(4)}
		if !step.Once {
			step.Retries = w.Uint32N(3)
		}
		p.Steps = append(p.Steps, step)
	}
	switch w.IntN(10) {
	case 0, 1:
		p.Batch = w.lineBatch(s, p.large)
	case 2:
		p.Batch = &proto.AgentBatch{EverySite: true}
		p.Steps[0].Site = ""
	}
	if len(w.schedules) < 2 && w.OneIn(4) && (p.Batch == nil || steps == 1) {
		p.Schedule = &proto.AgentSchedule{Name: p.Id[:2], Cron: cron, Overlap: w.OneIn(2), SkipMissed: w.OneIn(2)}
	}
	p.Input = w.keep(s, input, p.large)
	if p.After = w.predecessors(s, p); p.After != nil {
		p.Input = blob.Pack(nil)
	}
	return p
}

func (w *world) lineBatch(s *site, large bool) *proto.AgentBatch {
	lines := make([]string, 2+w.IntN(3))
	for i := range lines {
		lines[i] = strconv.Itoa(i + 1)
	}
	if large {
		lines[0] += padding
	}
	joined, err := agent.JoinLines(lines)
	seeded.Must(err)
	return &proto.AgentBatch{Lines: w.keep(s, string(joined), false), Count: uint32(len(lines)), AtOnce: w.Uint32N(3)}
}

// predecessors returns what a plan is to come after, if anything. None of those comes after another, or states would grow large.
func (w *world) predecessors(s *site, p *plan) (after []string) {
	if p.Schedule != nil {
		for _, other := range w.schedules {
			if agent.HomeOf(other.Id) == s.name && !other.orphan {
				after = append(after, other.Schedule.Name)
			}
		}
		return after
	}
	if len(w.roots) == 0 || !w.OneIn(3) {
		return nil
	}
	for range 1 + w.IntN(2) {
		if r := seeded.Pick(w, w.roots...); r.plan.After == nil && r.batch == nil && !slices.Contains(after, r.id) {
			after = append(after, r.id)
		}
	}
	return after
}

func (w *world) submit(s *site) {
	endorsement := stationside.FindEndorsement(s.disk, w.owner.Name)
	if !s.answers() || s.dock.Closing() || endorsement == nil {
		return
	}
	p := w.compose(s)
	signed, err := agent.Seal(w.creds, p.AgentPlan)
	seeded.Must(err)
	p.body = &proto.AgentBody{Plan: signed, Owner: endorsement}
	w.commit(s, func(now int64) {
		_, err = s.dock.Submit(s.disk, now, p.body, p.AgentPlan)
		if w.Tracing() {
			w.Say("%s is given %s: %v, steps %v, batch %v of %d, after %v, %v: %v",
				s.name, p.Id, p.Dispatch, p.Steps, p.Batch != nil, p.Batch.GetCount(), p.After, p.Schedule, err)
		}
		switch {
		case err == nil:
			w.accepted(p, now)
		case !errors.Is(err, fault.NotFound) && !errors.Is(err, fault.CannotRun): // a site has gone, or none has a worker yet
			panic(err)
		}
	})
	if err == nil && p.Schedule == nil && w.OneIn(4) { // the answer is lost
		w.After(w.UpTo(3*time.Second), func() { w.submitAgain(s, p) })
	}
}

func (w *world) submitAgain(s *site, p *plan) {
	if s.answers() && !p.orphan {
		w.Took("plan submitted again")
		w.commit(s, func(now int64) {
			_, err := s.dock.Submit(s.disk, now, p.body, p.AgentPlan)
			seeded.Must(err)
		})
	}
}

// meddle cancels, retries or hurries an agent, a batch or a member.
func (w *world) meddle(r *root) {
	home := w.home(r.id)
	if !home.answers() || r.plan.orphan {
		return
	}
	switch w.IntN(6) {
	case 0, 1:
		w.commit(home, func(now int64) {
			r.cancelled = true
			w.tolerate("cancel", r, home.dock.Cancel(home.disk, now, w.owner, r.id))
		})
		if w.OneIn(2) { // often before the word has reached a leg that is away
			w.After(w.UpTo(seeded.Pick(w, 50*time.Millisecond, time.Second)), func() { w.retry(r) })
		}
	case 2:
		w.commit(home, func(now int64) {
			w.tolerate("urgency", r, home.dock.SetUrgency(home.disk, now, w.owner, r.id, w.Uint32N(agent.MaxUrgency)))
		})
	default:
		w.retry(r)
	}
}

// tolerate accepts the refusal of a request that comes at the wrong moment, and no other.
func (w *world) tolerate(request string, r *root, err error) {
	w.Say("%s of %s: %v", request, r.id, err)
	if !errors.Is(err, fault.Conflict) {
		seeded.Must(err)
	}
}

func (w *world) retry(r *root) {
	home := w.home(r.id)
	if !home.answers() || r.plan.orphan {
		return
	}
	w.commit(home, func(now int64) {
		count, err := home.dock.Retry(home.disk, now, w.owner, &proto.AgentAsk_Retry{Id: r.id, Nonce: w.Uint64()})
		w.tolerate(fmt.Sprint("retry, which runs ", count, ","), r, err)
		if count > 0 {
			w.Took("retry")
			w.noteRetry(r)
		}
	})
}

func (w *world) retryAll() {
	for _, r := range w.roots {
		if r.batch == nil && r.outcome.GetState() != done {
			w.retry(r)
		}
	}
}

// unschedule removes every schedule, once its home answers.
func (w *world) unschedule() {
	for _, c := range w.schedules {
		home := w.home(c.Id)
		switch {
		case c.removed || c.orphan:
		case !home.answers():
			w.After(time.Second, w.unschedule)
			return
		default:
			c.removed = true
			w.commit(home, func(now int64) { seeded.Must(home.dock.Unschedule(home.disk, now, w.owner, c.Id)) })
		}
	}
}

// removeLostSchedules removes those that are still listed, which must all have gone with their homes' records.
func (w *world) removeLostSchedules() {
	for _, s := range w.sites {
		if !s.answers() {
			continue
		}
		for _, listed := range s.dock.Schedules(s.disk, w.timeAt(s), w.owner) {
			w.Took("schedule listed as lost")
			if !listed.Lost || !w.plans[listed.Id].orphan {
				w.Fail("schedule", "%s still lists %v", s.name, listed)
			}
			w.commit(s, func(now int64) { seeded.Must(s.dock.Unschedule(s.disk, now, w.owner, listed.Id)) })
		}
	}
}
