//go:build unix

package node

import (
	"math"
	"syscall"
)

// fileHandles returns how many files this process may have open.
func fileHandles() uint64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxUint64
	}
	return uint64(limit.Cur) //nolint:unconvert // it is signed on some systems
}
