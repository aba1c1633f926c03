//go:build unix

package wasi

import (
	"cmp"
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// hostAppends is whether setAppend works. Then guests that append to one file at once lose nothing.
const hostAppends = true

func setAppend(file *os.File, on bool) error {
	flags, err := unix.FcntlInt(file.Fd(), unix.F_GETFL, 0)
	if err != nil {
		return err
	}
	flags &^= unix.O_APPEND
	if on {
		flags |= unix.O_APPEND
	}
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETFL, flags)
	return err
}

// inParent is for calls that os.Root lacks. The root finds the directory that holds a place, so that the call
// gets a single name in it. The call must not follow a link of that name.
func (p *place) inParent(call func(dir int, name string) error) error {
	parent, name := path.Split(p.name)
	if name == "." || name == ".." {
		return unix.EINVAL
	}
	dir, err := p.root.OpenFile(cmp.Or(parent, "./")+".", os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	return call(int(dir.Fd()), name)
}

func rename(from, to place) error {
	return from.inParent(func(fromDir int, fromName string) error {
		return to.inParent(func(toDir int, toName string) error { return unix.Renameat(fromDir, fromName, toDir, toName) })
	})
}

func link(from, to place) error {
	return from.inParent(func(fromDir int, fromName string) error {
		return to.inParent(func(toDir int, toName string) error { return unix.Linkat(fromDir, fromName, toDir, toName, 0) })
	})
}

func setLinkTimes(p place, t times) error {
	both := []unix.Timespec{unix.NsecToTimespec(t.accessed.UnixNano()), unix.NsecToTimespec(t.modified.UnixNano())}
	return p.inParent(func(dir int, name string) error { return unix.UtimesNanoAt(dir, name, both, unix.AT_SYMLINK_NOFOLLOW) })
}
