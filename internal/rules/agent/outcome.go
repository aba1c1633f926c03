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
