package worker

import (
	"golang.org/x/sys/unix"
)

// remover removes empty directories, and spares its callers the wait for the disk.
//
// A file system frees a directory's block when the last reference to it goes, and may then wait for the disk, as ext4 does
// if it discards. So the remover holds a descriptor while the name goes, and closes that on its own goroutine.
type remover struct {
	removed chan int
	done    chan struct{}
}

// newRemover returns one that must be closed.
func newRemover() *remover {
	r := &remover{removed: make(chan int, 64), done: make(chan struct{})}
	go func() {
		defer close(r.done)
		for descriptor := range r.removed {
			_ = unix.Close(descriptor) // nothing was written to it
		}
	}()
	return r
}

// rmdir is the system call of that name. The directory cannot be reached once it has returned nil.
func (r *remover) rmdir(dir string) error {
	descriptor, err := unix.Open(dir, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	err = unix.Rmdir(dir)
	select {
	case r.removed <- descriptor:
	default: // the disk is behind
		_ = unix.Close(descriptor)
	}
	return err
}

func (r *remover) close() {
	close(r.removed)
	<-r.done
}
