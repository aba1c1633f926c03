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
