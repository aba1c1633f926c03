package httpapi

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/door/shape"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/identity"
)

const (
	// agentBody has room for the largest module and the largest input, in base64.
	agentBody = 112 << 20
	// submitPatience lets the station write that much to its disk.
	submitPatience = 5 * patience
	// listedAgents is how many a list has, unless its caller says otherwise.
	listedAgents = 100
)

var agentRoutes = []route{
	{method: http.MethodGet, path: "/v1/agents", service: identity.Agent, quota: requests, query: []string{"site", "state", "batch", "limit"}, handler: answers(listAgents)},
	{method: http.MethodPost, path: "/v1/agents", service: identity.Agent, quota: requests, maxBody: agentBody, handler: answers(submit)},
	{method: http.MethodGet, path: "/v1/agents/{id}", service: identity.Agent, quota: requests, handler: answers(showAgent)},
	{method: http.MethodGet, path: "/v1/agents/{id}/logs", service: identity.Agent, quota: streams, query: []string{"follow"}, handler: writes[none](agentLog)},
	{method: http.MethodGet, path: "/v1/agents/{id}/result", service: identity.Agent, quota: streams, query: []string{"wait"}, handler: answers(agentResult)},
	{method: http.MethodPost, path: "/v1/agents/{id}/cancel", service: identity.Agent, quota: requests, handler: answers(cancelAgent)},
	{method: http.MethodGet, path: "/v1/agents/{id}/results", service: identity.Agent, quota: streams, query: []string{"from", "wait"}, handler: answers(batchResults)},
	{method: http.MethodPost, path: "/v1/agents/{id}/retry", service: identity.Agent, quota: requests, handler: answers(retryAgent)},
	{method: http.MethodPost, path: "/v1/agents/{id}/urgency", service: identity.Agent, quota: requests, handler: answers(setUrgency)},
}

type submission struct {
	Name          string            `json:"name"`
	Service       string            `json:"service"`
	Module        []byte            `json:"module"`
	Args          []string          `json:"args"`
	Env           map[string]string `json:"env"`
	Input         *string           `json:"input"`
	InputBase64   []byte            `json:"input_base64"`
	Files         map[string][]byte `json:"files"`
	Site          string            `json:"site"`
	Labels        []string          `json:"labels"`
	Dirs          []string          `json:"dirs"`
	Locks         []string          `json:"locks"`
	Urgency       *int              `json:"urgency"`
	Cost          shape.Seconds     `json:"cost"`
	Timeout       shape.Seconds     `json:"timeout"`
	Memory        int64             `json:"memory"`
	Retries       int               `json:"retries"`
	Once          bool              `json:"once"`
	Each          []string          `json:"each"`
	EverySite     bool              `json:"every_site"`
	AtOnce        int               `json:"at_once"`
	After         []string          `json:"after"`
	IgnoreResults bool              `json:"ignore_results"`
}

type submitted struct {
	ID         string   `json:"id"`
	OutOfReach []string `json:"out_of_reach,omitempty"`
}

// agentFrom returns the agent that a request describes.
func (c *call) agentFrom(in submission) (baton.Agent, error) {
	input, err := either(in.Input, in.InputBase64, "input", "input_base64")
	if err != nil {
		return baton.Agent{}, err
	}
	key, err := c.idempotencyKey()
	if err != nil {
		return baton.Agent{}, err
	}
	if in.Memory < 0 {
		return baton.Agent{}, fault.Invalid.Errorf(`the field "memory" must be a number of bytes`)
	}
	a := baton.Agent{
		Name: in.Name, Service: in.Service, Module: in.Module, Args: in.Args, Input: input, Files: in.Files, Key: key,
		Site: in.Site, Labels: in.Labels, Dirs: in.Dirs, Locks: in.Locks, Urgency: in.Urgency,
		Cost: time.Duration(in.Cost), Timeout: time.Duration(in.Timeout), Memory: in.Memory, Retries: in.Retries, Once: in.Once,
		Each: in.Each, EverySite: in.EverySite, AtOnce: in.AtOnce, After: in.After, IgnoreResults: in.IgnoreResults,
	}
	for _, name := range slices.Sorted(maps.Keys(in.Env)) { // in order, so that a retry signs the same plan
		if strings.Contains(name, "=") {
			return baton.Agent{}, fault.Invalid.Errorf(`%.100q is not a variable's name; write "env" as {"NAME": "VALUE"}`, name)
		}
		a.Env = append(a.Env, name+"="+in.Env[name])
	}
	return a, nil
}

func submit(c *call, in submission) (submitted, error) {
	a, err := c.agentFrom(in)
	if err != nil {
		return submitted{}, err
	}
	// A submission that is given up cancels its agent, which is not what a caller who hung up and will retry wants to find.
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(c.ctx), submitPatience, errNoAnswer)
	defer cancel()
	id, err := c.client.Submit(ctx, a)
	if err != nil {
		return submitted{}, err
	}
	c.status = http.StatusCreated
	c.w.Header().Set("Location", "/v1/agents/"+url.PathEscape(id))
	answer := submitted{ID: id}
	if a.EverySite {
		status, _ := c.client.Agent(ctx, id) // the batch has been accepted, whatever comes of this
		answer.OutOfReach = status.OutOfReach
	}
	return answer, nil
}

