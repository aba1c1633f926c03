//go:build !linux

package sandbox

import (
	"os"
	"runtime"
	"runtime/debug"
)

// Self returns the path of this program.
func Self() (string, error) { return os.Executable() }

func prepare() { runtime.GOMAXPROCS(max(2, runtime.GOMAXPROCS(0))) } // one for a guest, and one to see the input end

// attend runs a guest aside, so that the child sees its input end even while the guest runs.
func attend(guest func()) { go guest() }

// stayResponsive holds off the collector, which would stop every goroutine until a spinning guest yields.
func stayResponsive() (undo func()) {
	percent := debug.SetGCPercent(-1)
	limit := debug.SetMemoryLimit(childOverhead * 8)
	return func() {
		debug.SetMemoryLimit(limit)
		debug.SetGCPercent(percent)
	}
}

// resident is unknown here, so only a guest's linear memory is limited.
func resident(int) uint64 { return 0 }

func (*streams) isFinishingFilter(int) bool { return false }
