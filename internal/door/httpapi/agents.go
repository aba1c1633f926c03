package httpapi

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/identity"
)

const (
	// agentBody has room for the largest module and the largest input, in base64.
	agentBody = 112 << 20
	// submitPatience lets the station write that much to its disk.
	submitPatience = 5 * patience
)

var agentRoutes = []route{
	{method: http.MethodPost, path: "/v1/agents", service: identity.Agent, quota: requests, maxBody: agentBody, handler: answers(submit)},
	{method: http.MethodGet, path: "/v1/agents/{id}", service: identity.Agent, quota: requests, handler: answers(showAgent)},
	{method: http.MethodGet, path: "/v1/agents/{id}/logs", service: identity.Agent, quota: streams, query: []string{"follow"}, handler: writes[none](agentLog)},
	{method: http.MethodGet, path: "/v1/agents/{id}/result", service: identity.Agent, quota: streams, query: []string{"wait"}, handler: answers(agentResult)},
	{method: http.MethodPost, path: "/v1/agents/{id}/cancel", service: identity.Agent, quota: requests, handler: answers(cancelAgent)},
}

type submission struct {
	Name        string            `json:"name"`
	Service     string            `json:"service"`
	Module      []byte            `json:"module"`
	Args        []string          `json:"args"`
	Env         map[string]string `json:"env"`
	Input       *string           `json:"input"`
	InputBase64 []byte            `json:"input_base64"`
	Files       map[string][]byte `json:"files"`
	Site        string            `json:"site"`
	Labels      []string          `json:"labels"`
	Dirs        []string          `json:"dirs"`
	Locks       []string          `json:"locks"`
	Urgency     *int              `json:"urgency"`
	Cost        seconds           `json:"cost"`
	Timeout     seconds           `json:"timeout"`
	Memory      int64             `json:"memory"`
	Retries     int               `json:"retries"`
	Once        bool              `json:"once"`
}

type submitted struct {
	ID string `json:"id"`
}

// submit leaves the key's rights to the dock and the workers, which check them with its signature.
func submit(c *call, in submission) (submitted, error) {
	input, badInput := either(in.Input, in.InputBase64, "input", "input_base64")
	key, badKey := c.idempotencyKey()
	if err := cmp.Or(badInput, badKey); err != nil {
		return submitted{}, err
	}
	if in.Memory < 0 {
		return submitted{}, fault.Invalid.Errorf(`the field "memory" must be a number of bytes`)
	}
	a := baton.Agent{
		Name: in.Name, Service: in.Service, Module: in.Module, Args: in.Args, Input: input, Files: in.Files, Key: key,
		Site: in.Site, Labels: in.Labels, Dirs: in.Dirs, Locks: in.Locks, Urgency: in.Urgency,
		Cost: time.Duration(in.Cost), Timeout: time.Duration(in.Timeout), Memory: in.Memory, Retries: in.Retries, Once: in.Once,
	}
	for _, name := range slices.Sorted(maps.Keys(in.Env)) { // in order, so that a retry signs the same plan
		if strings.Contains(name, "=") {
			return submitted{}, fault.Invalid.Errorf(`%.100q is not a variable's name; write "env" as {"NAME": "VALUE"}`, name)
		}
		a.Env = append(a.Env, name+"="+in.Env[name])
	}
	// A submission that is given up cancels its agent, which is not what a caller who hung up and will retry wants to find.
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(c.ctx), submitPatience, errNoAnswer)
	defer cancel()
	id, err := c.client.Submit(ctx, a)
	if err == nil {
		c.status = http.StatusCreated
		c.w.Header().Set("Location", "/v1/agents/"+url.PathEscape(id))
	}
	return submitted{id}, err
}

