package stationside

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

// News returns what a follower has yet to hear of an agent.
func (d *Dock) News(r kv.Reader, caller *proto.Identity, f *proto.AgentAsk_Follow) (*proto.AgentAnswer_News, error) {
	leg, err := d.find(r, caller, agent.Root(f.Id))
	if err != nil {
		return nil, err
	}
	news := &proto.AgentAnswer_News{Log: readLog(r, leg.Id, f.LogOffset, logPiece), Attempts: leg.Attempts, Owner: leg.Owner}
	// The outcome comes only with the end of the log, since a follower stops when it has that.
	if f.LogOffset+uint64(len(news.Log)) >= kv.Number(r, logSizes.Text(leg.Id)) {
		news.Outcome = leg.Outcome
	}
	if leg.Home.GetMembers() == 0 {
		news.Obstacle = d.anyObstacle(r, leg)
		return news, nil
	}
	news.Tally, news.Obstacle = d.tally(r, leg)
	if f.From > 0 {
		news.Results = results(r, leg, f.From)
		if int(f.From)+len(news.Results) <= int(leg.Home.Members) { // and only with the last result
			news.Outcome = nil
		}
	}
	return news, nil
}

// anyObstacle says why no worker can take an agent or one of its clones, wherever they are, or is empty.
func (d *Dock) anyObstacle(r kv.Reader, leg *proto.AgentLeg) string {
	obstacle := cmp.Or(d.obstacle(leg.Id), leg.Home.GetObstacle())
	for _, id := range cloneIDs(leg) {
		if obstacle == "" && leg.Home.ClonesLeft > 0 {
			obstacle = cmp.Or(d.obstacle(id), LoadLeg(r, id).GetHome().GetObstacle())
		}
	}
	return obstacle
}

// obstacle says why no worker can take a leg, or is empty.
func (d *Dock) obstacle(id string) string {
	a := d.unplaced[id]
	if a == nil {
		return ""
	}
	with := strings.Join(a.needs, " ")
	text := fmt.Sprintf("no worker at %s suits it; start one with %s", d.site, with)
	switch {
	case len(d.workers) == 0:
		text = fmt.Sprintf("no worker is connected to %s; start one with `%s`", d.site, strings.TrimSpace("baton worker "+with))
	case slices.ContainsFunc(d.workers, func(w *worker) bool { return meets(w.has, a.needs) }):
		text = fmt.Sprintf("each worker at %s that suits it is draining; resume one with `baton drain --undo`", d.site)
	}
	for _, name := range slices.Sorted(maps.Keys(d.sites)) {
		if !d.isHere(name) && canTake(d.sites[name], a.needs) {
			return text + ", or run it with --site " + d.siteOf(name)
		}
	}
	return text
}

// status describes a leg, but for its route and its clones.
func (d *Dock) status(r kv.Reader, leg *proto.AgentLeg, o outlook) *proto.AgentStatus {
	home := leg.GetHome()
	s := &proto.AgentStatus{
		Id:       leg.Id,
		Name:     leg.Name,
		Owner:    leg.Owner,
		State:    leg.State,
		Urgency:  leg.Urgency,
		Arrived:  leg.Arrived,
		Ended:    home.GetEnded(),
		Step:     leg.StepName,
		Site:     cmp.Or(home.GetAway(), leg.Site),
		Attempts: leg.Attempts,
		ExitCode: leg.Outcome.GetExitCode(),
		Position: o.position,
		Start:    o.start,
	}
	if home.GetAway() == "" && d.isHere(leg.Site) { // as for one that is away, it is the station that is named
		s.Site = d.site
	}
	if batch, number := agent.Member(leg.Id); batch != "" {
		s.Line = lineOf(r, batch, number)
	}
	var obstacle string
	if home.GetMembers() > 0 {
		s.Tally, obstacle = d.tally(r, leg)
	}
	switch {
	case leg.State == proto.AgentState_AGENT_STATE_DONE:
		s.Why = shortfall(r, leg)
	case leg.Outcome != nil:
		s.Why = agent.Explain(leg.Outcome)
	case home.GetHeld():
		s.Why = "waiting for the end of " + strings.Join(awaited(leg), ", ")
	case s.Tally != nil:
		s.Why = obstacle
		if s.Tally.Queued < s.Tally.Total {
			s.State = proto.AgentState_AGENT_STATE_RUNNING
		}
	case home.GetAgain():
		s.Why = "waiting for word from the hubs that its cancelled run has left " + home.Away
	case d.pauses.ends.Has(leg.Id):
		s.Why = fmt.Sprintf("pausing for %v before retry %d", agent.Pause(leg.Failures), leg.Failures)
	case home.GetClonesLeft() > 0:
		s.Why = fmt.Sprintf("waiting for %d of %d clones", home.ClonesLeft, home.Clones)
		// The agent is shown as running if any clone is, and otherwise as moving if any is.
		for _, id := range cloneIDs(leg) {
			state := LoadLeg(r, id).GetState()
			underWay := !state.Final() && state != proto.AgentState_AGENT_STATE_QUEUED
			if underWay && s.State != proto.AgentState_AGENT_STATE_RUNNING {
				s.State = state
			}
		}
	case leg.State == proto.AgentState_AGENT_STATE_RUNNING:
	case leg.State == proto.AgentState_AGENT_STATE_MOVING && home.GetParcel() > d.confirmed:
		s.Why = "waiting for the hubs to take it to " + s.Site
	case leg.State == proto.AgentState_AGENT_STATE_MOVING:
		s.Why = "waiting for " + s.Site + " to take it from the hubs"
	case o.live != nil && o.blocked:
		if t := loadTrip(r, leg.Id); t != nil {
			s.Why = "waiting for the lock " + strings.Join(t.step().Locks, ",")
		}
	case d.isDormant(leg.Id):
		s.Why = "waiting for its turn in its batch"
	default:
		s.Why = cmp.Or(d.obstacle(leg.Id), home.GetObstacle(), "waiting for a slot")
	}
	return s
}

