package wasi

import (
	"context"
	"io"
	"io/fs"
	"os"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/sys"
)

// descriptor is something that a guest has open: a standard stream, a regular file or a directory.
type descriptor struct {
	// reader and writer are nil unless it is open for that.
	reader io.Reader
	writer io.Writer
	flags  uint32

	// mount is nil for a standard stream.
	mount *mount
	// path led to it from the top of the mount when it was opened.
	path string
	file *os.File

	// A directory is preopened, as the top of its mount, or has a root of its own.
	preopened bool
	subdir    *os.Root
	listing   []entry
}

func (d *descriptor) isDir() bool { return d.preopened || d.subdir != nil }

// root returns a directory's handle, which stays with it if it is renamed.
func (d *descriptor) root() *os.Root {
	if d.preopened {
		return d.mount.root()
	}
	return d.subdir
}

func (d *descriptor) close() error {
	switch {
	case d.file != nil:
		return d.file.Close()
	case d.subdir != nil:
		return d.subdir.Close()
	default:
		return nil
	}
}

func (d *descriptor) stat() (sys.Stat_t, error) {
	var (
		info fs.FileInfo
		err  error
	)
	switch {
	case d.file != nil:
		info, err = d.file.Stat()
	case d.isDir():
		info, err = d.root().Stat(".")
	default: // WASI has no type for a pipe, and a character device would pass for a terminal
		return sys.Stat_t{Mode: fs.ModeDevice, Nlink: 1}, nil
	}
	if err != nil {
		return sys.Stat_t{}, err
	}
	return sys.NewStat_t(info), nil
}

func (h *Host) fdClose(fd uint32) errno {
	d := h.find(fd)
	if d == nil {
		return errBadf
	}
	h.open[fd] = nil
	return errnoOf(d.close())
}

func (h *Host) fdRenumber(from, to uint32) errno {
	moved, replaced := h.find(from), h.find(to)
	if moved == nil || replaced == nil {
		return errBadf
	}
	if from != to {
		_ = replaced.close() // as dup2 does
		h.open[to] = moved
		h.open[from] = nil
	}
	return success
}

func (h *Host) fdFdstatGet(_ context.Context, m api.Module, fd, result uint32) errno {
	d := h.find(fd)
	if d == nil {
		return errBadf
	}
	var kind, rights, inherited uint64
	switch {
	case d.isDir():
		kind = typeDirectory
		rights = dirRights
		inherited = dirRights | fileRights
	case d.file != nil:
		kind = typeRegular
		rights = fileRights
	default:
		kind = typeBlockDevice
		rights = fileRights
	}
	if d.reader == nil {
		rights &^= rightRead
	}
	if d.writer == nil {
		rights &^= rightWrite
	}
	out := view(m, result, 24)
	little.PutUint64(out, kind|uint64(d.flags)<<16)
	little.PutUint64(out[8:], rights)
	little.PutUint64(out[16:], inherited)
	return success
}

// fdFdstatSetFlags leaves the flags for syncing as they were opened, as fcntl does. Nothing that a guest has open blocks.
func (h *Host) fdFdstatSetFlags(fd, flags uint32) errno {
	d := h.find(fd)
	if d == nil {
		return errBadf
	}
	if flags&syncFlags&^d.flags != 0 {
		return errInval
	}
	if d.file != nil && (flags^d.flags)&flagAppend != 0 {
		if err := setAppend(d.file, flags&flagAppend != 0); err != nil {
			return errnoOf(err)
		}
	}
	d.flags = d.flags&syncFlags | flags&(flagAppend|flagNonblock)
	return success
}

func (h *Host) fdFdstatSetRights(fd uint32, _, _ uint64) errno {
	if h.find(fd) == nil {
		return errBadf
	}
	return errNotsup
}

func (h *Host) fdFilestatGet(_ context.Context, m api.Module, fd, result uint32) errno {
	d := h.find(fd)
	if d == nil {
		return errBadf
	}
	stat, err := d.stat()
	if err == nil {
		putStat(m, result, stat)
	}
	return errnoOf(err)
}

func (h *Host) fdPrestatGet(_ context.Context, m api.Module, fd, result uint32) errno {
	d := h.find(fd)
	if d == nil || !d.preopened {
		return errBadf
	}
	put32(m, result, 0) // a directory
	put32(m, result+4, len(d.mount.Guest))
	return success
}

func (h *Host) fdPrestatDirName(_ context.Context, m api.Module, fd, buffer, size uint32) errno {
	d := h.find(fd)
	if d == nil || !d.preopened {
		return errBadf
	}
	if copy(view(m, buffer, uint64(size)), d.mount.Guest) < len(d.mount.Guest) {
		return errNametoolong
	}
	return success
}
