package wasi

import (
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/tetratelabs/wazero/api"
)

// maxPath bounds a path, and the target of a link.
const maxPath = 4096

// place is a path that a guest has given, from one of its open directories.
type place struct {
	mount *mount
	root  *os.Root
	// rootPath led to root from the top of the mount when that was opened.
	rootPath string
	name     string
	// slashed is set if the path ended in a slash, which name does not. Only a directory may be named so.
	slashed bool
}

// readPath returns a path that is relative, and not empty.
func readPath(m api.Module, address, size uint32) (string, errno) {
	if size > maxPath {
		return "", errNametoolong
	}
	text := string(view(m, address, uint64(size)))
	switch {
	case text == "":
		return "", errNoent
	case strings.ContainsRune(text, 0):
		return "", errInval
	case path.IsAbs(text):
		return "", errPerm
	}
	return text, success
}

// place refuses a path that climbs out of its directory by its text alone. The root refuses any that does so by a link.
func (h *Host) place(m api.Module, fd, address, size uint32) (place, errno) {
	d := h.find(fd)
	if d == nil {
		return place{}, errBadf
	}
	if !d.isDir() {
		return place{}, errNotdir
	}
	text, failure := readPath(m, address, size)
	if failure != success {
		return place{}, failure
	}
	if strings.HasPrefix(path.Clean(text)+"/", "../") {
		return place{}, errPerm
	}
	name := strings.TrimRight(text, "/")
	return place{mount: d.mount, root: d.root(), rootPath: d.path, name: name, slashed: name != text}, success
}

// placeToChange is place for a call that a read-only mount refuses.
func (h *Host) placeToChange(m api.Module, fd, address, size uint32) (place, errno) {
	p, failure := h.place(m, fd, address, size)
	if failure == success && !p.mount.Writable {
		return place{}, errRofs
	}
	return p, failure
}

// fromTop returns the path from the top of the mount, as far as that is known.
func (p *place) fromTop() string { return strings.TrimPrefix(p.rootPath+"/"+p.name, "./") }

// lookUp describes what is at a place. A link may lead out of the open directory and yet stay within the mount:
// then the place is changed to start from the mount's top.
func (p *place) lookUp(follow bool) (fs.FileInfo, error) {
	stat := (*os.Root).Lstat
	if follow || p.slashed {
		stat = (*os.Root).Stat
	}
	info, err := stat(p.root, p.name)
	if escapes(err) && p.restartFromTop() {
		info, err = stat(p.root, p.name)
	}
	if err == nil && p.slashed && !info.IsDir() {
		return nil, syscall.ENOTDIR
	}
	return info, err
}

// restartFromTop does nothing, and returns false, if the open directory is no longer where it was.
func (p *place) restartFromTop() bool {
	top := p.mount.root()
	opened, err := p.root.Stat(".")
	if err != nil {
		return false
	}
	named, err := top.Stat(p.rootPath)
	if err != nil || !os.SameFile(opened, named) {
		return false
	}
	p.name = p.fromTop()
	p.root = top
	p.rootPath = "."
	return true
}

// entry describes the last name of a place itself, for a call that removes or moves it.
func (p *place) entry() (fs.FileInfo, error) {
	info, err := p.root.Lstat(p.name)
	if err == nil && p.slashed && !info.IsDir() {
		return nil, syscall.ENOTDIR
	}
	return info, err
}

func isLink(info fs.FileInfo) bool { return info.Mode()&fs.ModeSymlink != 0 }
