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

// listBytes keeps a listing within a frame.
const listBytes = 1 << 20

// News returns what a follower has yet to hear of an agent.
func (d *Dock) News(r kv.Reader, caller *proto.Identity, f *proto.AgentAsk_Follow) (*proto.AgentAnswer_News, error) {
	leg, err := d.find(r, caller, agent.Root(f.Id))
	if err != nil {
		return nil, err
	}
	news := &proto.AgentAnswer_News{Log: readLog(r, leg.Id, f.LogOffset, logPiece), Attempts: leg.Attempts}
	// The outcome comes only with the end of the log, since a follower stops when it has that.
	if f.LogOffset+uint64(len(news.Log)) >= kv.Number(r, logSizes.Text(leg.Id)) {
		news.Outcome = leg.Outcome
	}
	news.Obstacle = cmp.Or(d.obstacle(leg.Id), leg.Home.GetObstacle())
	for _, id := range cloneIDs(leg) {
		if news.Obstacle == "" && leg.Home.ClonesLeft > 0 {
			news.Obstacle = cmp.Or(d.obstacle(id), LoadLeg(r, id).GetHome().GetObstacle())
		}
	}
	return news, nil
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
		if s := d.sites[name]; name != d.site && s.Open && meets(needs(s.Labels, s.Services, s.Dirs), a.needs) {
			return text + ", or run it with --site " + name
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
	switch {
	case leg.State == proto.AgentState_AGENT_STATE_DONE:
		s.Why = shortfall(r, leg)
	case leg.Outcome != nil:
		s.Why = agent.Explain(leg.Outcome)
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
	return s, nil
}

// List describes up to limit of a caller's legs: the live ones as in forecast, then those that are absent,
// and then the agents that have ended, newest first. It reports whether there are more.
func (d *Dock) List(r kv.Reader, now int64, caller *proto.Identity, limit int) (list []*proto.AgentStatus, more bool) {
	size := 0
	add := func(id, owner string, o outlook) (full bool) {
		if !owns(caller, owner) {
			return false
		}
		if len(list) >= limit || size > listBytes {
			return true
		}
		if leg := LoadLeg(r, id); leg != nil {
			list = append(list, d.status(r, leg, o))
			size += proto.Size(list[len(list)-1])
		}
		return false
	}
	for _, o := range d.forecast(now) {
		if full := add(o.id, o.owner, o); full {
			return list, true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(d.absent)) {
		if full := add(id, d.absent[id], outlook{}); full {
			return list, true
		}
	}
	for key, owner := range r.Scan(latest, latest.End()) {
		id := string(key[len(latest)+8:]) // after the time
		if full := add(id, string(owner), outlook{}); full {
			return list, true
		}
	}
	return list, false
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
