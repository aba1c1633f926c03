package store

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestOnlyALogIsPaddedAndWhatWasWrittenStays(t *testing.T) {
	disk := padded{vfs.NewMem()}
	small, large := bytes.Repeat([]byte{1}, 100), bytes.Repeat([]byte{2}, 2*padding)
	for _, x := range []struct {
		name     string
		category vfs.DiskWriteCategory
		writes   [][]byte
		zeros    int
	}{
		{"quiet", writeAheadLog, [][]byte{small, small}, padding - len(small)},
		{"busy", writeAheadLog, [][]byte{small, large}, 0},
		{"calm again", writeAheadLog, [][]byte{small, large, small}, padding},
		{"table", compaction, [][]byte{small}, 0},
	} {
		file, err := disk.Create(x.name, x.category)
		if err != nil {
			t.Fatal(err)
		}
		for _, data := range x.writes {
			if _, err := file.Write(bytes.Clone(data)); err != nil {
				t.Fatal(err)
			}
		}
		got, err := io.ReadAll(io.NewSectionReader(file, 0, 10*padding))
		want := append(bytes.Join(x.writes, nil), make([]byte, x.zeros)...)
		if err := errors.Join(err, file.Close()); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s has %d bytes, want %d: %v", x.name, len(got), len(want), err)
		}
	}
}
