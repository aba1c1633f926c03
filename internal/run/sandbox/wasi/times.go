package wasi

import (
	"context"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/sys"
)

// times are those to give a file. One that is zero stays as it is.
type times struct{ accessed, modified time.Time }

// readTimes takes two flags for each time: the first sets it as given, and the second to now.
func readTimes(accessed, modified int64, flags uint32) (times, errno) {
	const given, present = 1, 2
	now := time.Now()
	failure := success
	choose := func(nanoseconds int64, flags uint32) time.Time {
		switch flags & (given | present) {
		case given:
			return time.Unix(0, nanoseconds)
		case present:
			return now
		case given | present:
			failure = errInval
		}
		return time.Time{}
	}
	t := times{choose(accessed, flags), choose(modified, flags>>2)}
	return t, failure
}

func (h *Host) fdFilestatSetTimes(fd uint32, accessed, modified int64, flags uint32) errno {
	d := h.find(fd)
	t, failure := readTimes(accessed, modified, flags)
	switch {
	case d == nil || d.mount == nil:
		return errBadf
	case failure != success:
		return failure
	case !d.mount.Writable:
		return errRofs
	case d.isDir():
		return errnoOf(d.root().Chtimes(".", t.accessed, t.modified))
	}
	return errnoOf(d.setFileTimes(t))
}

// setFileTimes needs a name for the open file. Only on Linux is there one that follows it when it is renamed.
func (d *descriptor) setFileTimes(t times) error {
	if runtime.GOOS == "linux" {
		return os.Chtimes("/proc/self/fd/"+strconv.Itoa(int(d.file.Fd())), t.accessed, t.modified)
	}
	opened, err := d.file.Stat()
	if err != nil {
		return err
	}
	if named, err := d.mount.root().Stat(d.path); err != nil || !os.SameFile(opened, named) {
		return syscall.ENOENT
	}
	return d.mount.root().Chtimes(d.path, t.accessed, t.modified)
}

func (h *Host) pathFilestatSetTimes(_ context.Context, m api.Module, fd, lookup, address, size uint32, accessed, modified int64, flags uint32) errno {
	t, failure := readTimes(accessed, modified, flags)
	if failure != success {
		return failure
	}
	p, failure := h.placeToChange(m, fd, address, size)
	if failure != success {
		return failure
	}
	info, err := p.lookUp(lookup&lookupFollow != 0)
	if err != nil {
		return errnoOf(err)
	}
	if !isLink(info) {
		return errnoOf(p.root.Chtimes(p.name, t.accessed, t.modified))
	}
	old := sys.NewStat_t(info)
	if t.accessed.IsZero() {
		t.accessed = time.Unix(0, old.Atim)
	}
	if t.modified.IsZero() {
		t.modified = time.Unix(0, old.Mtim)
	}
	return errnoOf(setLinkTimes(p, t))
}
