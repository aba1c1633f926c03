package shape

import (
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/agent"
)

// ListedAgent is an agent in a list, which does not tell of its route.
type ListedAgent struct {
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	Owner    string    `json:"owner"`
	State    string    `json:"state"`
	Urgency  int       `json:"urgency"`
	Step     string    `json:"step"`
	Site     string    `json:"site"`
	Why      string    `json:"why,omitempty"`
	Position int       `json:"position,omitempty"`
	Start    time.Time `json:"estimated_start,omitzero"`
	Arrived  time.Time `json:"arrived"`
	Ended    time.Time `json:"ended,omitzero"`
	Attempts int       `json:"attempts"`
	ExitCode int       `json:"exit_code"`
	Tally    Tally     `json:"tally,omitzero"`
	Batch    string    `json:"batch,omitempty"`
	Line     string    `json:"line,omitempty"`
}

// Tally counts the agents of a batch.
type Tally struct {
	Total     int `json:"total"`
	Queued    int `json:"queued"`
	Running   int `json:"running"`
	Done      int `json:"done"`
	Failed    int `json:"failed"`
	TimedOut  int `json:"timed_out"`
	Cancelled int `json:"cancelled"`
	Lost      int `json:"lost"`
}

// ListedAgentOf converts an agent in a list.
func ListedAgentOf(s baton.AgentStatus) ListedAgent {
	return ListedAgent{
		ID: s.ID, Name: s.Name, Owner: s.Owner, State: s.State, Urgency: s.Urgency, Step: s.Step, Site: s.Site, Why: s.Why,
		Position: s.Position, Start: s.Start.UTC(), Arrived: s.Arrived.UTC(), Ended: s.Ended.UTC(), Attempts: s.Attempts, ExitCode: s.ExitCode,
		Tally: Tally(s.Tally), Batch: s.Batch, Line: agent.EscapeStrayBytes(s.Line),
	}
}

// Agent is an agent in full.
type Agent struct {
	ListedAgent
	Route      []Visit       `json:"route"`
	Clones     []Clone       `json:"clones,omitempty"`
	Programs   []Program     `json:"programs,omitempty"`
	After      []string      `json:"after,omitempty"`
	Members    []ListedAgent `json:"members,omitempty"`
	OutOfReach []string      `json:"out_of_reach,omitempty"`
}

// Program is what a step runs.
type Program struct {
	Step    string   `json:"step"`
	Service string   `json:"service,omitempty"`
	Module  string   `json:"module_sha256,omitempty"`
	Args    []string `json:"args"`
}

func programOf(p baton.Program) Program {
	return Program{Step: p.Step, Service: p.Service, Module: p.Module, Args: Each(p.Args, agent.EscapeStrayBytes)}
}

// Clone is a copy of an agent that runs one of its steps. It has no clones of its own.
type Clone struct {
	ListedAgent
	Route []Visit `json:"route"`
}

// Visit is one attempt at a step.
type Visit struct {
	Step    string    `json:"step"`
	Site    string    `json:"site"`
	Worker  string    `json:"worker,omitempty"`
	State   string    `json:"state"`
	Started time.Time `json:"started"`
	Seconds Seconds   `json:"seconds"`
}

// AgentOf converts an agent in full.
func AgentOf(s baton.AgentStatus) Agent {
	return Agent{
		ListedAgent: ListedAgentOf(s), Route: Each(s.Route, visitOf), Clones: Each(s.Clones, cloneOf),
		Programs: Each(s.Programs, programOf), After: s.After, Members: Each(s.Members, ListedAgentOf), OutOfReach: s.OutOfReach,
	}
}

func cloneOf(s baton.AgentStatus) Clone {
	return Clone{ListedAgent: ListedAgentOf(s), Route: Each(s.Route, visitOf)}
}

func visitOf(v baton.Visit) Visit {
	return Visit{Step: v.Step, Site: v.Site, Worker: v.Worker, State: v.State, Started: v.Started.UTC(), Seconds: Seconds(v.Took)}
}

// Outcome is how an agent has ended. The command line and HTTP each add its output and files, in forms of their own.
type Outcome struct {
	ID string `json:"id"`
	// ExitCode is nil for an agent that has not ended.
	ExitCode *int       `json:"exit_code,omitempty"`
	Attempts int        `json:"attempts"`
	Failure  wire.Cause `json:"failure,omitzero"`
	State    string     `json:"state"`
}

// OutcomeOf converts a result, and the error that came with it.
func OutcomeOf(r baton.Result, failure error) Outcome {
	outcome := Outcome{ID: r.ID, State: r.State, ExitCode: &r.ExitCode, Attempts: r.Attempts}
	if failure != nil {
		outcome.Failure = wire.ProblemOf(failure).Error
	}
	return outcome
}

// BatchMember says which agent of a batch a result is from. It is empty for any other result.
type BatchMember struct {
	Number int    `json:"number,omitempty"`
	Line   string `json:"line,omitempty"`
	Site   string `json:"site,omitempty"`
}

// BatchMemberOf converts that part of a result.
func BatchMemberOf(r baton.Result) BatchMember {
	return BatchMember{Number: r.Number, Line: agent.EscapeStrayBytes(r.Line), Site: r.Site}
}

// Retried is the answer to a retry.
type Retried struct {
	ID      string `json:"id"`
	Retried int    `json:"retried"`
}