// agent returns the agent in the path. Another site would show any agent to a key of an admin's, however narrow.
func (c *call) agent() (baton.AgentStatus, error) {
	s, err := c.client.Agent(c.ctx, c.r.PathValue("id"))
	if err != nil || c.id.Role == proto.Role_ROLE_ADMIN {
		return s, err
	}
	if s.Owner != c.id.Name {
		return baton.AgentStatus{}, fault.Denied.Errorf("the agent %s is not %s's; use its owner's key, or an admin's that lists no rights", s.ID, c.id.Name)
	}
	for i := range s.Route {
		s.Route[i].Worker = ""
	}
	return s, nil
}

type agentJSON struct {
	ID       string      `json:"id"`
	Name     string      `json:"name"`
	Owner    string      `json:"owner"`
	State    string      `json:"state"`
	Urgency  int         `json:"urgency"`
	Step     string      `json:"step"`
	Site     string      `json:"site"`
	Why      string      `json:"why,omitempty"`
	Position int         `json:"position,omitempty"`
	Start    time.Time   `json:"estimated_start,omitzero"`
	Arrived  time.Time   `json:"arrived"`
	Ended    time.Time   `json:"ended,omitzero"`
	Attempts int         `json:"attempts"`
	ExitCode int         `json:"exit_code"`
	Route    []visitJSON `json:"route"`
}

type visitJSON struct {
	Step    string    `json:"step"`
	Site    string    `json:"site"`
	Worker  string    `json:"worker,omitempty"`
	State   string    `json:"state"`
	Started time.Time `json:"started"`
	Seconds seconds   `json:"seconds"`
}

func showAgent(c *call, _ none) (agentJSON, error) {
	s, err := c.agent()
	route := each(s.Route, func(v baton.Visit) visitJSON {
		return visitJSON{v.Step, v.Site, v.Worker, v.State, v.Started.UTC(), seconds(v.Took)}
	})
	return agentJSON{
		s.ID, s.Name, s.Owner, s.State, s.Urgency, s.Step, s.Site, s.Why, s.Position,
		s.Start.UTC(), s.Arrived.UTC(), s.Ended.UTC(), s.Attempts, s.ExitCode, route,
	}, err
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
	ID           string            `json:"id"`
	State        string            `json:"state"`
	ExitCode     *int              `json:"exit_code,omitempty"`
	Attempts     int               `json:"attempts"`
	Output       *string           `json:"output,omitempty"`
	OutputBase64 []byte            `json:"output_base64,omitempty"`
	Files        map[string][]byte `json:"files,omitempty"`
	Failure      wire.Cause        `json:"failure,omitzero"`
}

func agentResult(c *call, _ none) (out agentOutcome, err error) {
	wait, err := parameter(c, "wait", secondsHint, parseSeconds)
	if err != nil {
		return out, err
	}
	s, err := c.agent()
	if err == nil && s.Ended.IsZero() {
		if err = c.awaitEnd(s.ID, wait); errors.Is(err, context.DeadlineExceeded) {
			c.status = http.StatusAccepted
			if s, err = c.agent(); s.Ended.IsZero() {
				return agentOutcome{ID: s.ID, State: s.State, Attempts: s.Attempts}, err
			}
			c.status = http.StatusOK
		}
	}
	if err == nil {
		err = c.reserve(agent.MaxState)
	}
	if err != nil {
		return out, err
	}
	c.watchdog.Reset(submitPatience) // the result may be large, and at another site
	r, err := c.client.Wait(c.ctx, s.ID, baton.Follower{})
	if r.State == "" {
		return out, err
	}
	out = agentOutcome{ID: r.ID, State: r.State, ExitCode: &r.ExitCode, Attempts: r.Attempts, Files: agent.WithTextPaths(r.Files)}
	if out.Output, out.OutputBase64 = textOr(r.Output); err != nil {
		out.Failure = wire.ProblemOf(err).Error
	}
	return out, nil
}

// awaitEnd fails with context.DeadlineExceeded if the agent outlasts wait.
func (c *call) awaitEnd(id string, wait *seconds) error {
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
	s, err := c.agent()
	if err == nil {
		err = c.client.CancelAgent(c.ctx, s.ID)
	}
	return none{}, err
}
