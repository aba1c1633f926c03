package consensus

import (
	"context"
	"fmt"
	"maps"
	"sync"
)

// traffic keeps numbered commands under way at some hubs, and remembers which were acknowledged.
type traffic struct {
	c    *cluster
	stop context.CancelFunc
	wg   sync.WaitGroup

	mu    sync.Mutex
	acked map[string]uint64 // places by command
	calls map[string]int    // of done, by command
}

func commandName(prefix string, h *hub, i int) string {
	return fmt.Sprint(prefix, "-", h.self.Name, "-", i)
}

func (c *cluster) startTraffic(prefix string, hubs ...*hub) *traffic {
	ctx, stop := context.WithCancel(c.ctx)
	tr := &traffic{c: c, stop: stop, acked: map[string]uint64{}, calls: map[string]int{}}
	for _, h := range hubs {
		node, window := h.Node, make(chan struct{}, 16)
		tr.wg.Go(func() {
			for i := 0; put(ctx, window, struct{}{}) == nil; i++ {
				name := commandName(prefix, h, i)
				tr.wg.Add(1)
				err := node.Submit(c.ctx, Urgent, func(results []any, err error) {
					tr.note(name, results, err)
					<-window
					tr.wg.Done()
				}, []byte(name))
				if err != nil {
					tr.wg.Done()
					return
				}
			}
		})
	}
	return tr
}

func (tr *traffic) note(name string, results []any, err error) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.calls[name]++; tr.calls[name] > 1 {
		tr.c.t.Errorf("done was called twice for %s", name)
	}
	if err == nil {
		tr.acked[name] = results[0].(receipt).place
	}
}

func (tr *traffic) acknowledged() map[string]uint64 {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return maps.Clone(tr.acked)
}

func (tr *traffic) count() int {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return len(tr.acked)
}

func (tr *traffic) awaitMore(count int) {
	tr.c.t.Helper()
	goal := tr.count() + count
	tr.c.await("more commands are acknowledged", func() bool { return tr.count() >= goal })
}

// finish waits for every done, and returns the acknowledged places.
func (tr *traffic) finish() map[string]uint64 {
	tr.stop()
	tr.wg.Wait()
	return tr.acknowledged()
}

// checkKept fails unless every live hub has each acknowledged command in its place.
func (c *cluster) checkKept(acked map[string]uint64) map[string]uint64 {
	c.t.Helper()
	places := c.agreed()
	for name, place := range acked {
		if places[name] != place {
			c.t.Fatalf("%s was acknowledged with place %d, and now has place %d", name, place, places[name])
		}
	}
	return places
}
