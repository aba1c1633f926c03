package proto

// Frame wraps a for a link.
func (a *AgentAsk) Frame() *Frame { return (&AgentFrame{Body: &AgentFrame_Ask{Ask: a}}).Frame() }

// Frame wraps a for a link.
func (a *AgentAnswer) Frame() *Frame {
	return (&AgentFrame{Body: &AgentFrame_Answer{Answer: a}}).Frame()
}

// Frame wraps l for a link.
func (l *AgentFrame_Locks) Frame() *Frame {
	return (&AgentFrame{Body: &AgentFrame_Locks_{Locks: l}}).Frame()
}

// Final reports whether an agent in this state has ended.
func (s AgentState) Final() bool { return s >= AgentState_AGENT_STATE_DONE }

// Count returns the field of t that counts the members in a state.
func (t *AgentTally) Count(state AgentState) *uint32 {
	switch state {
	case AgentState_AGENT_STATE_RUNNING:
		return &t.Running
	case AgentState_AGENT_STATE_DONE:
		return &t.Done
	case AgentState_AGENT_STATE_FAILED:
		return &t.Failed
	case AgentState_AGENT_STATE_TIMED_OUT:
		return &t.TimedOut
	case AgentState_AGENT_STATE_CANCELLED:
		return &t.Cancelled
	case AgentState_AGENT_STATE_LOST:
		return &t.Lost
	default:
		return &t.Queued
	}
}

// Failures returns how many members have ended, and did not succeed.
func (t *AgentTally) Failures() uint32 {
	return t.GetFailed() + t.GetTimedOut() + t.GetCancelled() + t.GetLost()
}
