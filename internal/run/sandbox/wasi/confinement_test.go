//go:build unix

package wasi

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// describe returns all that a guest could change in a directory of the host's.
func (g *guest) describe(dir string) string {
	var all strings.Builder
	must(g.t, filepath.Walk(filepath.Join(g.dir, dir), func(name string, info fs.FileInfo, err error) error {
		if err == nil {
			text, _ := os.ReadFile(name) // a directory has none
			fmt.Fprintln(&all, name, info.Mode(), info.ModTime(), string(text))
		}
		return err
	}))
	return all.String()
}

// changes makes each call that would change what is at a path, or make something there. The file mine is in work.
func (g *guest) changes(dir uint32, name string) map[string]errno {
	open := func(how uint32, rights uint64) errno {
		_, failure := g.tryOpen(dir, name, lookupFollow, how, rights)
		return failure
	}
	return map[string]errno{
		"write":       open(0, rightWrite),
		"create":      open(openCreate, rightRead),
		"truncate":    open(openTruncate, 0),
		"touch":       g.touch(dir, name, lookupFollow),
		"mkdir":       g.mkdir(dir, name),
		"symlink":     g.symlink("mine", dir, name),
		"link to":     g.link(0, work, "mine", dir, name),
		"link from":   g.link(lookupFollow, dir, name, work, "copy"),
		"touch link":  g.touch(dir, name, 0),
		"rename from": g.rename(dir, name, work, "moved"),
		"rename to":   g.rename(work, "mine", dir, name),
		"unlink":      g.unlink(dir, name, false),
		"rmdir":       g.unlink(dir, name, true),
	}
}

// besideASecret returns a guest in whose writable mount the operator has left links that lead out of it.
func besideASecret(t *testing.T) *guest {
	g := newGuest(t)
	g.hostFile("beyond/secret", "secret")
	must(t, os.Mkdir(filepath.Join(g.dir, "beyond", "empty"), 0o700))
	g.hostFile("work/mine", "mine")
	g.hostFile("work/sub/file", "")
	g.hostLink("work/up", "../beyond")
	g.hostLink("work/slashed", "../beyond/")
	g.hostLink("work/absolute", filepath.Join(g.dir, "beyond"))
	g.hostLink("work/chained", "up/")
	g.hostLink("work/self", ".")
	g.hostLink("work/leak", "../beyond/secret")
	g.hostLink("work/dangling", "../beyond/new")
	g.hostLink("work/sub/up", "../../beyond")
	return g
}

func TestNoPathLeadsOutOfAMount(t *testing.T) {
	for _, way := range []struct{ from, path string }{
		{"", "../beyond"}, {"", "sub/../../beyond"}, {"", "self/../beyond"}, {"", "up"}, {"", "slashed"}, {"", "absolute"}, {"", "chained"},
		{".", "../beyond"}, {".", "up"}, {"sub", "up"}, {"sub", "../up"}, {"self", "up"},
	} {
		g := besideASecret(t)
		before, dir := g.describe("beyond"), uint32(work)
		if way.from != "" {
			dir = g.mustOpen(work, way.from, openDirectory, 0)
		}
		for _, end := range []string{"/secret", "/new", "/empty", "/empty/", "/", "/.", "/.."} {
			name := way.path + end
			calls := g.changes(dir, name)
			_, calls["read"] = g.tryOpen(dir, name, lookupFollow, 0, rightRead)
			_, calls["read without following"] = g.tryOpen(dir, name, 0, 0, rightRead)
			calls["stat"], calls["lstat"] = g.stat(dir, name, lookupFollow), g.stat(dir, name, 0)
			for call, failure := range calls {
				if failure == success {
					t.Errorf("%s of %s from %q succeeded", call, name, way.from)
				}
			}
		}
		if after := g.describe("beyond"); after != before {
			t.Errorf("by %v, the guest changed\n%sto\n%s", way, before, after)
		}
	}
}

func TestALinkOutOfAMountCanBeChangedButNotFollowed(t *testing.T) {
	for _, name := range []string{"leak", "dangling", "absolute"} {
		g := besideASecret(t)
		before := g.describe("beyond")
		_, failure := g.tryOpen(work, name, lookupFollow, 0, rightRead)
		g.want("reading "+name, failure, errAcces)
		g.want("a second name for "+name, g.link(0, work, name, work, "second"), errPerm)
		calls := g.changes(work, name)
		for _, call := range []string{"write", "create", "truncate", "touch"} {
			g.want(call+" of "+name, calls[call], errAcces)
		}
		g.want("touching the link "+name, calls["touch link"], success)
		if after := g.describe("beyond"); after != before {
			t.Errorf("by %s, the guest changed\n%sto\n%s", name, before, after)
		}
	}
}

