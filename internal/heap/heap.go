// Package heap paces the garbage collector of a long-running role.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// Usual is Go's own percentage.
	Usual = 100
	// leastRoom is the garbage that may gather, however little is live. Go allows so little that a busy process is always collecting.
	leastRoom = 16 << 20
	// goMinimum is Go's smallest heap at 100 percent. It scales with the percentage.
	goMinimum = 4 << 20
)

// Pace lets garbage grow to so many percent of what is live, or else to 16 MiB. It does nothing if GOGC is set.
func Pace(percent int) {
	if os.Getenv("GOGC") == "" {
		repace(percent)
	}
}

// repace runs again after each collection.
func repace(percent int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(percentFor(live[0].Value.Uint64()+live[1].Value.Uint64(), percent))
	runtime.AddCleanup(new(*int), repace, percent)
}

func percentFor(live uint64, least int) int {
	return max(least, int(100*leastRoom/max(live, goMinimum)))
}
