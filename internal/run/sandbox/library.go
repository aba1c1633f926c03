package sandbox

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
)

const (
	moduleFile  = "module.wasm"
	compiledDir = "compiled"
	// libraryBytes bounds the modules and compiled code that Sweep leaves.
	libraryBytes = 4 << 30
)

// Library is a worker's modules: a directory for each hash, which holds its compiled code too.
type Library struct {
	dir string

	mu      sync.Mutex
	modules map[string]*shelved // by the name of the directory
}

// shelved is a module in the library. Sweep leaves one that has users.
type shelved struct {
	users    int
	lastUsed time.Time
	turn     chan struct{} // held while checking or fetching; it guards checked
	checked  bool
}

// OpenLibrary opens or creates a library.
func OpenLibrary(dir string) (*Library, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	l := &Library{dir: dir, modules: map[string]*shelved{}}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		l.shelf(entry.Name()).lastUsed = time.Now()
	}
	return l, err
}

func (l *Library) shelf(name string) *shelved {
	if l.modules[name] == nil {
		l.modules[name] = &shelved{turn: make(chan struct{}, 1)}
	}
	return l.modules[name]
}

// Borrow returns the directory of a module, which stays until giveBack is called.
// It calls fetch, which must check the hash, only if no sound copy is here.
func (l *Library) Borrow(ctx context.Context, module *proto.Blob, fetch func(io.Writer) error) (dir string, giveBack func(), err error) {
	name := hex.EncodeToString(module.Hash)
	dir = filepath.Join(l.dir, name)
	l.mu.Lock()
	s := l.shelf(name)
	s.users++
	l.mu.Unlock()
	giveBack = func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		s.users--
		s.lastUsed = time.Now()
	}
	select {
	case s.turn <- struct{}{}:
		if !s.checked {
			err = stock(dir, module, fetch)
			s.checked = err == nil
		}
		<-s.turn
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		giveBack()
		return "", nil, err
	}
	return dir, giveBack, nil
}

// stock makes sure that dir has a sound copy of a module. It does not sync: a copy that a crash tore fails the next check.
func stock(dir string, module *proto.Blob, fetch func(io.Writer) error) error {
	path := filepath.Join(dir, moduleFile)
	if data, err := os.ReadFile(path); err == nil && bytes.Equal(blob.Name(data).Hash, module.Hash) {
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(fetch(f), f.Close())
}

// Sweep removes the modules that have long been unused, and the least recently used of those past the bound.
func (l *Library) Sweep(now time.Time) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var names []string
	for name, s := range l.modules {
		if s.users == 0 {
			names = append(names, name)
		}
	}
	// The latest used come first, so it is the oldest that pass the bound.
	slices.SortFunc(names, func(a, b string) int { return l.modules[b].lastUsed.Compare(l.modules[a].lastUsed) })
	var total int64
	for _, name := range names {
		dir := filepath.Join(l.dir, name)
		total += diskUse(dir)
		stale := now.Sub(l.modules[name].lastUsed) > agent.Retention
		if stale || total > libraryBytes {
			err = errors.Join(err, os.RemoveAll(dir))
			delete(l.modules, name)
		}
	}
	return err
}

// diskUse counts the files that it can see.
func diskUse(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Lstat(path); err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}
