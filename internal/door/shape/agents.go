package shape

import (
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/link/wire"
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
}

// ListedAgentOf converts an agent in a list.
func ListedAgentOf(s baton.AgentStatus) ListedAgent {
	return ListedAgent{
		ID: s.ID, Name: s.Name, Owner: s.Owner, State: s.State, Urgency: s.Urgency, Step: s.Step, Site: s.Site, Why: s.Why,
		Position: s.Position, Start: s.Start.UTC(), Arrived: s.Arrived.UTC(), Ended: s.Ended.UTC(), Attempts: s.Attempts, ExitCode: s.ExitCode,
	}
}

// Agent is an agent in full.
type Agent struct {
	ListedAgent
	Route  []Visit `json:"route"`
	Clones []Clone `json:"clones,omitempty"`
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
	return Agent{ListedAgent: ListedAgentOf(s), Route: Each(s.Route, visitOf), Clones: Each(s.Clones, cloneOf)}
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
