//go:build race

package wire

import (
	"runtime"
	"syscall"
	"unsafe"
)

// The race detector cannot see into a raw system call. These functions tell it the two things that package syscall
// tells it about its own calls: which memory the kernel touched, and that whatever a goroutine did before a write
// comes before whatever another does after a later read.
//
// Package syscall keeps that order in a private variable. The other end of a link may well use that package, so a
// variable of our own would not do. We reach the private one through calls that move no bytes.

// raceBeforeWrite publishes what this goroutine has done so far.
func raceBeforeWrite() {
	_, _ = syscall.Write(-1, nil) // it publishes first, and then fails without touching any file
}

// raceAfterWrite records that the kernel has read these bytes.
func raceAfterWrite(sent []byte) {
	if len(sent) > 0 {
		runtime.RaceReadRange(unsafe.Pointer(&sent[0]), len(sent))
	}
}

// raceAfterRead records that the kernel has written these bytes, and takes in what writers have published.
func raceAfterRead(fd uintptr, received []byte) {
	if len(received) > 0 {
		runtime.RaceWriteRange(unsafe.Pointer(&received[0]), len(received))
	}
	_, _ = syscall.Read(int(fd), nil) // only a read that succeeds takes it in, and an empty one of a socket always does
}
