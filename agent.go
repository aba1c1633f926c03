package baton

import (
	"cmp"
	"fmt"
	"io"
	"reflect"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
)

// Agent is work for a worker: one program, described by its own fields, or a plan of Steps.
type Agent struct {
	// These describe an agent of one step, and mean what they do in [Step]. With Steps, only Name may be set.
	Name    string
	Module  []byte
	Service string
	Args    []string
	Env     []string
	Site    string
	Labels  []string
	Dirs    []string
	Locks   []string
	Cost    time.Duration
	Timeout time.Duration
	Memory  int64
	Retries int
	Once    bool

	// Steps are up to 64 programs, which run as Dispatch says.
	Steps    []Step
	Dispatch Dispatch
	// Merge follows the steps of [Clone] dispatch. Its input has a line of JSON for each; see package guest.
	// It runs however the clones ended, but if one did not succeed the agent fails, unless the merge is Partial.
	Merge *Step

	// Input is the first state, of up to 16 MiB.
	Input []byte
	// Files are contents by relative path, of up to 64 MiB in all. Every step can read them in /in.
	Files map[string][]byte
	// Executable names those of Files that a service may run.
	Executable []string
	// Urgency is from 0 to 100, as in new(80), and by default 50. Higher runs sooner.
	Urgency *int
	// Key, if set, makes a repeat with the same credentials at the same station yield the same agent, while the station
	// remembers it. Another plan under the same key fails with [ErrExists].
	Key string

	// Each, if it is not nil, makes this a batch: an agent for each of up to 1,000,000 lines. The line replaces {} in
	// the arguments, or follows them if the only step has none. It is in the variable BATON_LINE too.
	Each []string
	// EverySite makes this a batch: an agent for each site that suits it. The steps that name no site run there.
	EverySite bool
	// AtOnce, if it is not 0, is the most agents of the batch that may be under way.
	AtOnce int

	// After has the ids of up to 64 agents or batches that must be done first. If one ends otherwise, this is cancelled.
	// The steps find their results in /after, and if there is no Input, it is their outputs.
	After []string
	// IgnoreResults only waits for them. That suits results which are too large to pass on.
	IgnoreResults bool

	// These are for [Client.Run], as in [Follower].
	Log      io.Writer
	Notify   func(text string)
	Collect  func(Result, error) error
	Progress func(Tally)
}

// Step is one program. Its standard input is the agent's state, and its standard output the new state.
// It needs a Module or a Service.
type Step struct {
	// Name is for listings, and is what a module is told that it is called.
	Name string
	// Module is a WASI preview 1 command of up to 64 MiB.
	Module []byte
	// Service names a native command that a worker's operator has listed.
	Service string
	Args    []string
	// Env has the program's variables, each as NAME=VALUE. A service takes only those that the operator allows.
	Env []string

	// Site is where it runs. The default is the agent's home, or under [Itinerary] where the last step ran.
	Site string
	// Labels are those that the worker must have.
	Labels []string
	// Dirs name directories of the worker's, each as NAME or NAME:GUESTPATH. A module sees NAME at /NAME.
	Dirs []string
	// Locks are held while it runs, as one set, with the fence in BATON_FENCE.
	Locks []string

	// Cost is how long it is expected to run, by default a second.
	Cost time.Duration
	// Timeout stops it once it has run for this long. Waiting and compiling do not count. Zero means never.
	Timeout time.Duration
	// Memory limits it, in bytes. The default is 512 MiB for a module, and no limit for a service.
	Memory int64
	// Retries is how many more times it is run if it fails or times out. It waits a second first, and twice as long each time.
	Retries int
	// Once reports it as lost, and does not run it again, if its worker or its locks are lost while it runs.
	Once bool
	// Partial is for a merge that accepts partial results: the agent ends as the merge does, however its clones ended.
	Partial bool
}

// Dispatch is how an agent's steps are run.
type Dispatch string

// The dispatches.
const (
	// Return runs the steps in turn, and brings the agent home after each. It is the default.
	Return Dispatch = "return"
	// Itinerary runs them in turn, and takes the agent straight from each site to the next.
	Itinerary Dispatch = "itinerary"
	// Clone runs them all at once on the same input, and then the merge.
	Clone Dispatch = "clone"
)

// Check returns an error unless the step could be part of an agent.
func (s Step) Check() error { return agent.CheckStep(s.encode("step")) }

