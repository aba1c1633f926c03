package store

import (
	"syscall"
	_ "unsafe" // for go:linkname

	"github.com/cockroachdb/pebble/v2/vfs"
)

// ownDisk is the machine's own file system.
var ownDisk vfs.FS = yielding{vfs.Default}

// yielding is a file system that lets other goroutines run as soon as the sync of a write-ahead log begins.
//
// Go lets a thread keep its processor in a system call, in the hope that the call is short. On a small computer, the
// goroutines that are ready to run then mostly wait until the sync has ended.
type yielding struct{ vfs.FS }

func (d yielding) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := d.FS.Create(path, category)
	if err != nil || category != writeAheadLog {
		return file, err
	}
	return yieldingFile{file}, nil
}

func (d yielding) ReuseForWrite(old, path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := d.FS.ReuseForWrite(old, path, category)
	if err != nil || category != writeAheadLog {
		return file, err
	}
	return yieldingFile{file}, nil
}

func (d yielding) Unwrap() vfs.FS { return d.FS }

type yieldingFile struct{ vfs.File }

func (f yieldingFile) SyncData() error {
	if errno := blockingSync(f.Fd()); errno != 0 {
		return errno
	}
	return nil
}

// blockingSync is fdatasync, with the runtime told that it will block. Between the two calls to the runtime the stack
// must not grow, and the race detector must not run.
//
//go:nosplit
//go:norace
func blockingSync(fd uintptr) syscall.Errno {
	entersyscallblock()
	_, _, errno := syscall.RawSyscall(syscall.SYS_FDATASYNC, fd, 0, 0)
	exitsyscall()
	return errno
}

// Go has no public names for these two, but keeps them for programs to link to (go.dev/issue/67401).

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()
