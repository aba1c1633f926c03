//go:build unix

package wasi

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/run/sandbox/tiny"
)

// The descriptors of a guest's mounts.
const (
	work = 3 + iota // writable
	data            // read-only
	out             // writable, with a quota
)

const (
	quota     = 4 * entryCost
	readWrite = rightRead | rightWrite
	// result is where calls leave their results. Arguments lie above it.
	result = 0
)

// guest makes the calls that a module would. Its mounts are the directories work, data and out of dir.
type guest struct {
	*Host
	t      *testing.T
	dir    string
	mounts Mounts
	module api.Module
	free   uint32
}

func newGuest(t *testing.T) *guest {
	dir := t.TempDir()
	for _, name := range []string{"work", "data", "out"} {
		must(t, os.Mkdir(filepath.Join(dir, name), 0o700))
	}
	return guestIn(t, dir)
}

func guestIn(t *testing.T, dir string) *guest {
	runtime := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter())
	host, err := Instantiate(t.Context(), runtime)
	must(t, err)
	module, err := runtime.Instantiate(t.Context(), tiny.Module{Pages: 16, Export: "unused"}.Bytes())
	must(t, err)
	mounts, err := Mount([]*proto.SandboxMount{
		{Host: []byte(filepath.Join(dir, "work")), Guest: "/work", Writable: true},
		{Host: []byte(filepath.Join(dir, "data")), Guest: "/data"},
		{Host: []byte(filepath.Join(dir, "out")), Guest: "/out", Writable: true, Quota: quota},
	})
	must(t, err)
	host.Begin([]byte("input"), io.Discard, io.Discard, mounts)
	t.Cleanup(mounts.Close)
	t.Cleanup(host.End)
	return &guest{Host: host, t: t, dir: dir, mounts: mounts, module: module, free: 1024}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (g *guest) want(what string, got, want errno) {
	g.t.Helper()
	if got != want {
		g.t.Errorf("%s gave errno %d; want %d", what, got, want)
	}
}

// hostFile, hostLink and hostText act on the host, outside the guest's view.
func (g *guest) hostFile(name, text string) {
	must(g.t, os.MkdirAll(filepath.Dir(filepath.Join(g.dir, name)), 0o700))
	must(g.t, os.WriteFile(filepath.Join(g.dir, name), []byte(text), 0o600))
}

func (g *guest) hostLink(name, target string) {
	must(g.t, os.Symlink(target, filepath.Join(g.dir, name)))
}

func (g *guest) hostText(name string) string {
	text, _ := os.ReadFile(filepath.Join(g.dir, name))
	return string(text)
}

// put copies text to the guest's memory.
func (g *guest) put(text string) (address, size uint32) {
	address, size = g.free, uint32(len(text))
	g.free += size
	copy(view(g.module, address, uint64(size)), text)
	return address, size
}

func (g *guest) result() uint32 { return little.Uint32(view(g.module, result, 4)) }

// vector returns a list of one buffer.
func (g *guest) vector(address, size uint32) uint32 {
	list, _ := g.put(string(little.AppendUint32(little.AppendUint32(nil, address), size)))
	return list
}

func (g *guest) tryOpen(dir uint32, name string, lookup, how uint32, rights uint64) (uint32, errno) {
	address, size := g.put(name)
	failure := g.pathOpen(g.t.Context(), g.module, dir, lookup, address, size, how, rights, 0, 0, result)
	return g.result(), failure
}

func (g *guest) mustOpen(dir uint32, name string, how uint32, rights uint64) uint32 {
	g.t.Helper()
	fd, failure := g.tryOpen(dir, name, lookupFollow, how, rights)
	if failure != success {
		g.t.Fatalf("opening %s gave errno %d", name, failure)
	}
	return fd
}

func (g *guest) read(fd uint32) string {
	g.t.Helper()
	address, size := g.put(string(make([]byte, 100)))
	g.want("reading", g.fdRead(g.t.Context(), g.module, fd, g.vector(address, size), 1, result), success)
	return string(view(g.module, address, uint64(g.result())))
}

func (g *guest) write(fd uint32, text string) errno {
	return g.fdWrite(g.t.Context(), g.module, fd, g.vector(g.put(text)), 1, result)
}

func (g *guest) stat(dir uint32, name string, lookup uint32) errno {
	address, size := g.put(name)
	return g.pathFilestatGet(g.t.Context(), g.module, dir, lookup, address, size, result)
}

// touch sets the time of modification to one second after the epoch.
func (g *guest) touch(dir uint32, name string, lookup uint32) errno {
	address, size := g.put(name)
	return g.pathFilestatSetTimes(g.t.Context(), g.module, dir, lookup, address, size, 0, 1e9, 1<<2)
}

func (g *guest) mkdir(dir uint32, name string) errno {
	address, size := g.put(name)
	return g.pathCreateDirectory(g.t.Context(), g.module, dir, address, size)
}

func (g *guest) unlink(dir uint32, name string, isDir bool) errno {
	address, size := g.put(name)
	return g.remove(g.module, dir, address, size, isDir)
}

func (g *guest) rename(fromDir uint32, from string, toDir uint32, to string) errno {
	fromAddress, fromSize := g.put(from)
	toAddress, toSize := g.put(to)
	return g.pathRename(g.t.Context(), g.module, fromDir, fromAddress, fromSize, toDir, toAddress, toSize)
}

func (g *guest) link(lookup, fromDir uint32, from string, toDir uint32, to string) errno {
	fromAddress, fromSize := g.put(from)
	toAddress, toSize := g.put(to)
	return g.pathLink(g.t.Context(), g.module, fromDir, lookup, fromAddress, fromSize, toDir, toAddress, toSize)
}

func (g *guest) symlink(target string, dir uint32, name string) errno {
	targetAddress, targetSize := g.put(target)
	address, size := g.put(name)
	return g.pathSymlink(g.t.Context(), g.module, targetAddress, targetSize, dir, address, size)
}

// stopped returns what stopped the guest during some calls, if anything did.
func stopped(calls func()) (cause error) {
	defer func() { cause, _ = recover().(error) }()
	calls()
	return nil
}
