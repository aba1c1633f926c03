package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const writeAheadLog vfs.DiskWriteCategory = "pebble-wal"

// watchful is a file system that names the file in each failure, and stops the node at a failed sync.
//
// It also remembers that the system refused something. Pebble's errors do not always tell that from damage,
// and the cure for damage is to throw the data away.
type watchful struct {
	vfs.FS
	stop    func(error)
	refusal atomic.Pointer[diskError] // the last
}

// diskError is an operation that the system refused. It says nothing against the data.
type diskError struct {
	action, path string
	cause        error
}

func (e *diskError) Error() string {
	cause := e.cause
	if named, ok := errors.AsType[*fs.PathError](cause); ok && named.Path == e.path {
		cause = named.Err
	}
	if named, ok := errors.AsType[*os.LinkError](cause); ok && named.New == e.path {
		cause = named.Err
	}
	return fmt.Sprintf("cannot %s %s: %v", e.action, e.path, cause)
}

func (e *diskError) Unwrap() error { return e.cause }

// note returns the error that the caller of an operation gets.
func (d *watchful) note(action, path string, err error) error {
	// These are answers about the files, and not failures of the disk.
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, fs.ErrNotExist) {
		return err
	}
	refusal := &diskError{action, path, err}
	d.refusal.Store(refusal)
	return refusal
}

// noteWrite stops the node if the write-ahead log has failed. Pebble would panic.
func (d *watchful) noteWrite(action, path string, category vfs.DiskWriteCategory, err error) error {
	err = d.note(action, path, err)
	if err != nil && category == writeAheadLog {
		d.stop(diskFailed(err))
	}
	return err
}

func (d *watchful) watch(action, path string, category vfs.DiskWriteCategory, file vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, d.noteWrite(action, path, category, err)
	}
	return &watchedFile{File: file, disk: d, path: path, category: category}, nil
}

func (d *watchful) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := d.FS.Create(path, category)
	return d.watch("create", path, category, file, err)
}

func (d *watchful) Open(path string, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := d.FS.Open(path, options...)
	return d.watch("open", path, vfs.WriteCategoryUnspecified, file, err)
}

func (d *watchful) OpenReadWrite(path string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := d.FS.OpenReadWrite(path, category, options...)
	return d.watch("open", path, category, file, err)
}

func (d *watchful) OpenDir(path string) (vfs.File, error) {
	file, err := d.FS.OpenDir(path)
	return d.watch("open", path, vfs.WriteCategoryUnspecified, file, err)
}

func (d *watchful) ReuseForWrite(old, path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := d.FS.ReuseForWrite(old, path, category)
	return d.watch("reuse "+old+" as", path, category, file, err)
}

func (d *watchful) Rename(old, path string) error {
	return d.note("rename "+old+" to", path, d.FS.Rename(old, path))
}

func (d *watchful) Remove(path string) error { return d.note("remove", path, d.FS.Remove(path)) }

func (d *watchful) MkdirAll(path string, perm os.FileMode) error {
	return d.note("create", path, d.FS.MkdirAll(path, perm))
}

func (d *watchful) Lock(path string) (io.Closer, error) {
	lock, err := d.FS.Lock(path)
	return lock, d.note("lock", path, err)
}

func (d *watchful) List(path string) ([]string, error) {
	names, err := d.FS.List(path)
	return names, d.note("list", path, err)
}

func (d *watchful) Stat(path string) (vfs.FileInfo, error) {
	info, err := d.FS.Stat(path)
	return info, d.note("examine", path, err)
}

func (d *watchful) Unwrap() vfs.FS { return d.FS }

type watchedFile struct {
	vfs.File
	disk     *watchful
	path     string
	category vfs.DiskWriteCategory
}

func (f *watchedFile) Read(p []byte) (int, error) {
	n, err := f.File.Read(p)
	return n, f.disk.note("read", f.path, err)
}

func (f *watchedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	return n, f.disk.note("read", f.path, err)
}

func (f *watchedFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	return n, f.disk.noteWrite("write", f.path, f.category, err)
}

func (f *watchedFile) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.File.WriteAt(p, offset)
	return n, f.disk.noteWrite("write", f.path, f.category, err)
}

func (f *watchedFile) Stat() (vfs.FileInfo, error) {
	info, err := f.File.Stat()
	return info, f.disk.note("examine", f.path, err)
}

func (f *watchedFile) Close() error {
	return f.disk.noteWrite("close", f.path, f.category, f.File.Close())
}

func (f *watchedFile) Sync() error     { return f.synced(f.File.Sync()) }
func (f *watchedFile) SyncData() error { return f.synced(f.File.SyncData()) }

func (f *watchedFile) SyncTo(length int64) (whole bool, err error) {
	whole, err = f.File.SyncTo(length)
	return whole, f.synced(err)
}

// synced stops the node if a sync failed, since nobody then knows what the disk holds.
// A compaction that has no room is the exception: its files are deleted, and nothing has relied on them.
func (f *watchedFile) synced(err error) error {
	err = f.disk.note("sync", f.path, err)
	abandoned := f.category == compaction && noSpace(err)
	if err != nil && !abandoned {
		f.disk.stop(diskFailed(err))
	}
	return err
}

// diskFailed adds the next step to a failure that is not damage.
func diskFailed(cause error) error {
	return fmt.Errorf("%w; no damage to the data was found, so put that right and start again", cause)
}