type agentList struct {
	Agents []shape.ListedAgent `json:"agents"`
	More   bool                `json:"more,omitempty"`
	Silent []string            `json:"silent,omitempty"`
}

func listAgents(c *call, _ none) (agentList, error) {
	limit, err := c.number("limit")
	if err != nil {
		return agentList{}, err
	}
	most := min(*cmp.Or(limit, new(uint64(listedAgents))), math.MaxInt32)
	query := c.r.URL.Query()
	filter := baton.AgentFilter{Site: query.Get("site"), State: query.Get("state"), Batch: query.Get("batch")}
	list, err := c.client.FindAgents(c.ctx, filter, int(most))
	return agentList{Agents: shape.Each(list.Agents, shape.ListedAgentOf), More: list.More, Silent: list.Silent}, err
}

// agent returns the agent in the path.
func (c *call) agent() (baton.AgentStatus, error) { return c.client.Agent(c.ctx, c.r.PathValue("id")) }

func showAgent(c *call, _ none) (shape.Agent, error) {
	s, err := c.agent()
	return shape.AgentOf(s), err
}

func agentLog(c *call, _ none) error {
	flag, err := c.flag("follow")
	if err != nil {
		return err
	}
	s, err := c.agent()
	if err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	follow := flag != nil && *flag && c.r.Method != http.MethodHead
	if follow {
		c.watchdog.Stop()
		if _, err := (live{c}).Write(nil); err != nil {
			return err
		}
	}
	return c.client.AgentLog(c.ctx, s.ID, follow, baton.Follower{Log: live{c}})
}

type agentOutcome struct {
	shape.Outcome
	Output       *string           `json:"output,omitempty"`
	OutputBase64 []byte            `json:"output_base64,omitempty"`
	Files        map[string][]byte `json:"files,omitempty"`
	Tally        shape.Tally       `json:"tally,omitzero"`
}

func outcomeOf(result baton.Result, failure error) agentOutcome {
	output := shape.DataOf(result.Output)
	return agentOutcome{
		Outcome: shape.OutcomeOf(result, failure), Output: output.Text, OutputBase64: output.Base64,
		Files: agent.WithTextPaths(result.Files), Tally: shape.Tally(result.Tally),
	}
}

func agentResult(c *call, _ none) (agentOutcome, error) {
	wait, err := parameter(c, "wait", secondsHint, shape.ParseSeconds)
	if err != nil {
		return agentOutcome{}, err
	}
	s, err := c.agent()
	if err != nil {
		return agentOutcome{}, err
	}
	if !s.Ended.IsZero() {
		return c.collect(s.ID)
	}
	err = c.awaitEnd(s.ID, wait)
	if err == nil {
		return c.collect(s.ID)
	}
	if !errors.Is(err, context.DeadlineExceeded) {
		return agentOutcome{}, err
	}

	// The wait is over. The caller is told the agent's state as it is now, and it may just have ended.
	s, err = c.agent()
	if err != nil {
		return agentOutcome{}, err
	}
	if !s.Ended.IsZero() {
		return c.collect(s.ID)
	}
	c.status = http.StatusAccepted
	return agentOutcome{Outcome: shape.Outcome{ID: s.ID, State: s.State, Attempts: s.Attempts}, Tally: shape.Tally(s.Tally)}, nil
}

// collect fetches the result of an agent or a batch that has ended. The agent's own failure is part of that, and no error.
func (c *call) collect(id string) (agentOutcome, error) {
	if err := c.reserve(agent.MaxState); err != nil {
		return agentOutcome{}, err
	}
	c.watchdog.Reset(submitPatience) // the result may be large, and at another site
	members := joinedBatch{files: map[string][]byte{}}
	result, err := c.client.Wait(c.ctx, id, baton.Follower{Collect: members.add})
	if result.State == "" {
		return agentOutcome{}, err
	}
	if result.Tally.Total > 0 {
		result.Output = members.output
		result.Files = members.files
	}
	return outcomeOf(result, err), nil
}

// awaitEnd fails with context.DeadlineExceeded if the agent outlasts wait.
func (c *call) awaitEnd(id string, wait *shape.Seconds) error {
	c.watchdog.Stop()
	defer c.watchdog.Reset(patience)
	ctx := c.ctx
	if wait != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(*wait))
		defer cancel()
	}
	return c.client.AgentLog(ctx, id, true, baton.Follower{})
}

func cancelAgent(c *call, _ none) (none, error) {
	return none{}, c.client.CancelAgent(c.ctx, c.r.PathValue("id"))
}
