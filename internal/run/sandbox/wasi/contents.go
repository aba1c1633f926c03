package wasi

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/tetratelabs/wazero/api"
)

// transfer reads into or writes from each buffer of a list, and stores how many bytes that moved.
func transfer(m api.Module, list, count, result uint32, move func([]byte) (int, error)) errno {
	const vectorSize = 8
	total := 0
	for vector := range slices.Chunk(view(m, list, uint64(count)*vectorSize), vectorSize) {
		buffer := view(m, little.Uint32(vector), uint64(little.Uint32(vector[4:])))
		if len(buffer) == 0 {
			continue
		}
		buffer = buffer[:min(len(buffer), math.MaxInt32-total)]
		n, err := move(buffer)
		total += n
		if err != nil && !errors.Is(err, io.EOF) && total == 0 { // otherwise the next call meets it
			return errnoOf(err)
		}
		if n < len(buffer) || total == math.MaxInt32 {
			break
		}
	}
	put32(m, result, total)
	return success
}

func (h *Host) fdRead(_ context.Context, m api.Module, fd, list, count, result uint32) errno {
	d := h.find(fd)
	if d == nil || d.reader == nil {
		return errBadf
	}
	return transfer(m, list, count, result, d.reader.Read)
}

func (h *Host) fdWrite(_ context.Context, m api.Module, fd, list, count, result uint32) errno {
	d := h.find(fd)
	if d == nil || d.writer == nil {
		return errBadf
	}
	return transfer(m, list, count, result, d.write)
}

func (d *descriptor) write(data []byte) (int, error) {
	if d.file != nil {
		d.mount.spend(len(data))
	}
	if d.file != nil && d.flags&flagAppend != 0 && !hostAppends {
		if _, err := d.file.Seek(0, io.SeekEnd); err != nil {
			return 0, err
		}
	}
	return d.writer.Write(data)
}

func (h *Host) fdPread(_ context.Context, m api.Module, fd, list, count uint32, offset int64, result uint32) errno {
	d, failure := h.file(fd)
	switch {
	case failure != success:
		return failure
	case d.reader == nil:
		return errBadf
	case offset < 0:
		return errInval
	}
	return transfer(m, list, count, result, io.NewSectionReader(d.file, offset, math.MaxInt64).Read)
}

func (h *Host) fdPwrite(_ context.Context, m api.Module, fd, list, count uint32, offset int64, result uint32) errno {
	d, failure := h.file(fd)
	switch {
	case failure != success:
		return failure
	case d.writer == nil:
		return errBadf
	case offset < 0:
		return errInval
	}
	writer := io.NewOffsetWriter(d.file, offset)
	return transfer(m, list, count, result, func(data []byte) (int, error) {
		d.mount.spend(len(data))
		return writer.Write(data)
	})
}

// fdSeek relies on WASI and Go numbering whence alike.
func (h *Host) fdSeek(_ context.Context, m api.Module, fd uint32, offset int64, whence, result uint32) errno {
	d, failure := h.file(fd)
	if failure != success {
		return failure
	}
	if whence > io.SeekEnd {
		return errInval
	}
	position, err := d.file.Seek(offset, int(whence))
	if err == nil {
		put64(m, result, position)
	}
	return errnoOf(err)
}

func (h *Host) fdTell(ctx context.Context, m api.Module, fd, result uint32) errno {
	return h.fdSeek(ctx, m, fd, 0, io.SeekCurrent, result)
}

func (h *Host) fdFilestatSetSize(fd uint32, size int64) errno {
	d, failure := h.file(fd)
	switch {
	case failure != success:
		return failure
	case !d.mount.Writable:
		return errRofs
	}
	return errnoOf(d.file.Truncate(size))
}

// fdAllocate makes a file long enough, but reserves no space.
func (h *Host) fdAllocate(fd uint32, offset, length int64) errno {
	d, failure := h.file(fd)
	if failure != success {
		return failure
	}
	end := offset + length
	if offset < 0 || length < 0 || end < 0 {
		return errInval
	}
	info, err := d.file.Stat()
	if err != nil || info.Size() >= end {
		return errnoOf(err)
	}
	return h.fdFilestatSetSize(fd, end)
}

// fdAdvise takes advice, and ignores it.
func (h *Host) fdAdvise(fd uint32, _, _ int64, advice uint32) errno {
	const lastAdvice = 5
	switch {
	case h.find(fd) == nil:
		return errBadf
	case advice > lastAdvice:
		return errInval
	}
	return success
}

func (h *Host) fdSync(fd uint32) errno {
	d := h.find(fd)
	switch {
	case d == nil:
		return errBadf
	case d.file != nil:
		return errnoOf(d.file.Sync())
	case !d.isDir(): // a standard stream keeps nothing back
		return success
	}
	dir, err := d.root().Open(".")
	if err != nil {
		return errnoOf(err)
	}
	defer dir.Close()
	return errnoOf(dir.Sync())
}
