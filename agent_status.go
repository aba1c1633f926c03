package baton

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/identity"
)

// surveyPatience is how long a listing waits for another site.
const surveyPatience = 4 * time.Second

// AgentStatus describes an agent, one of its clones, or a batch.
type AgentStatus struct {
	ID, Name, Owner string
	// State is queued, running or moving, or one of the final done, failed, timed_out, cancelled and lost.
	State   string
	Urgency int
	// Step is the one that is running or next, or else the last, and Site is where the agent is or is going.
	Step, Site string
	// Why says what it waits for, or why it did not succeed.
	Why string
	// Position counts from 1 among those that wait for a slot at its site, and Start is when it should get one,
	// going by declared costs and measured speeds. Both are zero if it waits for anything else.
	Position int
	Start    time.Time

	Arrived, Ended     time.Time
	Attempts, ExitCode int
	// Tally is set for a batch.
	Tally Tally
	// For an agent of a batch, Batch is that batch's id, and Line is the line or the site that the agent was made for.
	Batch, Line string

	// Route has its latest 100 attempts. It and the rest are filled in by [Client.Agent] alone.
	Route  []Visit
	Clones []AgentStatus
	// Programs says what each step runs, and After which agents it runs after.
	Programs []Program
	After    []string
	// Members has the first 100 agents of a batch that did not succeed, and the first 100 that are under way.
	// A batch at every site has all of its agents here.
	Members []AgentStatus
	// OutOfReach names the sites that those Members are at or are going to, and that do not answer.
	OutOfReach []string
}

// Program is what a step runs.
type Program struct {
	Step string
	// One of these is set: the name of a service, or the SHA-256 hash of a module in hexadecimal.
	Service, Module string
	Args            []string
}

// Visit is one attempt at a step.
type Visit struct {
	Step, Site string
	// Worker is told only to an admin.
	Worker  string
	State   string
	Started time.Time
	// Took is how long the program ran, without fetching and compiling.
	Took time.Duration
}

// moment converts a time from the wire, where 0 means none.
func moment(nanoseconds int64) time.Time {
	if nanoseconds == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanoseconds)
}

func agentStatus(s *proto.AgentStatus) AgentStatus {
	status := AgentStatus{
		ID:       s.Id,
		Name:     s.Name,
		Owner:    s.Owner,
		State:    agent.StateName(s.State),
		Urgency:  int(s.Urgency),
		Step:     s.Step,
		Site:     s.Site,
		Why:      s.Why,
		Position: int(s.Position),
		Start:    moment(s.Start),
		Arrived:  moment(s.Arrived),
		Ended:    moment(s.Ended),
		Attempts: int(s.Attempts),
		ExitCode: int(s.ExitCode),
		Tally:    tallyOf(s.Tally),
		Line:     string(s.Line),
		After:    s.After,
	}
	status.Batch, _ = agent.Member(s.Id)
	for _, p := range s.Programs {
		program := Program{Step: p.Step, Service: p.Service, Module: hex.EncodeToString(p.ModuleHash)}
		for _, arg := range p.Args {
			program.Args = append(program.Args, string(arg))
		}
		status.Programs = append(status.Programs, program)
	}
	for _, member := range s.Members {
		status.Members = append(status.Members, agentStatus(member))
	}
	for _, v := range s.Route {
		status.Route = append(status.Route, Visit{
			Step:    v.Step,
			Site:    v.Site,
			Worker:  v.Worker,
			State:   agent.StateName(v.State),
			Started: moment(v.Started),
			Took:    time.Duration(v.Took),
		})
	}
	for _, clone := range s.Clones {
		status.Clones = append(status.Clones, agentStatus(clone))
	}
	return status
}

// askHome makes a request of an agent's home.
func (c *Client) askHome(ctx context.Context, id string, ask *proto.AgentAsk) (*proto.AgentAnswer, error) {
	home, err := agent.Home(id)
	if err != nil {
		return nil, err
	}
	return c.askDock(ctx, home, ask)
}

// Agent describes one of the caller's agents or batches, from any station. An admin may see any.
func (c *Client) Agent(ctx context.Context, id string) (AgentStatus, error) {
	answer, err := c.askHome(ctx, id, &proto.AgentAsk{Body: &proto.AgentAsk_Show{Show: id}})
	if err != nil || len(answer.GetAgents()) != 1 {
		return AgentStatus{}, cmp.Or(err, wire.Unexpected())
	}
	status := answer.Agents[0]
	home, _ := agent.Home(id) // askHome has checked the id
	sites := awaitedSites(status, home)

	ctx, cancel := context.WithTimeout(ctx, surveyPatience)
	defer cancel()
	var asks sync.WaitGroup
	for _, s := range append([]*proto.AgentStatus{status}, status.Clones...) {
		waitsElsewhere := s.Site != home && s.State == proto.AgentState_AGENT_STATE_QUEUED
		if waitsElsewhere {
			asks.Go(func() { c.fillInPlace(ctx, s) })
		}
	}
	outOfReach := c.outOfReach(ctx, sites)
	asks.Wait()
	described := agentStatus(status)
	described.OutOfReach = outOfReach
	return described, nil
}

