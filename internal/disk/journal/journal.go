// Package journal keeps records in a file that one process at a time appends to.
// It is for the client library, which must stay free of a database.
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
	switch locked, err := j.lock.TryLock(); {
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

func (j *Journal) read(load func([]byte) error) (err error) {
	if j.file, err = os.OpenFile(j.path, os.O_RDWR, 0); errors.Is(err, os.ErrNotExist) {
		if err := j.Rewrite(func(func([]byte) bool) {}); err != nil {
			return err
		}
		return files.SyncDir(filepath.Dir(filepath.Dir(j.path))) // the directory may be new too
	}
	if err != nil {
		return err
	}
	data, err := io.ReadAll(j.file)
	if err != nil {
		return err
	}
	for rest := data; len(rest) > 0; j.size = int64(len(data) - len(rest)) {
		record, after, whole := split(rest)
		if !whole && len(bytes.Trim(after, "\x00")) == 0 { // a crash can leave zeros behind the last write
			return j.file.Truncate(j.size)
		}
		if err = errors.New("a checksum is wrong"); whole {
			err = load(record)
		}
		if err != nil {
			return fault.Damaged.Errorf("%s is damaged at byte %d (%w); move it away to go on without what it holds", j.path, j.size, err)
		}
		rest = after
	}
	return nil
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
	return rest[:size], rest[size:], crc32.ChecksumIEEE(rest[:size]) == binary.BigEndian.Uint32(header[4:])
}

func frame(to, record []byte) []byte {
	to = binary.BigEndian.AppendUint32(to, uint32(len(record)))
	to = binary.BigEndian.AppendUint32(to, crc32.ChecksumIEEE(record))
	to = binary.BigEndian.AppendUint32(to, crc32.ChecksumIEEE(to[len(to)-8:]))
	return append(to, record...)
}

// Append adds a record, which outlasts the process at once and the machine after Sync. After an error, append no more.
func (j *Journal) Append(record []byte) error {
	n, err := j.file.WriteAt(frame(make([]byte, 0, headerSize+len(record)), record), j.size)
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
		err, j.file = j.file.Close(), nil
	}
	return err
}

// Close lets another process open the journal. It does not sync.
func (j *Journal) Close() error { return errors.Join(j.closeFile(), j.lock.Unlock()) }
