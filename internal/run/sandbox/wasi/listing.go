package wasi

import (
	"context"
	"errors"
	"io"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/sys"
)

// entry is a name in a directory.
type entry struct {
	name  string
	inode uint64
	kind  byte
}

// list reads a directory afresh. Cookies index what it read, so a guest may remove entries as it goes and miss none.
func (d *descriptor) list() error {
	const batch = 256
	self, err := d.stat()
	if err != nil {
		return err
	}
	dir, err := d.root().Open(".")
	if err != nil {
		return err
	}
	defer dir.Close()
	// The parent may lie outside the mount, so it has no inode here.
	listing := []entry{{".", self.Ino, typeDirectory}, {"..", 0, typeDirectory}}
	for {
		infos, err := dir.Readdir(batch)
		if errors.Is(err, io.EOF) {
			d.listing = listing
			return nil
		}
		if err != nil {
			return err
		}
		for _, info := range infos {
			listing = append(listing, entry{info.Name(), sys.NewStat_t(info).Ino, typeOf(info.Mode())})
		}
	}
}

// fdReaddir fills the buffer to its end, with part of an entry if need be. That tells the guest that there is more.
func (h *Host) fdReaddir(_ context.Context, m api.Module, fd, buffer, size uint32, cookie uint64, result uint32) errno {
	d := h.find(fd)
	if d == nil || !d.isDir() {
		return errBadf
	}
	if cookie == 0 || d.listing == nil {
		if err := d.list(); err != nil {
			return errnoOf(err)
		}
	}
	out := view(m, buffer, uint64(size))
	used := 0
	for i := cookie; i < uint64(len(d.listing)) && used < len(out); i++ {
		e := d.listing[i]
		var header [24]byte
		little.PutUint64(header[0:], i+1)
		little.PutUint64(header[8:], e.inode)
		little.PutUint32(header[16:], uint32(len(e.name)))
		header[20] = e.kind
		used += copy(out[used:], header[:])
		used += copy(out[used:], e.name)
	}
	put32(m, result, used)
	return success
}
