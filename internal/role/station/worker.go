package station

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
)

const maxWorkerCalls = 1024

func (s *Station) serveWorker(w http.ResponseWriter, r *http.Request) {
	certified := s.Self.CallerEvenExpired(w, r, proto.Role_ROLE_WORKER) // at a site that is cut off, it cannot be renewed
	if certified == nil {
		return
	}
	conn, err := wire.Accept(w, r, wire.WorkerRoute)
	if err != nil {
		return
	}
	peer := wire.NewPeer(conn, maxWorkerCalls)
	defer peer.Close()
	c, err := s.directory.admit(r.Context(), peer, certified.Name, func(key []byte) bool { return bytes.Equal(key, certified.Key) })
	if err != nil {
		peer.Fail(err)
		return
	}
	defer s.directory.leave(c)
	c.Trust()
	worker := &proto.Node{Name: certified.Name, Role: certified.Role, Address: r.RemoteAddr, Site: s.Self.Name, Version: wire.CallerVersion(r)}
	leave := s.workers.arrive(worker)
	defer leave()
	s.work(r.Context(), peer, certified.Name)
}

// ServeOwnWorker serves a worker in this process, which has the station's name, until conn or ctx ends.
func (s *Station) ServeOwnWorker(ctx context.Context, conn *wire.Conn) {
	peer := wire.NewPeer(conn, maxWorkerCalls)
	defer peer.Close()
	s.work(ctx, peer, s.Self.Name)
}

func (s *Station) work(ctx context.Context, peer *wire.Peer, name string) {
	defer context.AfterFunc(ctx, func() { peer.Fail(s.stopping()) })()
	agents := s.agents.workerLinked(peer, name)
	defer agents.Close()
	err := peer.Serve(agents.Handle)
	s.Log.Debug("a worker left", "worker", name, "cause", err)
}

// workerRoll is the workers that this run of the station has seen, for the hubs' status report.
type workerRoll struct {
	mu      sync.Mutex
	nodes   map[string]*proto.Node // a value is replaced, never changed
	changed bell.Bell
}

// arrive records a worker as up, until leave is called or it arrives again.
func (w *workerRoll) arrive(down *proto.Node) (leave func()) {
	up := proto.Clone(down)
	up.Up = true
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.nodes == nil {
		w.nodes = map[string]*proto.Node{}
	}
	w.nodes[up.Name] = up
	w.changed.Ring()
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.nodes[up.Name] == up {
			w.nodes[up.Name] = down
			w.changed.Ring()
		}
	}
}

// all returns the workers, by name.
func (w *workerRoll) all() []*proto.Node {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.SortedFunc(maps.Values(w.nodes), func(a, b *proto.Node) int { return strings.Compare(a.Name, b.Name) })
}

// announce tells a hub of each worker and each change, until it fails or ctx ends.
func (w *workerRoll) announce(ctx context.Context, control *wire.Peer) error {
	told := map[string]*proto.Node{}
	for {
		changed := w.changed.Next()
		w.mu.Lock()
		nodes := maps.Clone(w.nodes)
		w.mu.Unlock()
		for name, n := range nodes {
			if told[name] != n {
				if err := announce(ctx, control, n); err != nil {
					return err
				}
			}
		}
		told = nodes
		if !bell.Wait(ctx, changed) {
			return context.Cause(ctx)
		}
	}
}
