// Package agent holds the rules for agents: what a plan may say, the order of a worker's queue,
// and what a dock does with each agent. Time comes in as an argument, and effects go out as values.
package agent

import (
	"bytes"
	"encoding/hex"
	"strings"

	"github.com/baton/baton/internal/blob"
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/identity"
	"github.com/baton/baton/internal/names"
	"github.com/baton/baton/internal/proto"
)

// The limits of one agent. Sizes are in bytes.
const (
	MaxModule  = 64 << 20
	MaxState   = 16 << 20
	MaxLog     = 16 << 20
	MaxMemory  = 4 << 30
	MaxUrgency = 100

	DefaultMemory  = 512 << 20
	DefaultUrgency = 50

	pageSize     = 64 << 10
	maxArguments = 128 << 10
	maxLabels    = 32
	maxPlan      = 256 << 10
)

// The codes of errors that only agents have.
const (
	Failed    fault.Code = "failed"    // the program exited with a code other than 0
	Crashed   fault.Code = "crashed"   // the program trapped, or ran out of memory
	TimedOut  fault.Code = "timed_out" // the program ran for longer than its timeout
	Cancelled fault.Code = "cancelled" // its owner or an admin ended the agent
)

// Wasm is the name of the right to run modules.
const Wasm = "wasm"

// IDBytes is how many random bytes an id has.
const IDBytes = 12

// NewID returns the id of an agent whose home is the named dock.
func NewID(random []byte, home string) string { return hex.EncodeToString(random) + "@" + home }

// Home returns the name of the dock that an id names.
func Home(id string) (string, error) {
	digits, home, _ := strings.Cut(id, "@")
	if random, err := hex.DecodeString(digits); err != nil || len(random) != IDBytes || names.Check("site", home) != nil {
		return "", fault.Invalid.Errorf("%.300q is not an agent's id", id)
	}
	return home, nil
}

// Open returns the plan in s, if the owner of key signed it and it is well formed.
func Open(s *proto.Signed, key, pin []byte) (*proto.AgentPlan, error) {
	if len(s.GetPayload()) > maxPlan {
		return nil, fault.TooLarge.Errorf("the plan has %d bytes; the limit is %d KiB", len(s.Payload), maxPlan>>10)
	}
	plan := new(proto.AgentPlan)
	if err := identity.Unseal(s, key, identity.ForAgent, pin, plan); err != nil {
		return nil, err
	}
	if _, err := Home(plan.Id); err != nil {
		return nil, err
	}
	return plan, CheckPlan(plan)
}

// CheckPlan returns an error unless everything in a plan but its id is within the limits.
func CheckPlan(p *proto.AgentPlan) error {
	switch {
	case len(p.Steps) != 1:
		return fault.Invalid.Errorf("the plan has %d steps; this baton runs plans of one", len(p.Steps))
	case p.Urgency > MaxUrgency:
		return fault.Invalid.Errorf("the urgency must be from 0 to %d", MaxUrgency)
	case p.Input.GetSize() > MaxState:
		return fault.TooLarge.Errorf("the input is larger than %d MiB, the limit of an agent's state; split it", MaxState>>20)
	}
	if err := blob.Check(p.Input); err != nil {
		return err
	}
	return checkStep(p.Steps[0])
}

func checkStep(s *proto.AgentStep) error {
	switch {
	case s.Module.GetSize() > MaxModule:
		return fault.TooLarge.Errorf("the module is larger than %d MiB, the limit of a module; strip or shrink it", MaxModule>>20)
	case s.Cost < 0 || s.Timeout < 0:
		return fault.Invalid.Errorf("a cost or a timeout cannot be negative")
	case s.Memory < pageSize || s.Memory > MaxMemory:
		return fault.Invalid.Errorf("the memory must be from %d KiB to %d GiB; give a unit, as in 256MiB", pageSize>>10, MaxMemory>>30)
	}
	for _, variable := range s.Env {
		if bytes.IndexByte(variable, '=') < 1 {
			return fault.Invalid.Errorf("%.100q is not a variable; write NAME=VALUE", variable)
		}
	}
	size := 0
	for _, list := range [][][]byte{s.Args, s.Env} {
		for _, text := range list {
			if size += len(text) + 4; bytes.IndexByte(text, 0) >= 0 {
				return fault.Invalid.Errorf("%.100q has a zero byte, which no argument or variable can hold", text)
			}
		}
	}
	if size > maxArguments {
		return fault.TooLarge.Errorf("the arguments and variables take %d bytes; the limit is %d KiB, so pass the rest as input", size, maxArguments>>10)
	}
	if err := checkLabels(s.Labels); err != nil {
		return err
	}
	return blob.Check(s.Module)
}

func checkLabels(labels []string) error {
	if len(labels) > maxLabels {
		return fault.TooLarge.Errorf("that is %d labels; the limit is %d", len(labels), maxLabels)
	}
	for _, label := range labels {
		if err := names.Check("label", label); err != nil {
			return err
		}
	}
	return nil
}

// CheckModule returns an error unless module starts as a WebAssembly module does. Only a worker reads the rest.
func CheckModule(module []byte) error {
	switch {
	case bytes.HasPrefix(module, []byte("\x00asm\x0d\x00\x01\x00")):
		return fault.CannotRun.Errorf("that is a WebAssembly component, not a module; build it for WASI preview 1 (wasip1)")
	case !bytes.HasPrefix(module, []byte("\x00asm")):
		return fault.CannotRun.Errorf("that is not a WebAssembly module; build the program for WASI preview 1, as with GOOS=wasip1 GOARCH=wasm")
	}
	return nil
}

// Failure returns the outcome of an agent that err ended.
func Failure(state proto.AgentState, err error) *proto.AgentOutcome {
	return &proto.AgentOutcome{State: state, Error: fault.Encode(err)}
}
