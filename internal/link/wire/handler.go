package wire

import "github.com/baton/baton/internal/base/proto"

// Handler is one service's part of one link. Both methods run on the link's receiver.
// While Handle blocks, every service on that link waits, so slow work belongs in a Peer's task.
type Handler interface {
	Handle(*proto.Frame)
	// Close is called once, after the link has ended.
	Close()
}
