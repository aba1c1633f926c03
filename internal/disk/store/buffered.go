package store

import (
	"bufio"
	"errors"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// tableBuffer is how much of a table is written at a time.
const tableBuffer = 256 << 10

// buffered is a file system that writes tables in large pieces.
//
// Pebble makes a system call for every 4 KB. No table is read before it has been synced, so nothing sees the delay.
type buffered struct{ vfs.FS }

func (d buffered) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := d.FS.Create(path, category)
	if err != nil || !strings.HasSuffix(path, ".sst") {
		return file, err
	}
	return &bufferedFile{File: file, buffer: bufio.NewWriterSize(file, tableBuffer)}, nil
}

func (d buffered) Unwrap() vfs.FS { return d.FS }

// bufferedFile is written from its start, by one goroutine at a time. After a failed write, every sync fails too.
type bufferedFile struct {
	vfs.File
	buffer *bufio.Writer
}

func (f *bufferedFile) Write(p []byte) (int, error) { return f.buffer.Write(p) }

func (f *bufferedFile) Sync() error {
	if err := f.buffer.Flush(); err != nil {
		return err
	}
	return f.File.Sync()
}

func (f *bufferedFile) SyncData() error {
	if err := f.buffer.Flush(); err != nil {
		return err
	}
	return f.File.SyncData()
}

func (f *bufferedFile) SyncTo(length int64) (whole bool, err error) {
	if err := f.buffer.Flush(); err != nil {
		return false, err
	}
	return f.File.SyncTo(length)
}

func (f *bufferedFile) Close() error {
	flushErr := f.buffer.Flush()
	return errors.Join(flushErr, f.File.Close())
}
