package store

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/baton/baton/internal/base/fuzzing"
)

func FuzzNotes(f *testing.F) {
	seed := encodeNotes([]note{{"000004.log", 900, 1}, {"MANIFEST-000001", 70, 2}})
	fuzzing.Run(f, 1000, [][]byte{seed[:64]}, func(t *testing.T, data []byte) {
		body := make([]byte, witnessBytes-crc32.Size)
		copy(body, data)
		notes, ok := decodeNotes(binary.BigEndian.AppendUint32(body, crc32.Checksum(body, castagnoli)))
		if again, _ := decodeNotes(encodeNotes(notes)); ok && !slices.Equal(again, notes) {
			t.Fatalf("%v come back as %v", notes, again)
		}
	})
}
