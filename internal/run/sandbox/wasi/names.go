package wasi

import (
	"context"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/sys"
)

func (h *Host) pathFilestatGet(_ context.Context, m api.Module, fd, lookup, address, size, result uint32) errno {
	p, failure := h.place(m, fd, address, size)
	if failure != success {
		return failure
	}
	info, err := p.lookUp(lookup&lookupFollow != 0)
	if err == nil {
		putStat(m, result, sys.NewStat_t(info))
	}
	return errnoOf(err)
}

func (h *Host) pathCreateDirectory(_ context.Context, m api.Module, fd, address, size uint32) errno {
	p, failure := h.placeToChange(m, fd, address, size)
	if failure != success {
		return failure
	}
	if _, err := p.root.Lstat(p.name); err == nil { // which costs nothing of the quota
		return errExist
	}
	p.mount.addEntry()
	return errnoOf(p.root.Mkdir(p.name, 0o777))
}

func (h *Host) pathRemoveDirectory(_ context.Context, m api.Module, fd, address, size uint32) errno {
	return h.remove(m, fd, address, size, true)
}

func (h *Host) pathUnlinkFile(_ context.Context, m api.Module, fd, address, size uint32) errno {
	return h.remove(m, fd, address, size, false)
}

func (h *Host) remove(m api.Module, fd, address, size uint32, wantsDir bool) errno {
	p, failure := h.placeToChange(m, fd, address, size)
	if failure != success {
		return failure
	}
	info, err := p.entry()
	switch {
	case err != nil:
		return errnoOf(err)
	case wantsDir && !info.IsDir():
		return errNotdir
	case !wantsDir && info.IsDir():
		return errIsdir
	}
	return errnoOf(p.root.Remove(p.name))
}

// pathRename answers as a host does between two disks if the mounts differ, so that a program knows to copy.
func (h *Host) pathRename(_ context.Context, m api.Module, fromFD, fromAddress, fromSize, toFD, toAddress, toSize uint32) errno {
	from, failure := h.placeToChange(m, fromFD, fromAddress, fromSize)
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
	case to.slashed && !info.IsDir():
		return errNotdir
	}
	return errnoOf(rename(from, to))
}
