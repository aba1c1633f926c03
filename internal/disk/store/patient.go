package store

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
)

const (
	// roomEvery is how long a look at the free space is believed, and how often a write to a full disk is tried.
	roomEvery = 100 * time.Millisecond
	// compaction is the category of the files that Pebble can give up on, and so free their space.
	compaction vfs.DiskWriteCategory = "pebble-compaction"
)

// Stalled reports whether a write is waiting for room on the disk.
func (db *DB) Stalled() bool { return db.disk.waiting.Load() > 0 }

// patient is a file system on which a write to a full disk waits for room, since Pebble cannot survive its failure.
// A sync is never tried again.
type patient struct {
	vfs.FS
	ctx     context.Context // once it ends, a write that would wait ends the process
	dir     string
	log     *slog.Logger
	stop    func(error)
	waiting atomic.Int32

	mu     sync.Mutex
	looked time.Time
	space  space // as it was then
}

func (d *patient) full() error { return fault.Full.Errorf("the disk is full; free some space") }

// insist repeats an operation for as long as it fails for want of room.
func (d *patient) insist(try func() error) error {
	err := try()
	if !noSpace(err) {
		return err
	}
	waiters := d.waiting.Add(1)
	if waiters == 1 {
		d.log.Error("the disk is full, so writes are waiting; free some space", "dir", d.dir, "cause", err)
	}
	for noSpace(err) {
		if !bell.Sleep(d.ctx, roomEvery) {
			d.stop(fault.Full.Errorf("the disk of %s is full: %w; nothing that was acknowledged is lost, so free some space and start again", d.dir, err))
			break
		}
		err = try()
	}
	waiters = d.waiting.Add(-1)
	if waiters == 0 && err == nil {
		d.log.Info("writes go on", "dir", d.dir)
	}
	return err
}

func (d *patient) open(category vfs.DiskWriteCategory, open func() (vfs.File, error)) (vfs.File, error) {
	f := &patientFile{insist: d.insist}
	if category == compaction {
		f.insist = d.pause
	}
	err := f.insist(func() (err error) {
		f.File, err = open()
		return err
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// pause lets an operation fail, but slowly, since Pebble starts a failed compaction again at once.
func (d *patient) pause(try func() error) error {
	err := try()
	if noSpace(err) {
		bell.Sleep(d.ctx, 10*roomEvery)
	}
	return err
}

func (d *patient) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return d.open(category, func() (vfs.File, error) { return d.FS.Create(path, category) })
}

func (d *patient) OpenReadWrite(path string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	return d.open(category, func() (vfs.File, error) { return d.FS.OpenReadWrite(path, category, options...) })
}

func (d *patient) ReuseForWrite(old, path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return d.open(category, func() (vfs.File, error) { return d.FS.ReuseForWrite(old, path, category) })
}

func (d *patient) Link(old, path string) error {
	return d.insist(func() error { return d.FS.Link(old, path) })
}

func (d *patient) Rename(old, path string) error {
	return d.insist(func() error { return d.FS.Rename(old, path) })
}

func (d *patient) MkdirAll(path string, perm os.FileMode) error {
	return d.insist(func() error { return d.FS.MkdirAll(path, perm) })
}

// GetDiskUsage makes every failure one that Pebble passes over. It needs the figure only to pace its deletions.
func (d *patient) GetDiskUsage(path string) (vfs.DiskUsage, error) {
	usage, err := d.FS.GetDiskUsage(path)
	if err != nil {
		return usage, vfs.ErrUnsupported
	}
	return usage, nil
}

func (d *patient) Unwrap() vfs.FS { return d.FS }

type patientFile struct {
	vfs.File
	insist func(func() error) error
}

func (f *patientFile) Write(p []byte) (done int, err error) {
	err = f.insist(func() error {
		n, err := f.File.Write(p[done:])
		done += n
		return err
	})
	return done, err
}

func (f *patientFile) WriteAt(p []byte, offset int64) (n int, err error) {
	err = f.insist(func() (err error) {
		n, err = f.File.WriteAt(p, offset)
		return err
	})
	return n, err
}
