package hardship

import (
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/baton/baton/test/memdisk"
)

const diskSize = 1 << 40

// disk is a file system in memory that can lose power, fill up, or skip syncs.
type disk struct {
	vfs.FS
	memory *memdisk.Disk
	// free is used up by writes, and given back only by the test.
	free atomic.Int64
	// skipsSyncs is the planted fault: the syncs of the write-ahead log do nothing.
	skipsSyncs atomic.Bool
	// watch is called before each operation, and may block.
	watch atomic.Pointer[func(errorfs.Op)]
}

func newDisk(t testing.TB, data string) *disk {
	memory := memdisk.New()
	need(t, memory.MkdirAll(data, 0o700))
	for dir, last := data, ""; dir != last; dir, last = filepath.Dir(dir), dir {
		f, err := memory.OpenDir(dir)
		need(t, err)
		need(t, f.Sync(), f.Close())
	}
	return diskOf(memory)
}

func diskOf(memory *memdisk.Disk) *disk {
	d := &disk{memory: memory}
	d.free.Store(diskSize)
	d.FS = errorfs.Wrap(memory, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if watch := d.watch.Load(); watch != nil {
			(*watch)(op)
		}
		return nil
	}))
	return d
}

func (d *disk) orNil() vfs.FS {
	if d == nil {
		return nil
	}
	return d
}

// afterPowerCut returns what is synced, and each other block with that chance in a hundred.
func (d *disk) afterPowerCut(rng *rand.Rand, percent int) *disk {
	return diskOf(d.memory.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: percent, RNG: rng}))
}

func (d *disk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	free := uint64(max(d.free.Load(), 0))
	return vfs.DiskUsage{AvailBytes: free, TotalBytes: diskSize, UsedBytes: diskSize - free}, nil
}

func (d *disk) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if d.free.Load() <= 0 {
		return nil, &fs.PathError{Op: "open", Path: path, Err: syscall.ENOSPC}
	}
	f, err := d.FS.Create(path, category)
	return &file{f, d, path}, err
}

func (d *disk) ReuseForWrite(old, path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := d.FS.ReuseForWrite(old, path, category)
	return &file{f, d, path}, err
}

type file struct {
	vfs.File
	disk *disk
	path string
}

// Write takes as much as fits, as a real disk does.
func (f *file) Write(p []byte) (int, error) {
	fits := max(0, min(int64(len(p)), f.disk.free.Load()))
	f.disk.free.Add(-fits)
	n, err := f.File.Write(p[:fits])
	if err == nil && n < len(p) {
		err = &fs.PathError{Op: "write", Path: f.path, Err: syscall.ENOSPC}
	}
	return n, err
}

func (f *file) SyncData() error {
	if f.disk.skipsSyncs.Load() && strings.HasSuffix(f.path, ".log") {
		return nil
	}
	return f.File.SyncData()
}
