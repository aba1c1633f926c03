package worker

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestTheRemoverTakesOnlyEmptyDirectoriesAndKeepsNoDescriptor(t *testing.T) {
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	err := errors.Join(os.MkdirAll(at("full/empty"), 0o700), os.Symlink(at("full/empty"), at("link")), syscall.Mkfifo(at("fifo"), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	r := newRemover()
	for name, want := range map[string]error{"full": syscall.ENOTEMPTY, "link": syscall.ENOTDIR, "fifo": syscall.ENOTDIR, "gone": fs.ErrNotExist} {
		if err := r.rmdir(at(name)); !errors.Is(err, want) {
			t.Errorf("%s gave %v, want %v", name, err, want)
		}
	}
	for range 2 * cap(r.removed) { // each can be made only if the last has gone
		if err := errors.Join(r.rmdir(at("full/empty")), os.Mkdir(at("full/empty"), 0o700)); err != nil {
			t.Fatal(err)
		}
	}
	r.close()
	open, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		t.Fatal(err)
	}
	for _, descriptor := range open {
		if target, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", descriptor.Name())); strings.HasPrefix(target, dir) {
			t.Errorf("%s is still open", target)
		}
	}
}
