package wasi

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero/api"
)

// leadsDown reports whether a link with this target stays below its own directory, wherever it is moved to.
// A guest may make no other: it could not follow one out of a mount, but the host's own programs would.
func leadsDown(target string) bool {
	return filepath.IsLocal(target) && !slices.Contains(strings.Split(filepath.ToSlash(target), "/"), "..")
}

// vacant returns success if a link may be made at a place.
func (p *place) vacant() errno {
	_, err := p.root.Lstat(p.name)
	switch {
	case err == nil:
		return errExist
	case p.slashed:
		return errNoent
	}
	return success
}

func (h *Host) pathSymlink(_ context.Context, m api.Module, targetAddress, targetSize, fd, address, size uint32) errno {
	p, failure := h.placeToChange(m, fd, address, size)
	if failure != success {
		return failure
	}
	target, failure := readPath(m, targetAddress, targetSize)
	if failure != success {
		return failure
	}
	if !leadsDown(target) {
		return errPerm
	}
	if failure := p.vacant(); failure != success {
		return failure
	}
	p.mount.addEntry()
	return errnoOf(p.root.Symlink(target, p.name))
}

// pathLink makes no link between two mounts, through which a guest could write to a file that it may only read.
func (h *Host) pathLink(_ context.Context, m api.Module, fromFD, lookup, fromAddress, fromSize, toFD, toAddress, toSize uint32) errno {
	from, failure := h.place(m, fromFD, fromAddress, fromSize)
	if failure != success {
		return failure
	}
	to, failure := h.placeToChange(m, toFD, toAddress, toSize)
	if failure != success {
		return failure
	}
	if from.mount != to.mount {
		return errXdev
	}
	info, err := from.entry()
	switch {
	case err != nil:
		return errnoOf(err)
	case isLink(info) && lookup&lookupFollow != 0: // the host would follow it unconfined
		return errInval
	case isLink(info):
		if target, err := from.root.Readlink(from.name); err != nil || !leadsDown(target) {
			return errPerm
		}
	case !info.Mode().IsRegular():
		return errPerm
	}
	if failure := to.vacant(); failure != success {
		return failure
	}
	to.mount.addEntry()
	return errnoOf(link(from, to))
}

// pathReadlink gives as much of the target as fits, as readlink does.
func (h *Host) pathReadlink(_ context.Context, m api.Module, fd, address, size, buffer, room, result uint32) errno {
	p, failure := h.place(m, fd, address, size)
	if failure != success {
		return failure
	}
	info, err := p.lookUp(false)
	if err != nil {
		return errnoOf(err)
	}
	if !isLink(info) {
		return errInval
	}
	target, err := p.root.Readlink(p.name)
	if err == nil {
		put32(m, result, copy(view(m, buffer, uint64(room)), filepath.ToSlash(target)))
	}
	return errnoOf(err)
}
