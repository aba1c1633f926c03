package backup

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/fuzzing"
	"github.com/baton/baton/internal/base/kv"
)

func FuzzBackup(f *testing.F) {
	write := func(records *kv.Memory) []byte {
		var file bytes.Buffer
		w := NewWriter(&file)
		_ = errors.Join(w.Add(records.Scan(kv.Key{}, kv.Key{0xff})), w.Finish()) // a buffer takes everything
		return file.Bytes()
	}
	var saved kv.Memory
	saved.Set(kv.Table("a").Number(1), []byte("one"))
	saved.Set(kv.Table("b"), []byte{})
	fuzzing.Run(f, 1500, [][]byte{write(&saved)}, func(t *testing.T, data []byte) {
		var read kv.Memory
		err := Read(bytes.NewReader(data), "the file", func(key kv.Key, value []byte) error {
			read.Set(slices.Clone(key), slices.Clone(value))
			return nil
		})
		if !fuzzing.Refused(t, err, fault.Damaged, fault.Invalid) && !bytes.Equal(write(&read), data) {
			t.Fatalf("a file passes that would be written as %q", write(&read))
		}
	})
}
