package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
)

// Read passes each record of a file to take, which must not keep its arguments.
// The records can be trusted only once Read has returned nil. Name is for messages.
func Read(from io.Reader, name string, take func(key kv.Key, value []byte) error) error {
	r := &reader{in: bufio.NewReaderSize(from, bufferSize), name: name, sum: sha256.New()}
	line, err := readFormat(r.in, name)
	if err != nil {
		return err
	}
	r.count(line)
	if err := r.readRecords(take); err != nil {
		return err
	}
	return r.readEnd()
}

// reader is a file that is being read.
type reader struct {
	in     *bufio.Reader
	name   string
	sum    hash.Hash // of all that has been read
	offset int64
}

// readRecords reads up to and including the record with no key.
func (r *reader) readRecords(take func(key kv.Key, value []byte) error) error {
	var record, lastKey []byte
	lengths := make([]byte, headBytes)
	for {
		start := r.offset
		if err := r.fill(lengths); err != nil {
			return err
		}
		keyBytes := binary.BigEndian.Uint32(lengths)
		valueBytes := binary.BigEndian.Uint32(lengths[4:])
		size := int64(keyBytes) + int64(valueBytes)
		if !bytes.Equal(lengths, head(keyBytes, valueBytes)) || size > maxRecord {
			return r.damaged("the record at byte %d has no sound length", start)
		}
		if keyBytes == 0 {
			return nil
		}

		record = slices.Grow(record[:0], int(size))[:size]
		if err := r.fill(record); err != nil {
			return err
		}
		key, value := record[:keyBytes], record[keyBytes:]
		if bytes.Compare(key, lastKey) <= 0 {
			return r.damaged("the record at byte %d is out of order", start)
		}
		if err := take(key, value); err != nil {
			return err
		}
		lastKey = append(lastKey[:0], key...)
	}
}

// readEnd checks the checksum, and that nothing follows it.
func (r *reader) readEnd() error {
	want := r.sum.Sum(nil)
	got := make([]byte, sha256.Size)
	if err := r.fill(got); err != nil {
		return err
	}
	if !bytes.Equal(want, got) {
		return r.damaged("its checksum does not match")
	}
	_, err := r.in.ReadByte()
	switch {
	case err == nil:
		return r.damaged("something follows its end, at byte %d", r.offset)
	case errors.Is(err, io.EOF):
		return nil
	default:
		return err
	}
}

// fill reads exactly as much as b holds.
func (r *reader) fill(b []byte) error {
	n, err := io.ReadFull(r.in, b)
	r.count(b[:n])
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return cutShort(r.name, r.offset)
	}
	return err
}

func (r *reader) count(read []byte) {
	r.sum.Write(read)
	r.offset += int64(len(read))
}

func (r *reader) damaged(why string, args ...any) error {
	return fault.Damaged.Errorf("%s is damaged: %s; use another copy, or an earlier backup", r.name, fmt.Sprintf(why, args...))
}

func cutShort(name string, size int64) error {
	return fault.Damaged.Errorf("%s is cut short after %d bytes; copy all of it again, or use an earlier backup", name, size)
}

// readFormat checks the first line, and returns it.
func readFormat(in *bufio.Reader, name string) ([]byte, error) {
	start, err := in.Peek(len(magic) + 12)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fault.Invalid.Errorf("cannot read %s: %w", name, err)
	}
	line, _, whole := bytes.Cut(start, []byte("\n"))
	endsInLine := !whole && errors.Is(err, io.EOF)
	beginsWell := bytes.HasPrefix([]byte(magic), line[:min(len(line), len(magic))])
	var format int
	_, malformed := fmt.Sscanf(string(line), magic+"%d", &format)
	switch {
	case len(start) == 0:
		return nil, fault.Invalid.Errorf("%s is empty; give a file from `baton backup`", name)
	case endsInLine && beginsWell:
		return nil, cutShort(name, int64(len(start)))
	case malformed != nil || format < 1:
		return nil, fault.Invalid.Errorf("%s is not a Baton backup; give a file from `baton backup`, unpacked if it was compressed", name)
	case format > Format:
		return nil, fault.Invalid.Errorf("%s has backup format %d, and this baton reads up to format %d; run a newer baton", name, format, Format)
	case bytes.ContainsRune(line, '\r'):
		return nil, fault.Damaged.Errorf("%s is damaged: it was copied as text, which changed its line endings; copy it again as binary", name)
	}
	line = append(slices.Clone(line), '\n')
	_, err = in.Discard(len(line))
	return line, err
}
