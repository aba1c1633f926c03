package journal

// A file of records that is written whole, and never changed, needs no lock.

import (
	"errors"
	"io"
	"iter"
	"os"

	"github.com/baton/baton/internal/base/files"
)

var errNotWhole = errors.New("a record is cut short, or its checksum is wrong")

// Write makes a file of records, durably and at once.
func Write(path string, records iter.Seq[[]byte]) error {
	var data []byte
	for record := range records {
		data = frame(data, record)
	}
	return files.Replace(path, data)
}

// Read passes each record of a file that Write made to load. No end of such a file is torn, so any fault is fault.Damaged.
func Read(path string, load func(record []byte) error) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for at := 0; at < len(data); {
		rest, err := loadFirst(data[at:], load)
		if err != nil {
			return damaged(path, int64(at), err)
		}
		at = len(data) - len(rest)
	}
	return nil
}

// ReadFirst is Read for the first record alone, which must be under 4,000 bytes.
func ReadFirst(path string, load func(record []byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, 4<<10))
	if err != nil {
		return err
	}
	if _, err := loadFirst(data, load); err != nil {
		return damaged(path, 0, err)
	}
	return nil
}

func loadFirst(data []byte, load func([]byte) error) (rest []byte, err error) {
	record, rest, whole := split(data)
	if !whole {
		return nil, errNotWhole
	}
	return rest, load(record)
}
