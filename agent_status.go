package baton

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/agent"
)

// surveyPatience is how long a listing waits for another site.
const surveyPatience = 4 * time.Second

// AgentStatus describes an agent, or one of its clones.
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
	// Route has its latest 100 attempts. It and Clones are filled in by [Client.Agent] alone.
	Route  []Visit
	Clones []AgentStatus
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

func moment(nanoseconds int64) time.Time {
	if nanoseconds == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanoseconds)
}

func agentStatus(s *proto.AgentStatus) AgentStatus {
	status := AgentStatus{
		ID: s.Id, Name: s.Name, Owner: s.Owner, State: agent.StateName(s.State), Urgency: int(s.Urgency), Step: s.Step, Site: s.Site, Why: s.Why,
		Position: int(s.Position), Start: moment(s.Start), Arrived: moment(s.Arrived), Ended: moment(s.Ended),
		Attempts: int(s.Attempts), ExitCode: int(s.ExitCode),
	}
	for _, v := range s.Route {
		status.Route = append(status.Route, Visit{v.Step, v.Site, v.Worker, agent.StateName(v.State), moment(v.Started), time.Duration(v.Took)})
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

// Agent describes one of the caller's agents, from any station. An admin may see any.
func (c *Client) Agent(ctx context.Context, id string) (AgentStatus, error) {
	answer, err := c.askHome(ctx, id, &proto.AgentAsk{Body: &proto.AgentAsk_Show{Show: id}})
	if err != nil || len(answer.GetAgents()) != 1 {
		return AgentStatus{}, cmp.Or(err, wire.Unexpected())
	}
	// Only the site where a leg waits knows its place there. If that does not answer, the home's word stands.
	ctx, cancel := context.WithTimeout(ctx, surveyPatience)
	defer cancel()
	var asks sync.WaitGroup
	status := answer.Agents[0]
	for _, s := range append([]*proto.AgentStatus{status}, status.Clones...) {
		if home, _ := agent.Home(id); s.Site != home && s.State == proto.AgentState_AGENT_STATE_QUEUED {
			asks.Go(func() {
				there, err := c.askDock(ctx, s.Site, &proto.AgentAsk{Body: &proto.AgentAsk_Show{Show: s.Id}})
				if seen := there.GetAgents(); err == nil && len(seen) == 1 && seen[0].State == s.State {
					s.Why, s.Position, s.Start = seen[0].Why, seen[0].Position, seen[0].Start
				}
			})
		}
	}
	asks.Wait()
	return agentStatus(status), nil
}

// CancelAgent ends an agent and stops its steps. It does nothing to one that has ended.
func (c *Client) CancelAgent(ctx context.Context, id string) error {
	_, err := c.askHome(ctx, id, &proto.AgentAsk{Body: &proto.AgentAsk_Cancel{Cancel: id}})
	return err
}

// SetUrgency changes an agent's urgency, from 0 to 100, for the steps that have yet to start. It keeps its age.
func (c *Client) SetUrgency(ctx context.Context, id string, urgency int) error {
	err := agent.CheckUrgency(urgency)
	if err == nil {
		_, err = c.askHome(ctx, id, &proto.AgentAsk{Body: &proto.AgentAsk_Urgency_{Urgency: &proto.AgentAsk_Urgency{Id: id, Urgency: uint32(urgency)}}})
	}
	return err
}

// AgentList is the caller's agents, or for an admin everybody's.
type AgentList struct {
	// Agents are those that run, then those that wait for a slot, soonest first, then the others that are
	// unfinished, and then those that have ended, latest first. A clone is listed until it ends.
	Agents []AgentStatus
	// More says that the limit cut the list short.
	More bool
	// Silent names the sites that did not answer.
	Silent []string
}

// Agents lists up to limit agents, and at most 5,000 from each site. With "" it asks every site.
func (c *Client) Agents(ctx context.Context, site string, limit int) (AgentList, error) {
	answers, silent, err := c.survey(ctx, site, &proto.AgentAsk{Body: &proto.AgentAsk_List{List: unsigned(limit)}})
	list, seen := AgentList{Silent: silent}, map[string]int{}
	for _, from := range slices.Sorted(maps.Keys(answers)) {
		list.More = list.More || answers[from].GetMore()
		for _, s := range answers[from].GetAgents() {
			home, _ := agent.Home(s.Id)
			switch i, twice := seen[s.Id]; {
			case !twice:
				seen[s.Id], list.Agents = len(list.Agents), append(list.Agents, agentStatus(s))
			case s.State.Final() || (from != home && list.Agents[i].Ended.IsZero()): // until the end, its host knows more than its home
				list.Agents[i] = agentStatus(s)
			}
		}
	}
	stage := func(s AgentStatus) int {
		return slices.Index([]bool{s.State == "running", s.Position > 0, s.Ended.IsZero(), true}, true)
	}
	slices.SortStableFunc(list.Agents, func(a, b AgentStatus) int {
		return cmp.Or(cmp.Compare(stage(a), stage(b)), a.Start.Compare(b.Start), b.Ended.Compare(a.Ended))
	})
	if limit >= 0 && len(list.Agents) > limit {
		list.Agents, list.More = list.Agents[:limit], true
	}
	return list, err
}

// survey makes a request of one site, or with "" of all at once, and returns their answers by name.
func (c *Client) survey(ctx context.Context, site string, ask *proto.AgentAsk) (answers map[string]*proto.AgentAnswer, silent []string, err error) {
	if site != "" {
		answer, err := c.askDock(ctx, site, ask)
		return map[string]*proto.AgentAnswer{site: answer}, nil, err
	}
	sites, err := c.Sites(ctx)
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

// Sites returns what each site last published, by name.
func (c *Client) Sites(ctx context.Context) (sites []Site, err error) {
	answer, err := c.askDock(ctx, "", &proto.AgentAsk{Body: &proto.AgentAsk_Sites{}})
	for _, s := range answer.GetSites() {
		sites = append(sites, Site{s.Name, s.Open, s.Services, s.Labels, s.Dirs})
	}
	return sites, err
}
