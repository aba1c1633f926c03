// Package files reads the text files that people write, and replaces files safely.
// It touches only the files that it is given, and temporary ones beside them.
package files

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// Replace writes a file that only its owner can read. After a crash it is whole, old or new.
func Replace(path string, data []byte) error {
	return ReplaceWith(path, func(f *os.File) error {
		_, err := f.Write(data)
		return err
	})
}

// ReplaceWith is Replace for a file that fill writes, and may read back. If fill fails, the old file stays.
//
// The order is what survives a crash. The new file is synced before it gets the name, or the name could lead to a
// torn file. The directory is synced after that, or the old file could come back.
func ReplaceWith(path string, fill func(*os.File) error) error {
	dir := filepath.Dir(path)
	f, err := os.CreateTemp(dir, TempPrefix+"*")
	if err != nil {
		return err
	}
	err = fill(f)
	if err == nil {
		err = f.Sync()
	}
	err = errors.Join(err, f.Close())
	if err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return SyncDir(dir)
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
