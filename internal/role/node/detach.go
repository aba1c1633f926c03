package node

import (
	"context"
	"net/http"
	"sync"
)

// detached is the work that has outlived its handlers, on one port.
type detached struct {
	ctx   context.Context // the server's
	tasks sync.WaitGroup
}

type detachedKey struct{}

// Detach is for a handler that has taken over its connection, and leaves the rest of the work to other goroutines.
// That spares a link which lasts the request, and the large stack that the handshake needed.
//
// The work must call done once the context has ended, or sooner. The server waits for that, as for a handler.
func Detach(r *http.Request) (ctx context.Context, done func()) {
	d := r.Context().Value(detachedKey{}).(*detached)
	d.tasks.Add(1)
	return d.ctx, d.tasks.Done
}