func TestAGuestMakesOnlyLinksThatLeadDown(t *testing.T) {
	g := besideASecret(t)
	for _, target := range []string{"/", filepath.Join(g.dir, "beyond"), "..", "../mine", "self/..", "sub/../mine"} {
		g.want("a link to "+target, g.symlink(target, work, "sub/new"), errPerm)
	}
	g.want("a link", g.symlink("mine", work, "soft"), success)
	g.want("a hard link", g.link(0, work, "mine", g.mustOpen(work, "sub", 0, 0), "hard"), success)
	if got := g.read(g.mustOpen(work, "soft", 0, 0)) + g.hostText("work/sub/hard"); got != "minemine" {
		t.Errorf("the links hold %q", got)
	}
	_, failure := g.tryOpen(work, "soft", 0, 0, 0)
	g.want("opening a link without following it", failure, errLoop)
	g.want("a link to another mount", g.link(0, work, "mine", out, "hard"), errXdev)
	g.want("a move to another mount", g.rename(work, "mine", out, "moved"), errXdev)
}

func TestNothingChangesAReadOnlyMount(t *testing.T) {
	g := newGuest(t)
	g.hostFile("work/mine", "mine")
	g.hostFile("data/sub/file", "text")
	before, sub := g.describe("data"), g.mustOpen(data, "sub", 0, 0)
	for dir, names := range map[uint32][]string{data: {"sub", "sub/file", "new"}, sub: {".", "file", "new"}} {
		for _, name := range names {
			for call, failure := range g.changes(dir, name) {
				if failure == success {
					t.Errorf("%s of %s succeeded", call, name)
				}
			}
		}
	}
	file := g.mustOpen(sub, "file", 0, 0)
	g.want("appending", g.fdFdstatSetFlags(file, flagAppend), success)
	g.want("writing", g.write(file, "x"), errBadf)
	g.want("truncating", g.fdFilestatSetSize(file, 0), errRofs)
	g.want("allocating", g.fdAllocate(file, 0, 100), errRofs)
	for _, fd := range []uint32{data, sub, file} {
		g.want("touching", g.fdFilestatSetTimes(fd, 0, 1, 1<<2), errRofs)
	}
	if after := g.describe("data"); after != before {
		t.Errorf("the guest changed\n%sto\n%s", before, after)
	}
}

func TestAGuestCannotOpenAPipe(t *testing.T) {
	g := newGuest(t)
	must(t, unix.Mkfifo(filepath.Join(g.dir, "work", "pipe"), 0o600))
	_, failure := g.tryOpen(work, "pipe", lookupFollow, 0, rightRead)
	g.want("opening a pipe", failure, errAcces)
	g.want("a second name for a pipe", g.link(0, work, "pipe", work, "second"), errPerm)
}

func TestAnAddressOutsideMemoryTrapsTheGuest(t *testing.T) {
	g := newGuest(t)
	for name, call := range map[string]func(){
		"a buffer":    func() { g.fdWrite(t.Context(), g.module, 1, g.vector(1<<31, 1), 1, result) },
		"a long list": func() { g.fdWrite(t.Context(), g.module, 1, 0, 1<<29, result) }, // whose size is 0 in 32 bits
	} {
		if cause := stopped(call); !errors.Is(cause, errAddress) {
			t.Errorf("%s gave %v", name, cause)
		}
	}
}

// makers each make one thing in out, under a new name, or write as much as that costs. The file first is open as fd.
var makers = map[string]func(g *guest, fd uint32, name string){
	"writes": func(g *guest, fd uint32, _ string) { g.write(fd, string(make([]byte, entryCost))) },
	"overwrites": func(g *guest, fd uint32, _ string) {
		g.fdPwrite(g.t.Context(), g.module, fd, g.vector(0, entryCost), 1, 0, result)
	},
	"directories": func(g *guest, _ uint32, name string) { g.mkdir(out, name) },
	"empty files": func(g *guest, _ uint32, name string) { g.mustOpen(out, name, openCreate, 0) },
	"links":       func(g *guest, _ uint32, name string) { g.symlink("first", out, name) },
	"hard links":  func(g *guest, _ uint32, name string) { g.link(0, out, "first", out, name) },
}

func TestAMountStopsAGuestAtItsQuota(t *testing.T) {
	for name, makeOne := range makers {
		g, done := newGuest(t), 0
		fd := g.mustOpen(out, "first", openCreate, rightWrite)
		cause := stopped(func() {
			for ; done < 10; done++ {
				makeOne(g, fd, strconv.Itoa(done))
			}
		})
		if !errors.Is(cause, ErrQuota) || done != 3 {
			t.Errorf("stopped after %d %s by %v", done, name, cause)
		}
	}
}

func TestAMountKnowsWhetherAnythingWasMade(t *testing.T) {
	for name, act := range map[string]func(*guest){
		"nothing":   func(*guest) {},
		"a listing": func(g *guest) { g.mustOpen(out, ".", openDirectory, 0) },
		"a miss":    func(g *guest) { g.tryOpen(out, "absent", 0, 0, readWrite) },
		"a file":    func(g *guest) { g.mustOpen(out, "new", openCreate, 0) },
		"a folder":  func(g *guest) { g.mkdir(out, "new") },
		"a link":    func(g *guest) { g.symlink("absent", out, "new") },
	} {
		g := newGuest(t)
		act(g)
		entries, err := os.ReadDir(filepath.Join(g.dir, "out"))
		if err != nil || g.mounts.MadeNothing() != (len(entries) == 0) {
			t.Errorf("%s left %d entries, and the mount says that nothing was made: %v (%v)", name, len(entries), g.mounts.MadeNothing(), err)
		}
	}
}
