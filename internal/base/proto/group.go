package proto

// Frame wraps s for a link.
func (s *GroupSend) Frame() *Frame { return (&GroupFrame{Body: &GroupFrame_Send{Send: s}}).Frame() }

// Frame wraps s for a link.
func (s *GroupSent) Frame() *Frame { return (&GroupFrame{Body: &GroupFrame_Sent{Sent: s}}).Frame() }

// Frame wraps p for a link.
func (p *GroupFrame_Page) Frame() *Frame {
	return (&GroupFrame{Body: &GroupFrame_Page_{Page: p}}).Frame()
}

// PresenceFrame wraps l as a question of who is connected, or as its answer.
func (l *GroupListing) PresenceFrame() *Frame {
	return (&GroupFrame{Body: &GroupFrame_Presence{Presence: l}}).Frame()
}
