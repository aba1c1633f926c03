//go:build unix

package wasi

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"
)

func TestAFileOpensUnderAnyOpenDirectory(t *testing.T) {
	g := newGuest(t)
	g.hostFile("data/top", "top")
	g.hostFile("data/sub/inner", "inner")
	g.hostLink("data/sub/near", "../top")
	top := g.mustOpen(data, ".", openDirectory, 0)
	sub := g.mustOpen(top, "sub/", openDirectory, 0)
	got := []string{g.read(g.mustOpen(top, "top", 0, 0)), g.read(g.mustOpen(sub, "inner", 0, 0)), g.read(g.mustOpen(sub, "near", 0, 0))}
	if !slices.Equal(got, []string{"top", "inner", "top"}) {
		t.Errorf("got %q", got)
	}
}

func TestADescriptorStaysWithWhatItOpened(t *testing.T) {
	g := newGuest(t)
	g.hostFile("work/dir/file", "first")
	dir, file := g.mustOpen(work, "dir", 0, 0), g.mustOpen(work, "dir/file", 0, 0)
	g.want("renaming", g.rename(work, "dir", work, "moved"), success)
	g.hostFile("work/dir/file", "second")
	if got := g.read(g.mustOpen(dir, "file", 0, 0)); got != "first" {
		t.Errorf("read %q", got)
	}
	touched := g.fdFilestatSetTimes(file, 0, 1e9, 1<<2) == success
	for name, want := range map[string]bool{"moved": touched || runtime.GOOS == "linux", "dir": false} {
		info, err := os.Stat(filepath.Join(g.dir, "work", name, "file"))
		if err != nil || (info.ModTime().Unix() == 1) != want {
			t.Errorf("the file in %s is %v: %v", name, info, err)
		}
	}
}

func TestCallsAnswerAsAHostDoes(t *testing.T) {
	g := newGuest(t)
	g.hostFile("work/file", "text")
	g.hostFile("work/full/file", "")
	open := func(name string, how uint32, rights uint64) errno {
		_, failure := g.tryOpen(work, name, lookupFollow, how, rights)
		return failure
	}
	g.want("a file with a slash", open("file/", 0, 0), errNotdir)
	g.want("a file as a directory", open("file", openDirectory, 0), errNotdir)
	g.want("writing to a directory", open("full", 0, readWrite), errIsdir)
	g.want("creating what exists", open("file", openCreate|openExclusive, readWrite), errExist)
	g.want("a missing file", open("absent", 0, 0), errNoent)
	g.want("a zero byte", open("file\x00", 0, 0), errInval)
	g.want("a name that is not UTF-8, and is missing", g.stat(work, "full/caf\xe9", 0), errNoent)
	g.want("unlinking a file with a slash", g.unlink(work, "file/", false), errNotdir)
	g.want("unlinking a directory", g.unlink(work, "full", false), errIsdir)
	g.want("removing a full directory", g.unlink(work, "full", true), errNotempty)
	g.want("making a directory with a slash", g.mkdir(work, "empty/"), success)
	g.want("touching a directory", g.touch(work, "empty", 0), success)
	g.want("moving a file onto a directory", g.rename(work, "file", work, "empty"), errIsdir)
	g.want("moving a directory onto an empty one", g.rename(work, "full/", work, "empty/"), success)
	g.want("writing to a file that is open for reading", g.write(g.mustOpen(work, "file", 0, rightRead), "x"), errBadf)
	g.want("seeking in standard input", g.fdTell(t.Context(), g.module, 0, result), errSpipe)
	g.want("a socket call on standard output", g.noSocket(1), errNotsock)
}

func TestStandardOutputCanBeRedirected(t *testing.T) {
	g := newGuest(t)
	file := g.mustOpen(work, "log", openCreate, rightWrite)
	g.want("renumbering", g.fdRenumber(file, 1), success)
	g.want("writing", g.write(1, "text"), success)
	g.want("writing to the old number", g.write(file, "more"), errBadf)
	g.want("renumbering to a closed number", g.fdRenumber(1, file), errBadf)
	if got := g.hostText("work/log"); got != "text" {
		t.Errorf("the file has %q", got)
	}
}

func TestGuestsThatAppendToOneFileLoseNothing(t *testing.T) {
	const guests, writes = 4, 2000
	first := newGuest(t)
	var all sync.WaitGroup
	for range guests {
		g := guestIn(t, first.dir)
		fd := g.mustOpen(work, "log", openCreate, rightWrite)
		g.want("appending", g.fdFdstatSetFlags(fd, flagAppend), success)
		all.Go(func() {
			for range writes {
				g.write(fd, "x")
			}
		})
	}
	all.Wait()
	if got := len(first.hostText("work/log")); got != guests*writes {
		t.Errorf("%d of %d bytes are there", got, guests*writes)
	}
}

func TestAListingMissesNothingWhileItsFilesAreRemoved(t *testing.T) {
	const files, room, header = 300, 100, 24
	g := newGuest(t)
	for i := range files {
		g.hostFile(fmt.Sprint("work/", i), "")
	}
	buffer, _ := g.put(string(make([]byte, room)))
	removed := 0
	for cookie, more := uint64(0), true; more; {
		g.want("listing", g.fdReaddir(t.Context(), g.module, work, buffer, room, cookie, result), success)
		rest := view(g.module, buffer, uint64(g.result()))
		more = len(rest) == room
		for len(rest) >= header && len(rest) >= header+int(little.Uint32(rest[16:])) {
			end := header + little.Uint32(rest[16:])
			if rest[20] == typeRegular && g.unlink(work, string(rest[header:end]), false) == success {
				removed++
			}
			cookie, rest = little.Uint64(rest), rest[end:]
		}
	}
	if removed != files {
		t.Errorf("%d of %d files were listed", removed, files)
	}
}

func TestAPollReportsWhatIsReadyAndNothingElse(t *testing.T) {
	g := newGuest(t)
	subscribe := func(tag, kind byte, subject uint32, moment int64, flags byte) string {
		s := make([]byte, subscriptionSize)
		s[0], s[8], s[40] = tag, kind, flags
		little.PutUint32(s[16:], subject)
		little.PutUint64(s[24:], uint64(moment))
		return string(s)
	}
	poll := func(subscriptions string) (tags string) {
		const events = 64
		address, size := g.put(subscriptions)
		g.want("polling", g.pollOneoff(t.Context(), g.module, address, events, size/subscriptionSize, result), success)
		for event := range slices.Chunk(view(g.module, events, uint64(g.result())*eventSize), eventSize) {
			g.want("an event", errno(little.Uint16(event[8:])), success)
			tags += string(event[:1])
		}
		return tags
	}
	late := subscribe('l', eventClock, clockMonotonic, int64(time.Minute), 0)
	if got := poll(late + subscribe('r', eventRead, 0, 0, 0) + subscribe('w', eventWrite, 1, 0, 0)); got != "rw" {
		t.Errorf("the streams gave %q", got)
	}
	due := Nanotime() + int64(time.Millisecond)
	if got := poll(late + subscribe('s', eventClock, clockMonotonic, due, clockAbsolute)); got != "s" || Nanotime() < due {
		t.Errorf("the clocks gave %q, %d ns after it was due", got, Nanotime()-due)
	}
}
