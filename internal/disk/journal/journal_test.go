package journal

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/baton/baton/internal/base/fault"
)

// reopen returns the records in a file, and adds more.
func reopen(path string, more ...string) (records []string, err error) {
	j, err := Open(path, func(record []byte) error {
		records = append(records, string(record))
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, record := range more {
		err = errors.Join(err, j.Append([]byte(record)))
	}
	return records, errors.Join(err, j.Close())
}

func TestATornEndIsDroppedAndDamageIsNot(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state", "journal")
	_, err := reopen(path, "one", "two")
	whole, unread := os.ReadFile(path)
	if err = errors.Join(err, unread); err != nil {
		t.Fatal(err)
	}
	with := func(data []byte) ([]string, error) {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := reopen(path, "next"); err != nil {
			return nil, err
		}
		return reopen(path)
	}
	first := len(whole) / 2
	for cut := first; cut < len(whole); cut++ {
		for _, zeros := range []int{0, 100} {
			if got, err := with(slices.Concat(whole[:cut], make([]byte, zeros))); err != nil || !slices.Equal(got, []string{"one", "next"}) {
				t.Errorf("cut at %d, with %d zeros: %q, %v", cut, zeros, got, err)
			}
		}
	}
	for i := range first {
		damaged := slices.Clone(whole)
		damaged[i] ^= 0x40
		if got, err := with(damaged); !errors.Is(err, fault.Damaged) {
			t.Errorf("with byte %d changed: %q, %v", i, got, err)
		}
	}
}

func TestOneUserAndRewrite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	j, err := Open(path, nil)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := reopen(path); !errors.Is(err, fault.Busy) {
		t.Errorf("a second user got %v", err)
	}
	err = errors.Join(j.Append([]byte("old")), j.Rewrite(slices.Values([][]byte{[]byte("kept")})), j.Append([]byte("new")), j.Close())
	if got, unread := reopen(path); err != nil || unread != nil || !slices.Equal(got, []string{"kept", "new"}) {
		t.Errorf("got %q, %v, %v", got, err, unread)
	}
}