// awaitedSites returns the other sites that a batch's members are at or are going to.
func awaitedSites(status *proto.AgentStatus, home string) (sites []string) {
	for _, s := range status.Members {
		if !s.State.Final() && s.Site != home {
			sites = append(sites, s.Site)
		}
	}
	slices.Sort(sites)
	return slices.Compact(sites)
}

// outOfReach returns those of some sites that do not answer before ctx ends.
func (c *Client) outOfReach(ctx context.Context, sites []string) []string {
	var asks sync.WaitGroup
	for i, site := range sites {
		asks.Go(func() {
			_, err := c.askDock(ctx, site, &proto.AgentAsk{Body: &proto.AgentAsk_Sites{}})
			if !errors.Is(err, fault.Unavailable) && !errors.Is(err, context.DeadlineExceeded) {
				sites[i] = ""
			}
		})
	}
	asks.Wait()
	return slices.DeleteFunc(sites, func(site string) bool { return site == "" })
}

// fillInPlace adds the place in the queue to the status of an agent or a clone that waits away from its home.
// Only the site where it waits knows that. If that site does not answer, or disagrees about its state, the home's word stands.
func (c *Client) fillInPlace(ctx context.Context, s *proto.AgentStatus) {
	answer, err := c.askDock(ctx, s.Site, &proto.AgentAsk{Body: &proto.AgentAsk_Show{Show: s.Id}})
	if err != nil || len(answer.GetAgents()) != 1 {
		return
	}
	there := answer.Agents[0]
	if there.State == s.State {
		s.Why = there.Why
		s.Position = there.Position
		s.Start = there.Start
	}
}

// CancelAgent ends an agent or a batch, and stops its steps. It does nothing to one that has ended.
func (c *Client) CancelAgent(ctx context.Context, id string) error {
	_, err := c.askHome(ctx, id, &proto.AgentAsk{Body: &proto.AgentAsk_Cancel{Cancel: id}})
	return err
}

// Retry runs an agent again if it has ended without success, or those agents of a batch that have, and returns how many.
// Each keeps its id, and starts at the step that failed. [Client.Wait] then gives the new result.
func (c *Client) Retry(ctx context.Context, id string) (count int, err error) {
	retry := &proto.AgentAsk_Retry{Id: id, Nonce: identity.RandomNumber()}
	answer, err := c.askHome(ctx, id, &proto.AgentAsk{Body: &proto.AgentAsk_Retry_{Retry: retry}})
	return int(answer.GetRetried()), err
}

// SetUrgency changes the urgency of an agent or a batch, from 0 to 100, for the steps that have yet to start. It keeps its age.
func (c *Client) SetUrgency(ctx context.Context, id string, urgency int) error {
	if err := agent.CheckUrgency(urgency); err != nil {
		return err
	}
	change := &proto.AgentAsk_Urgency{Id: id, Urgency: uint32(urgency)}
	_, err := c.askHome(ctx, id, &proto.AgentAsk{Body: &proto.AgentAsk_Urgency_{Urgency: change}})
	return err
}

// AgentList is the caller's agents, or for an admin everybody's.
type AgentList struct {
	// Agents are those that run, then those that wait for a slot, soonest first, then the others that are
	// unfinished, and then those that have ended, latest first. A clone is listed until it ends.
	// An agent of a batch is listed while it runs, or if a filter asks for its batch or for the way in which it failed.
	Agents []AgentStatus
	// More says that the limit cut the list short.
	More bool
	// Silent names the sites that did not answer.
	Silent []string
}

// Agents lists up to limit agents, and at most 5,000 from each site. With "" it asks every site.
func (c *Client) Agents(ctx context.Context, site string, limit int) (AgentList, error) {
	return c.FindAgents(ctx, AgentFilter{Site: site}, limit)
}

// AgentFilter narrows a listing by each of its fields that is set.
type AgentFilter struct {
	// Site is the only one to ask.
	Site  string
	State string
	// Batch is the id of the batch whose agents are wanted. They come in its own order, and from its home, whatever the Site.
	Batch string
}

