package journal

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/fuzzing"
)

func FuzzJournal(f *testing.F) {
	path := filepath.Join(f.TempDir(), "journal")
	seed := frame(frame(frame(nil, []byte("one")), nil), []byte("three"))
	fuzzing.Run(f, 1000, [][]byte{seed, append(slices.Clone(seed), make([]byte, 20)...)}, func(t *testing.T, data []byte) {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		var loaded []byte
		j, err := Open(path, func(record []byte) error {
			loaded = frame(loaded, record)
			return nil
		})
		want := data // a refused file is left as it was
		if !fuzzing.Refused(t, err, fault.Damaged) {
			if err := errors.Join(j.Append([]byte("next")), j.Close()); err != nil {
				t.Fatal(err)
			}
			want = frame(slices.Clone(loaded), []byte("next"))
		}
		if left, _ := os.ReadFile(path); !bytes.HasPrefix(data, loaded) || !bytes.Equal(left, want) {
			t.Fatalf("it loads as %q, and leaves %q", loaded, left)
		}
	})
}
