package proto

// Frame wraps f for a link.
func (f *ResolverFrame) Frame() *Frame { return &Frame{Body: &Frame_Resolver{Resolver: f}} }
