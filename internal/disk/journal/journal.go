// Package journal keeps records in a file that one process at a time appends to.
// It is for the client library, which must stay free of a database. It touches that file, and a lock file beside it.
package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/files"
)

// A record is its length, its checksum, a checksum of those two, and its data.
// The header's own checksum keeps a damaged length from passing for the torn end of the file.
const headerSize = 12

// Journal is an open file of records. Sync may run during Append; no other calls may overlap.
type Journal struct {
	path string
	lock *flock.Flock
	file *os.File
	size int64
}

// Open passes each record to load, and makes the file if there is none. A torn last record is dropped.
// It fails with fault.Busy if the journal is open already, and with fault.Damaged if records were lost.
func Open(path string, load func(record []byte) error) (*Journal, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	j := &Journal{path: path, lock: flock.New(path + ".lock")}
	locked, err := j.lock.TryLock()
	switch {
	case err != nil:
		return nil, err
	case !locked:
		return nil, fault.Busy.Errorf("%s is in use by another client", path)
	}
	if err := j.read(load); err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return j, nil
}

// read opens the file, and loads its records. It leaves j.size at the end of the last whole one.
func (j *Journal) read(load func([]byte) error) (err error) {
	j.file, err = os.OpenFile(j.path, os.O_RDWR, 0)
	if errors.Is(err, os.ErrNotExist) {
		return j.create()
	}
	if err != nil {
		return err
	}
	data, err := io.ReadAll(j.file)
	if err != nil {
		return err
	}
	for j.size < int64(len(data)) {
		record, rest, whole := split(data[j.size:])
		if !whole {
			return j.dropTornEnd(rest)
		}
		if err := load(record); err != nil {
			return damaged(j.path, j.size, err)
		}
		j.size = int64(len(data) - len(rest))
	}
	return nil
}

// create makes an empty file that outlasts a crash.
func (j *Journal) create() error {
	if err := j.Rewrite(slices.Values[[][]byte](nil)); err != nil {
		return err
	}
	dir := filepath.Dir(j.path)
	return files.SyncDir(filepath.Dir(dir)) // the directory may be new too
}

// dropTornEnd cuts the file before a record that is not whole. Rest is what follows that record.
//
// A crash tears only the last write, and can leave zeros behind it. If anything else follows, the record was once
// whole, and so were those after it. Cutting there would lose them in silence.
func (j *Journal) dropTornEnd(rest []byte) error {
	if len(bytes.Trim(rest, "\x00")) > 0 {
		return damaged(j.path, j.size, errors.New("a checksum is wrong"))
	}
	return j.file.Truncate(j.size)
}

func damaged(path string, at int64, cause error) error {
	return fault.Damaged.Errorf("%s is damaged at byte %d (%w); move it away to go on without what it holds", path, at, cause)
}

// split returns the first record, and what follows as much of it as can be made out.
func split(data []byte) (record, rest []byte, whole bool) {
	if len(data) < headerSize {
		return nil, nil, false
	}
	header, rest := data[:headerSize], data[headerSize:]
	if crc32.ChecksumIEEE(header[:8]) != binary.BigEndian.Uint32(header[8:]) {
		return nil, rest, false
	}
	size := binary.BigEndian.Uint32(header)
	if uint64(size) > uint64(len(rest)) {
		return nil, nil, false
	}
	record, rest = rest[:size], rest[size:]
	whole = crc32.ChecksumIEEE(record) == binary.BigEndian.Uint32(header[4:])
	return record, rest, whole
}

// frame appends a record, behind its header.
func frame(to, record []byte) []byte {
	to = binary.BigEndian.AppendUint32(to, uint32(len(record)))
	to = binary.BigEndian.AppendUint32(to, crc32.ChecksumIEEE(record))
	to = binary.BigEndian.AppendUint32(to, crc32.ChecksumIEEE(to[len(to)-8:]))
	return append(to, record...)
}

// Append adds a record, which outlasts the process at once and the machine after Sync. After an error, append no more.
func (j *Journal) Append(record []byte) error {
	framed := frame(make([]byte, 0, headerSize+len(record)), record)
	n, err := j.file.WriteAt(framed, j.size)
	j.size += int64(n)
	return err
}

// Sync makes the records durable.
func (j *Journal) Sync() error { return j.file.Sync() }

// Size returns the length of the file.
func (j *Journal) Size() int64 { return j.size }

// Clear drops every record. Until the next Sync, a crash may bring them back.
func (j *Journal) Clear() error {
	j.size = 0
	return j.file.Truncate(0)
}

// Rewrite replaces all the records, durably and at once.
func (j *Journal) Rewrite(records iter.Seq[[]byte]) (err error) {
	var data []byte
	for record := range records {
		data = frame(data, record)
	}
	if err := errors.Join(j.closeFile(), files.Replace(j.path, data)); err != nil {
		return err
	}
	j.size = int64(len(data))
	j.file, err = os.OpenFile(j.path, os.O_RDWR, 0)
	return err
}

func (j *Journal) closeFile() (err error) {
	if j.file != nil {
		err = j.file.Close()
		j.file = nil
	}
	return err
}

// Close lets another process open the journal. It does not sync.
func (j *Journal) Close() error { return errors.Join(j.closeFile(), j.lock.Unlock()) }
