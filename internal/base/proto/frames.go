package proto

// Frame wraps f for a link.
func (f *IdentityFrame) Frame() *Frame { return &Frame{Body: &Frame_Identity{Identity: f}} }

// Frame wraps f for a link.
func (f *ClusterFrame) Frame() *Frame { return &Frame{Body: &Frame_Cluster{Cluster: f}} }

// Frame wraps f for a link.
func (f *LockUp) Frame() *Frame { return &Frame{Body: &Frame_LockUp{LockUp: f}} }

// Frame wraps f for a link.
func (f *LockDown) Frame() *Frame { return &Frame{Body: &Frame_LockDown{LockDown: f}} }

// Frame wraps f for a link.
func (f *LockQuery) Frame() *Frame { return &Frame{Body: &Frame_LockQuery{LockQuery: f}} }

// Frame wraps f for a link.
func (f *FeedFrame) Frame() *Frame { return &Frame{Body: &Frame_Feed{Feed: f}} }

// Frame wraps f for a link.
func (f *GroupFrame) Frame() *Frame { return &Frame{Body: &Frame_Group{Group: f}} }

// Frame wraps f for a link.
func (f *AgentFrame) Frame() *Frame { return &Frame{Body: &Frame_Agent{Agent: f}} }

// Frame wraps f for a link.
func (f *BlobFrame) Frame() *Frame { return &Frame{Body: &Frame_Blob{Blob: f}} }

// Frame wraps f for a link.
func (f *PlaceFrame) Frame() *Frame { return &Frame{Body: &Frame_Place{Place: f}} }
