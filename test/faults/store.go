//go:build linux

package main

import (
	"fmt"
	"net/http"
	"strconv"
	"sync"
)

// store is a resource that checks fences, as docs/guides/locks.md advises. No fault touches it.
type store struct {
	mu           sync.Mutex
	fence, value uint64
}

// ServeHTTP reads the value, or writes it. It answers with the value, and whether it took the fence.
func (s *store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	fence, _ := strconv.ParseUint(r.FormValue("fence"), 10, 64) // none is the lowest
	written, err := strconv.ParseUint(r.FormValue("write"), 10, 64)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fence = max(s.fence, fence); fence == s.fence && err == nil {
		s.value = written
	}
	fmt.Fprintln(w, s.value, fence == s.fence)
}
