// Package backup is the format of a backup's file: the hubs' state, as keys and values in order.
//
// The file is one line that names the format, the records, a record with no key, and the SHA-256 of all before it.
// A record is the lengths of its key and value, a CRC of those, and then the two. That CRC tells a damaged length
// from a file that was cut short, and keeps one from asking for memory.
package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"iter"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
)

// Format is the version that this program writes. It rises when the file's layout does, or the state's.
const Format = 1

const (
	magic      = "baton backup format "
	headBytes  = 12
	bufferSize = 128 << 10
	// maxRecord is far above any record of the state.
	maxRecord = 256 << 20
)

func head(keyBytes, valueBytes uint32) []byte {
	b := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(make([]byte, 0, headBytes), keyBytes), valueBytes)
	return binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
}

// Writer writes a file.
type Writer struct {
	out *bufio.Writer
	sum hash.Hash
	to  io.Writer
}

// NewWriter starts a file.
func NewWriter(to io.Writer) *Writer {
	sum := sha256.New()
	w := &Writer{bufio.NewWriterSize(io.MultiWriter(to, sum), bufferSize), sum, to}
	fmt.Fprintf(w.out, "%s%d\n", magic, Format) // it fits in the buffer
	return w
}

// Add writes records, whose keys must be in order and not empty.
func (w *Writer) Add(records iter.Seq2[kv.Key, []byte]) error {
	for key, value := range records {
		for _, part := range [][]byte{head(uint32(len(key)), uint32(len(value))), key, value} {
			if _, err := w.out.Write(part); err != nil {
				return err
			}
		}
	}
	return nil
}

// Finish ends the file. Until then it reads as cut short, so call it only once the records are known to be all there were.
func (w *Writer) Finish() error {
	_, _ = w.out.Write(head(0, 0)) // Flush reports it
	if err := w.out.Flush(); err != nil {
		return err
	}
	_, err := w.to.Write(w.sum.Sum(nil))
	return err
}

// Read passes each record of a file to take, which must not keep its arguments.
// The records can be trusted only once Read has returned nil. Name is for messages.
func Read(from io.Reader, name string, take func(key kv.Key, value []byte) error) error {
	in, sum := bufio.NewReaderSize(from, bufferSize), sha256.New()
	line, err := readFormat(in, name)
	if err != nil {
		return err
	}
	sum.Write(line)
	offset := int64(len(line))
	damaged := func(why string, args ...any) error {
		return fault.Damaged.Errorf("%s is damaged: %s; use another copy, or an earlier backup", name, fmt.Sprintf(why, args...))
	}
	fill := func(b []byte) error {
		n, err := io.ReadFull(in, b)
		sum.Write(b[:n])
		if offset += int64(n); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return cutShort(name, offset)
		}
		return err
	}
	var record, lastKey []byte
	for lengths := make([]byte, headBytes); ; {
		start := offset
		if err := fill(lengths); err != nil {
			return err
		}
		keyBytes, valueBytes := binary.BigEndian.Uint32(lengths), binary.BigEndian.Uint32(lengths[4:])
		size := int64(keyBytes) + int64(valueBytes)
		if !bytes.Equal(lengths, head(keyBytes, valueBytes)) || size > maxRecord {
			return damaged("the record at byte %d has no sound length", start)
		}
		if keyBytes == 0 {
			break
		}
		record = slices.Grow(record[:0], int(size))[:size]
		if err := fill(record); err != nil {
			return err
		}
		key := record[:keyBytes]
		if bytes.Compare(key, lastKey) <= 0 {
			return damaged("the record at byte %d is out of order", start)
		}
		if err := take(key, record[keyBytes:]); err != nil {
			return err
		}
		lastKey = append(lastKey[:0], key...)
	}
	want, got := sum.Sum(nil), make([]byte, sha256.Size)
	if err := fill(got); err != nil {
		return err
	}
	if !bytes.Equal(want, got) {
		return damaged("its checksum does not match")
	}
	if _, err := in.ReadByte(); err == nil {
		return damaged("something follows its end, at byte %d", offset)
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	return nil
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
	var format int
	switch _, malformed := fmt.Sscanf(string(line), magic+"%d", &format); {
	case len(start) == 0:
		return nil, fault.Invalid.Errorf("%s is empty; give a file from `baton backup`", name)
	case !whole && err != nil && bytes.HasPrefix([]byte(magic), line[:min(len(line), len(magic))]):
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
