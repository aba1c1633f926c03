package agent

import (
	"fmt"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// StateName returns a state as users read it.
func StateName(state proto.AgentState) string {
	return strings.ToLower(strings.TrimPrefix(state.String(), "AGENT_STATE_"))
}

// ParseState reverses StateName.
func ParseState(name string) (proto.AgentState, error) {
	word := strings.NewReplacer("-", "_", " ", "_", "CANCELED", "CANCELLED").Replace(strings.ToUpper(strings.TrimSpace(name)))
	if state, ok := proto.AgentState_value["AGENT_STATE_"+word]; ok {
		return proto.AgentState(state), nil
	}
	return 0, fault.Invalid.Errorf("%.100q is not an agent's state; use queued, running, moving, done, failed, timed_out, cancelled or lost", name)
}

// Failure returns the outcome of an agent that err ended.
func Failure(state proto.AgentState, err error) *proto.AgentOutcome {
	return &proto.AgentOutcome{State: state, Error: fault.Encode(err)}
}

// Explain says why an outcome is not a success.
func Explain(o *proto.AgentOutcome) string {
	if o.GetError() == nil && o.GetExitCode() != 0 {
		return fmt.Sprintf("it exited with code %d", o.ExitCode)
	}
	return o.GetError().GetMessage()
}
