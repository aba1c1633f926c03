package worker

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/identity"
)

// scratch starts the paths of one attempt's directories. They have no parent of their own, which would cost as much again.
type scratch string

func (s scratch) in() string    { return string(s) + ".in" }
func (s scratch) out() string   { return string(s) + ".out" }
func (s scratch) after() string { return string(s) + ".after" }
func (s scratch) work() string  { return string(s) + ".work" }

// spareScratch is how many unused directories are kept. Making and removing one costs more than a small module's run.
const spareScratch = 64

func (w *worker) scratchName() scratch {
	return scratch(filepath.Join(w.scratch, strconv.FormatUint(identity.RandomNumber(), 36)))
}

// newScratch returns paths of which only the output directory exists, and a service's working directory. They are empty.
func (w *worker) newScratch(forService bool) (dir scratch, err error) {
	select {
	case dir = <-w.spare:
	default:
		dir = w.scratchName()
		err = os.Mkdir(dir.out(), 0o777)
	}
	if err == nil && forService {
		err = os.Mkdir(dir.work(), 0o700)
	}
	if err != nil {
		w.clear(dir.out())
		return "", fault.CannotRun.Errorf("the worker cannot make a scratch directory: %w", err)
	}
	return dir, nil
}

// discard removes an attempt's directories, unless they are as good as new and there is room to keep them.
func (w *worker) discard(dir scratch, unused bool, paths []string) {
	if unused {
		select {
		case w.spare <- dir:
			return
		default:
		}
	}
	for _, path := range paths {
		w.clear(path)
	}
}

// clear removes a scratch directory, even if a service has made parts of it read-only.
func (w *worker) clear(dir string) {
	// Most are empty or gone, which one call finds out.
	if err := w.remover.rmdir(dir); err == nil || errors.Is(err, fs.ErrNotExist) || os.RemoveAll(dir) == nil {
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
