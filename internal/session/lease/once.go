package lease

import (
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/lock"
)

// AskOnce makes one kept request that does not queue, on a link that it has to itself, and returns nil if it is granted.
// It asks under a lease, as any client would, so that no late copy of the request can retake a lock that was given back.
//
// It sends no heartbeat, since the answer comes too soon to need one. To stop it waiting, fail the link.
func AskOnce(conn *wire.Conn, r *proto.LockRequest) error {
	l := New(lock.DefaultTTL)
	handler := l.UseConn(conn)
	h := l.Request(r)
	for !h.isDecided() {
		f, err := conn.Receive()
		if err != nil {
			return err
		}
		handler.Handle(f)
	}
	l.Quit()
	_, err := h.outcome()
	return err
}
