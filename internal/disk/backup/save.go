package backup

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/files"
	"github.com/baton/baton/internal/base/kv"
)

// Save keeps at path, for its owner's eyes only, the backup that write gives. The file gets that name once it has been
// synced and read back, so a failure or a crash leaves an earlier backup as it was. It replaces no other kind of file.
func Save(path string, write func(io.Writer) error) (size int64, err error) {
	if err := checkReplaceable(path); err != nil {
		return 0, err
	}
	begun := false
	err = files.ReplaceWith(path, func(f *os.File) (err error) {
		begun = true
		size, err = writeAndCheck(f, write)
		return err
	})
	switch {
	case err == nil:
		return size, nil
	case !begun: // the error names a temporary file, which the user has never heard of
		return 0, fault.Invalid.Errorf("cannot write %s: %w; choose a directory that exists and can be written", path, errors.Unwrap(err))
	default:
		return 0, err
	}
}

// writeAndCheck fills a new file, and reads it back as a backup.
func writeAndCheck(f *os.File, write func(io.Writer) error) (size int64, err error) {
	if err := write(f); err != nil {
		return 0, err
	}
	size, err = f.Seek(0, io.SeekCurrent)
	if err != nil {
		return 0, err
	}
	ignore := func(kv.Key, []byte) error { return nil }
	return size, Read(io.NewSectionReader(f, 0, size), "the new backup", ignore)
}

// checkReplaceable returns an error unless path is free, an empty file or an earlier backup.
func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fault.Invalid.Errorf("cannot write the backup: %w", err)
	case !info.Mode().IsRegular():
		return fault.Invalid.Errorf("%s is a directory or a device; name a file for the backup", path)
	case info.Size() == 0:
		return nil
	}
	f, err := os.Open(path)
	if err != nil {
		return fault.Invalid.Errorf("cannot replace the file: %w", err)
	}
	defer f.Close()
	if start, _ := bufio.NewReader(f).Peek(len(magic)); string(start) != magic { // one that cannot be read is no backup
		return fault.Exists.Errorf("%s exists and is not a backup, so it was left alone; choose another name", path)
	}
	return nil
}
