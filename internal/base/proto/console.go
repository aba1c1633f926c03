package proto

// Frame wraps f for a link.
func (f *ConsoleFrame) Frame() *Frame { return &Frame{Body: &Frame_Console{Console: f}} }

// Frame wraps v for a link.
func (v *ConsoleView) Frame() *Frame {
	return (&ConsoleFrame{Body: &ConsoleFrame_View{View: v}}).Frame()
}
