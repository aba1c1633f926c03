// Package backup is the format of a backup's file: the hubs' state, as keys and values in order.
//
// The file is one line that names the format, the records, a record with no key, and the SHA-256 of all before it.
// A record is the lengths of its key and value, a CRC of those, and then the two. That CRC tells a damaged length
// from a file that was cut short, and keeps one from asking for memory.
package backup

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"iter"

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

// head returns the start of a record: the two lengths, and their CRC.
func head(keyBytes, valueBytes uint32) []byte {
	b := make([]byte, 0, headBytes)
	b = binary.BigEndian.AppendUint32(b, keyBytes)
	b = binary.BigEndian.AppendUint32(b, valueBytes)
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