// FindAgents is [Client.Agents] with a filter.
func (c *Client) FindAgents(ctx context.Context, filter AgentFilter, limit int) (AgentList, error) {
	search := &proto.AgentAsk_Search{Limit: unsigned(limit), Batch: filter.Batch}
	if filter.State != "" {
		state, err := agent.ParseState(filter.State)
		if err != nil {
			return AgentList{}, err
		}
		search.State = &state
	}
	ask := &proto.AgentAsk{Body: &proto.AgentAsk_Search_{Search: search}}
	if filter.Batch != "" {
		answer, err := c.askHome(ctx, filter.Batch, ask)
		return mergeAgents(map[string]*proto.AgentAnswer{"": answer}), err
	}
	answers, silent, err := c.survey(ctx, filter.Site, ask)
	list := mergeAgents(answers)
	list.Silent = silent
	slices.SortStableFunc(list.Agents, func(a, b AgentStatus) int {
		return cmp.Or(cmp.Compare(listRank(a), listRank(b)), a.Start.Compare(b.Start), b.Ended.Compare(a.Ended))
	})
	if limit >= 0 && len(list.Agents) > limit {
		list.Agents = list.Agents[:limit]
		list.More = true
	}
	return list, err
}

// mergeAgents joins the sites' listings. An agent that is away from its home is in two of them, and is listed once.
// Word that it has ended is believed from either. Until then, the site where it is knows more than its home.
func mergeAgents(answers map[string]*proto.AgentAnswer) (list AgentList) {
	places := map[string]int{} // in the list, by id
	for _, site := range slices.Sorted(maps.Keys(answers)) {
		answer := answers[site]
		if answer.GetMore() {
			list.More = true
		}
		for _, s := range answer.GetAgents() {
			i, listed := places[s.Id]
			if !listed {
				places[s.Id] = len(list.Agents)
				list.Agents = append(list.Agents, agentStatus(s))
				continue
			}
			home, _ := agent.Home(s.Id)
			knowsMore := site != home && list.Agents[i].Ended.IsZero()
			if s.State.Final() || knowsMore {
				list.Agents[i] = agentStatus(s)
			}
		}
	}
	return list
}

// listRank says in which part of an AgentList an agent goes.
func listRank(s AgentStatus) int {
	switch {
	case s.State == "running":
		return 0
	case s.Position > 0:
		return 1
	case s.Ended.IsZero():
		return 2
	default:
		return 3
	}
}

// survey makes a request of one site's stations, or with "" of all at once, and returns their answers by name.
//
// When it asks several, another station that fails or is slow is only named as silent. The client's own station has as long
// as ctx allows, and its failure is the survey's.
func (c *Client) survey(ctx context.Context, site string, ask *proto.AgentAsk) (answers map[string]*proto.AgentAnswer, silent []string, err error) {
	sites, err := c.docks(ctx) // after an error there are none, and the error is returned below
	if site != "" && err == nil {
		sites = slices.DeleteFunc(sites, func(s *proto.AgentSite) bool { return cmp.Or(s.Site, s.Name) != site })
		if len(sites) <= 1 {
			if len(sites) == 1 {
				site = sites[0].Name
			}
			answer, err := c.askDock(ctx, site, ask)
			return map[string]*proto.AgentAnswer{site: answer}, nil, err
		}
	}
	var (
		asks sync.WaitGroup
		mu   sync.Mutex
	)
	answers = map[string]*proto.AgentAnswer{}
	here, _ := c.Station()
	others, cancel := context.WithTimeout(ctx, surveyPatience)
	defer cancel()
	for _, s := range sites {
		asks.Go(func() {
			patience := others
			if s.Name == here {
				patience = ctx
			}
			answer, failure := c.askDock(patience, s.Name, ask)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case failure == nil:
				answers[s.Name] = answer
			case s.Name == here:
				err = failure
			default:
				silent = append(silent, s.Name)
			}
		})
	}
	asks.Wait()
	slices.Sort(silent)
	return answers, silent, err
}

// Site is what a site's workers offer between them.
type Site struct {
	Name string
	// Open says that some worker takes agents there, and so runs modules.
	Open                   bool
	Services, Labels, Dirs []string
}

// docks returns what each station last published.
func (c *Client) docks(ctx context.Context) ([]*proto.AgentSite, error) {
	answer, err := c.askDock(ctx, "", &proto.AgentAsk{Body: &proto.AgentAsk_Sites{}})
	return answer.GetSites(), err
}

// Sites returns what each site last published, by name.
func (c *Client) Sites(ctx context.Context) (sites []Site, err error) {
	docks, err := c.docks(ctx)
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	byName := map[string]Site{}
	for _, dock := range docks {
		name := cmp.Or(dock.Site, dock.Name)
		s := byName[name]
		byName[name] = Site{
			Name: name, Open: s.Open || dock.Open,
			Services: union(s.Services, dock.Services), Labels: union(s.Labels, dock.Labels), Dirs: union(s.Dirs, dock.Dirs),
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		sites = append(sites, byName[name])
	}
	return sites, err
}
