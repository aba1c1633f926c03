package worker

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/baton/baton/internal/fault"
)

// scratch is the directory of one attempt.
type scratch string

func (s scratch) in() string   { return filepath.Join(string(s), "in") }
func (s scratch) out() string  { return filepath.Join(string(s), "out") }
func (s scratch) work() string { return filepath.Join(string(s), "work") }

// spareScratch is how many unused directories are kept. Making and removing one costs more than a small module's run.
const spareScratch = 64

// newScratch returns a directory that holds only an empty output directory.
func (w *worker) newScratch() (scratch, error) {
	select {
	case dir := <-w.spare:
		return dir, nil
	default:
	}
	temp, err := os.MkdirTemp(w.scratch, "")
	if err == nil {
		if err = os.Mkdir(scratch(temp).out(), 0o777); err == nil {
			return scratch(temp), nil
		}
		w.clear(temp)
	}
	return "", fault.CannotRun.Errorf("the worker cannot make a scratch directory: %w", err)
}

// discard removes a directory, unless it is as good as new and there is room to keep it.
func (w *worker) discard(dir scratch, unused bool) {
	if unused {
		select {
		case w.spare <- dir:
			return
		default:
		}
	}
	w.clear(string(dir))
}

// empty reports whether a directory is known to hold nothing.
func empty(dir string) bool {
	f, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer f.Close()
	_, err = f.Readdirnames(1)
	return errors.Is(err, io.EOF)
}

// clear removes a scratch directory, even if a service has made parts of it read-only.
func (w *worker) clear(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error { // RemoveAll reports what is left
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	if err := os.RemoveAll(dir); err != nil {
		w.Log.Warn("could not remove a step's scratch directory", "cause", err)
	}
}
