package wasi

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/tetratelabs/wazero/api"
)

func (h *Host) pathOpen(_ context.Context, m api.Module, fd, lookup, address, size, how uint32, rights, _ uint64, flags, result uint32) errno {
	p, failure := h.place(m, fd, address, size)
	if failure != success {
		return failure
	}
	d, failure := p.open(lookup&lookupFollow != 0, how, rights, flags&(flagAppend|flagNonblock|syncFlags))
	if failure != success {
		return failure
	}
	put32(m, result, int(h.add(d)))
	return success
}

// open opens only regular files and directories, since anything else could block the guest or lead it to a device.
func (p *place) open(follow bool, how uint32, rights uint64, flags uint32) (*descriptor, errno) {
	creates := how&openCreate != 0
	wantsDir := how&openDirectory != 0
	exclusive := creates && how&openExclusive != 0
	changes := rights&rightWrite != 0 || how&(openCreate|openTruncate) != 0
	if creates && wantsDir {
		return nil, errInval
	}
	info, err := p.lookUp(follow && !exclusive)
	absent := errors.Is(err, fs.ErrNotExist)
	switch {
	case absent && creates && p.slashed:
		return nil, errIsdir
	case absent && creates: // there is nothing to check
	case err != nil:
		return nil, errnoOf(err)
	case exclusive:
		return nil, errExist
	case isLink(info):
		return nil, errLoop
	case info.IsDir() && changes:
		return nil, errIsdir
	case info.IsDir():
		subdir, err := p.root.OpenRoot(p.name)
		return &descriptor{mount: p.mount, path: p.fromTop(), subdir: subdir, flags: flags}, errnoOf(err)
	case wantsDir:
		return nil, errNotdir
	case !info.Mode().IsRegular():
		return nil, errAcces
	}
	if changes && !p.mount.Writable {
		return nil, errRofs
	}
	if absent {
		p.mount.addEntry()
	}
	return p.openFile(how, rights, flags)
}

func (p *place) openFile(how uint32, rights uint64, flags uint32) (*descriptor, errno) {
	reads := rights&rightRead != 0
	writes := rights&rightWrite != 0
	if !reads && !writes { // a guest that names no rights gets those that its flags suggest
		reads = true
		writes = p.mount.Writable && (how&(openCreate|openTruncate) != 0 || flags&flagAppend != 0)
	}
	file, err := p.root.OpenFile(p.name, hostFlags(reads, writes, how, flags), 0o666)
	if err != nil {
		return nil, errnoOf(err)
	}
	// Package os would refuse every pwrite to a file that it had itself opened for appending.
	if flags&flagAppend != 0 {
		if err := setAppend(file, true); err != nil {
			return nil, errnoOf(errors.Join(err, file.Close()))
		}
	}
	d := &descriptor{mount: p.mount, path: p.fromTop(), file: file, flags: flags}
	if reads {
		d.reader = file
	}
	if writes {
		d.writer = file
	}
	return d, success
}

func hostFlags(reads, writes bool, how, flags uint32) int {
	host := os.O_RDONLY
	switch {
	case reads && writes:
		host = os.O_RDWR
	case writes:
		host = os.O_WRONLY
	}
	if how&openCreate != 0 {
		host |= os.O_CREATE
	}
	if how&openExclusive != 0 {
		host |= os.O_EXCL
	}
	if how&openTruncate != 0 {
		host |= os.O_TRUNC
	}
	if flags&syncFlags != 0 {
		host |= os.O_SYNC
	}
	return host
}
