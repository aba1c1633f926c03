//go:build linux

package main

import (
	"fmt"
	"net/http"
	"strconv"
	"sync"
)

// store is a resource that checks fences, as docs/guides/locks.md advises. It has a value for each lock. No fault touches it.
type store struct {
	mu    sync.Mutex
	cells map[string]cell
}

type cell struct{ fence, value uint64 }

func newStore() *store { return &store{cells: map[string]cell{}} }

// ServeHTTP reads a value, or writes it. It answers with the value, and whether it took the fence.
func (s *store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	fence, _ := strconv.ParseUint(r.FormValue("fence"), 10, 64) // none is the lowest
	written, err := strconv.ParseUint(r.FormValue("write"), 10, 64)
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.cells[r.FormValue("lock")]
	c.fence = max(c.fence, fence)
	if fence == c.fence && err == nil {
		c.value = written
	}
	s.cells[r.FormValue("lock")] = c
	fmt.Fprintln(w, c.value, fence == c.fence)
}
