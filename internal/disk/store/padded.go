package store

import (
	"errors"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// padding is how far ahead of its end a write-ahead log is filled.
	padding = 256 << 10
	// smallWrite is the largest write that is followed by padding. For larger ones, the zeros would cost more than they spare.
	smallWrite = 4 << 10
)

var zeros [padding]byte

// padded is a file system that fills write-ahead logs with zeros ahead of their end.
//
// A sync after a file has grown must also write its new length, which takes about as long again. Pebble avoids that by
// using its logs again, but those of a quiet node may take weeks to reach their full size. It reads zeros as a log's end.
type padded struct{ vfs.FS }

func (d padded) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := d.FS.Create(path, category)
	if err != nil || category != writeAheadLog {
		return file, err
	}
	return &paddedFile{File: file}, nil
}

func (d padded) ReuseForWrite(old, path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := d.FS.ReuseForWrite(old, path, category)
	if err != nil || category != writeAheadLog {
		return file, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &paddedFile{File: file, length: info.Size()}, nil
}

func (d padded) Unwrap() vfs.FS { return d.FS }

// paddedFile is written from its start, by one goroutine at a time.
type paddedFile struct {
	vfs.File
	written, length int64
}

func (f *paddedFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	f.written += int64(n)
	if err == nil && f.written > f.length && n <= smallWrite {
		filled, _ := f.WriteAt(zeros[:], f.written) // without it the log is only slower
		f.length = f.written + int64(filled)
	}
	return n, err
}
