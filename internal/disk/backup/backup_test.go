package backup

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
)

// fileOf returns a backup of keys, each followed by its value.
func fileOf(t *testing.T, pairs ...string) []byte {
	var file bytes.Buffer
	w := NewWriter(&file)
	err := w.Add(func(yield func(kv.Key, []byte) bool) {
		for pair := range slices.Chunk(pairs, 2) {
			yield(kv.Key(pair[0]), []byte(pair[1]))
		}
	})
	if err := errors.Join(err, w.Finish()); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func pairsOf(file []byte) (pairs []string, err error) {
	err = Read(bytes.NewReader(file), "f", func(key kv.Key, value []byte) error {
		pairs = append(pairs, string(key), string(value))
		return nil
	})
	return pairs, err
}

func TestAFileReadsBack(t *testing.T) {
	want := []string{"a", "", "b\x00\xff", strings.Repeat("\r\n", 3*bufferSize), "c", "3"}
	if got, err := pairsOf(fileOf(t, want...)); err != nil || !slices.Equal(got, want) {
		t.Errorf("it reads as %.100q, %v", got, err)
	}
}

func TestEveryCutAndEveryChangedByteIsNamed(t *testing.T) {
	file := fileOf(t, "door", "open", "lift", "on the third floor")
	for size := 1; size < len(file); size++ {
		if _, err := pairsOf(file[:size]); !strings.Contains(fmt.Sprint(err), fmt.Sprintf("cut short after %d bytes", size)) {
			t.Errorf("the first %d bytes give %v", size, err)
		}
	}
	for i := range file {
		for bit := range 8 {
			changed := slices.Clone(file)
			changed[i] ^= 1 << bit
			_, err := pairsOf(changed)
			if inBody := i > bytes.IndexByte(file, '\n'); err == nil || (inBody && !strings.Contains(err.Error(), "is damaged")) {
				t.Errorf("bit %d of byte %d gives %v", bit, i, err)
			}
		}
	}
}

func TestOtherFilesAreNamed(t *testing.T) {
	good := string(fileOf(t, "a", "1"))
	for file, want := range map[string]string{
		"":                     "is empty",
		"lot,title\n1,Clock\n": "not a Baton backup",
		"\x1f\x8b\x08":         "unpacked",
		strings.Replace(good, "format 1", "format 12", 1): "run a newer baton",
		strings.ReplaceAll(good, "\n", "\r\n"):            "copied as text",
		good + good:                                       "follows its end",
		string(fileOf(t, "b", "1", "a", "2")):             "out of order",
	} {
		if _, err := pairsOf([]byte(file)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.30q gives %v, not %q", file, err, want)
		}
	}
}

func TestSaveKeepsTheOldFileUntilTheNewIsWhole(t *testing.T) {
	dir := t.TempDir()
	path, old, next := filepath.Join(dir, "b"), fileOf(t, "a", "1"), fileOf(t, "a", "2")
	save := func(file []byte, failure, want error, kept []byte) {
		t.Helper()
		_, err := Save(path, func(w io.Writer) error {
			_, err := w.Write(file)
			return errors.Join(err, failure)
		})
		got, _ := os.ReadFile(path)
		if entries, _ := os.ReadDir(dir); !errors.Is(err, want) || !bytes.Equal(got, kept) || len(entries) != 1 {
			t.Fatalf("the error is %v, the file %q, and the directory %v", err, got, entries)
		}
	}
	save(old, nil, nil, old)
	save(next, fault.Unavailable, fault.Unavailable, old)
	save(next[:len(next)-1], nil, fault.Damaged, old)
	save(next, nil, nil, next)
	if info, err := os.Stat(path); err != nil || (runtime.GOOS != "windows" && info.Mode().Perm() != 0o600) {
		t.Errorf("the file is %v, %v", info.Mode(), err)
	}
	if err := os.WriteFile(path, []byte("notes"), 0o600); err != nil {
		t.Fatal(err)
	}
	save(next, nil, fault.Exists, []byte("notes"))
}
