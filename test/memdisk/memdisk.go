// Package memdisk is a disk in memory for tests, which can lose power while it is in use.
package memdisk

import (
	"io"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Disk is a vfs.MemFS that is never cloned during the three calls in which that takes its read lock twice.
// A clone that began between the two would wait for the first, and the second would wait for the clone.
type Disk struct {
	*vfs.MemFS
	cloning sync.Mutex
}

// New returns an empty disk.
func New() *Disk { return &Disk{MemFS: vfs.NewCrashableMem()} }

// CrashClone returns what a power cut now would leave.
func (d *Disk) CrashClone(cfg vfs.CrashCloneCfg) *Disk {
	d.cloning.Lock()
	defer d.cloning.Unlock()
	return &Disk{MemFS: d.MemFS.CrashClone(cfg)}
}

// Link implements vfs.FS.
func (d *Disk) Link(old, path string) error {
	d.cloning.Lock()
	defer d.cloning.Unlock()
	return d.MemFS.Link(old, path)
}

// ReuseForWrite implements vfs.FS.
func (d *Disk) ReuseForWrite(old, path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	d.cloning.Lock()
	defer d.cloning.Unlock()
	return d.MemFS.ReuseForWrite(old, path, category)
}

// Lock implements vfs.FS.
func (d *Disk) Lock(path string) (io.Closer, error) {
	d.cloning.Lock()
	defer d.cloning.Unlock()
	return d.MemFS.Lock(path)
}