func (s Step) encode(defaultName string) *proto.AgentStep {
	step := &proto.AgentStep{
		Name:    cmp.Or(s.Name, s.Service, defaultName),
		Service: s.Service,
		Site:    s.Site,
		Labels:  s.Labels,
		Dirs:    s.Dirs,
		Locks:   s.Locks,
		Cost:    int64(s.Cost),
		Timeout: int64(s.Timeout),
		Memory:  uint64(s.Memory),
		Retries: unsigned(s.Retries),
		Once:    s.Once,
	}
	if s.Module != nil {
		step.Module = blob.Name(s.Module)
		step.Memory = cmp.Or(step.Memory, agent.DefaultMemory)
	}
	for _, arg := range s.Args {
		step.Args = append(step.Args, []byte(arg))
	}
	for _, variable := range s.Env {
		step.Env = append(step.Env, []byte(variable))
	}
	return step
}

// ownStep returns the step that the agent's own fields describe, without its name.
func (a *Agent) ownStep() Step {
	return Step{
		Module:  a.Module,
		Service: a.Service,
		Args:    a.Args,
		Env:     a.Env,
		Site:    a.Site,
		Labels:  a.Labels,
		Dirs:    a.Dirs,
		Locks:   a.Locks,
		Cost:    a.Cost,
		Timeout: a.Timeout,
		Memory:  a.Memory,
		Retries: a.Retries,
		Once:    a.Once,
	}
}

// steps returns the agent's steps, with any merge last.
func (a *Agent) steps() ([]Step, error) {
	own := a.ownStep()
	steps := slices.Clip(a.Steps) // so that adding the merge leaves the caller's array alone
	switch {
	case (a.Dispatch == Clone) != (a.Merge != nil):
		return nil, fault.Invalid.Errorf("clone dispatch needs a merge, and no other dispatch has one")
	case slices.ContainsFunc(steps, func(s Step) bool { return s.Partial }):
		return nil, fault.Invalid.Errorf("only a merge can accept partial results")
	case len(steps) == 0:
		own.Name = cmp.Or(a.Name, a.Service, "agent")
		steps = []Step{own}
	case !reflect.ValueOf(own).IsZero():
		return nil, fault.Invalid.Errorf("an agent that has Steps cannot have a step's fields too; set those in each step")
	}
	if a.Merge != nil {
		merge := *a.Merge
		merge.Name = cmp.Or(merge.Name, "merge")
		steps = append(steps, merge)
	}
	return steps, nil
}

// Check returns the error that [Client.Submit] would for a malformed agent, or one that passes a limit.
// Only a station can tell whether its sites exist, and whether its owner has the rights.
func (a *Agent) Check() error {
	_, _, err := a.plan(nil)
	return err
}

func (a *Agent) packFiles() (*proto.Blob, []byte, error) {
	files, err := agent.JoinFiles(a.Files, a.Executable)
	if err != nil {
		return nil, nil, err
	}
	return files.Pack()
}

// plan returns what the owner signs, but for its id, and the values that it names, by hash. The schedule may be nil.
func (a *Agent) plan(schedule *proto.AgentSchedule) (*proto.AgentPlan, map[string][]byte, error) {
	urgency := agent.DefaultUrgency
	if a.Urgency != nil {
		urgency = *a.Urgency
	}
	if err := agent.CheckUrgency(urgency); err != nil {
		return nil, nil, err
	}
	dispatch, err := agent.ParseDispatch(string(cmp.Or(a.Dispatch, Return)))
	if err != nil {
		return nil, nil, err
	}
	steps, err := a.steps()
	if err != nil {
		return nil, nil, err
	}
	filesBlob, files, err := a.packFiles()
	if err != nil {
		return nil, nil, err
	}
	plan := &proto.AgentPlan{
		Input:           blob.Pack(a.Input),
		Files:           filesBlob,
		Urgency:         uint32(urgency),
		Dispatch:        dispatch,
		NeedsEveryClone: a.Merge != nil && !a.Merge.Partial,
		After:           a.After,
		IgnoreResults:   a.IgnoreResults,
		Schedule:        schedule,
	}
	values := map[string][]byte{
		string(plan.Input.Hash):     a.Input,
		string(filesBlob.GetHash()): files,
	}
	for i, s := range steps {
		if len(steps) > 1 {
			s.Name = cmp.Or(s.Name, fmt.Sprint("step", i+1))
		}
		step := s.encode("agent")
		plan.Steps = append(plan.Steps, step)
		if s.Module == nil {
			continue
		}
		if err := agent.CheckModule(s.Module); err != nil {
			return nil, nil, err
		}
		values[string(step.Module.Hash)] = s.Module
	}
	if err := a.planBatch(plan, values); err != nil {
		return nil, nil, err
	}
	plan.Name = cmp.Or(a.Name, schedule.GetName(), plan.Steps[0].Name)
	return plan, values, agent.CheckPlan(plan)
}
