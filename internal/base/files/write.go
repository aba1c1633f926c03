// Package files reads the text files that people write, and replaces small files safely.
package files

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// Replace writes a file that only its owner can read. After a crash it is whole, old or new.
func Replace(path string, data []byte) error {
	f, err := os.CreateTemp(filepath.Dir(path), TempPrefix+"*")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return SyncDir(filepath.Dir(path))
}

// TempPrefix starts the name of a file that a crash during Replace may leave behind.
const TempPrefix = ".baton-tmp-"

// SyncDir makes the names in a directory durable.
func SyncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a directory
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