// Show describes a leg in full. Only an admin learns the names of workers.
func (d *Dock) Show(r kv.Reader, now int64, caller *proto.Identity, id string) (*proto.AgentStatus, error) {
	leg, err := d.find(r, caller, id)
	if err != nil {
		return nil, err
	}
	forecast := sync.OnceValue(func() []outlook { return d.forecast(now) })
	describe := func(leg *proto.AgentLeg) *proto.AgentStatus {
		var o outlook
		if a := d.agents[leg.Id]; a != nil && !a.started {
			all := forecast()
			o = all[slices.IndexFunc(all, func(o outlook) bool { return o.live == a })]
		}
		s := d.status(r, leg, o)
		s.Route = leg.Route
		if caller.Role != proto.Role_ROLE_ADMIN {
			for _, visit := range s.Route {
				visit.Worker = ""
			}
		}
		return s
	}
	s := describe(leg)
	for _, id := range cloneIDs(leg) {
		if clone := LoadLeg(r, id); clone != nil {
			s.Clones = append(s.Clones, describe(clone))
		}
	}
	size := 0
	for member := range d.notable(r, leg) {
		s.Members = append(s.Members, d.status(r, member, outlook{}))
		size += proto.Size(s.Members[len(s.Members)-1])
		if size > listBytes/2 {
			break
		}
	}
	s.After = leg.Home.GetAfter()
	s.Programs = programs(r, leg.Id, s.Line)
	return s, nil
}

// programs says what the steps of a leg run. For a member of a batch of lines, the arguments have its line in them.
func programs(r kv.Reader, id string, line []byte) (list []*proto.AgentProgram) {
	plan, _ := agent.PlanOf(signedBody(r, id)) // it has no steps if the body is gone
	for _, step := range plan.Steps {
		args := step.Args
		// Long lines in many steps would not fit in a frame, and the line is shown by itself too.
		if line != nil && plan.Batch.GetLines() != nil && (len(plan.Steps) == 1 || len(line) <= 256) {
			args = agent.Fill(step, line)
		}
		list = append(list, &proto.AgentProgram{Step: step.Name, Service: step.Service, ModuleHash: step.Module.GetHash(), Args: args})
	}
	return list
}

// Workers describes the workers, in order of arrival.
func (d *Dock) Workers() (list []*proto.WorkerStatus) {
	for _, w := range d.workers {
		waiting := w.blocked + w.leaving
		for _, l := range w.lines {
			waiting += l.Len()
		}
		list = append(list, &proto.WorkerStatus{
			Name:    w.name,
			Offer:   w.offer,
			Running: uint32(len(w.agents) - waiting),
			Waiting: uint32(waiting),
			Speed:   1 / w.pace(),
		})
	}
	return list
}
