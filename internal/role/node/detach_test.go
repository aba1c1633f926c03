package node

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"
)

func TestDetachedWorkOutlivesItsRequestButNotTheServer(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var ended atomic.Bool
	routes := http.NewServeMux()
	routes.HandleFunc("/link", func(_ http.ResponseWriter, r *http.Request) {
		request := r.Context()
		ctx, done := Detach(r)
		go func() {
			defer done()
			<-request.Done()
			if ctx.Err() != nil {
				t.Error("the work's context ended with its request")
			}
			stop()
			<-ctx.Done()
			ended.Store(true)
		}()
	})
	ask := func(address string) {
		if reply, err := http.Get("http://" + address + "/link"); err == nil { // the server may stop before it answers
			_ = reply.Body.Close()
		}
	}
	if err := Run(ctx, lonely(t), serving(Work{Routes: routes, Ready: ask})); err != nil {
		t.Fatal(err)
	}
	if !ended.Load() {
		t.Error("the server did not wait for the work")
	}
}
