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

// Detach is the last act of a handler that has taken over its connection. It runs the rest of the work on a new
// goroutine. That spares a link which lasts the request, and the large stack that the handshake needed.
//
// The work must return once its context ends. The server waits for it, as for a handler.
func Detach(r *http.Request, work func(context.Context)) {
	d := r.Context().Value(detachedKey{}).(*detached)
	d.tasks.Go(func() { work(d.ctx) })
}
