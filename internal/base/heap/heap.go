// Package heap paces the garbage collector of a long-running role. Its setting is the whole process's.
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

// Pace lets garbage grow to so many percent of what is live, or else to about 16 MiB. It does nothing if GOGC is set.
func Pace(percent int) {
	if os.Getenv("GOGC") == "" {
		repace(pace{least: percent})
	}
}

// pace is two percentages: the lowest that may be set, and the one that was set last.
type pace struct{ least, present int }

// repace runs again after each collection. A change stops the world, so it goes in coarse steps.
func repace(p pace) {
	const step = 25
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(samples)
	live := max(samples[0].Value.Uint64()+samples[1].Value.Uint64(), goMinimum)
	roomy := int(100 * leastRoom / live) // the percentage that leaves leastRoom
	percent := max(p.least, roomy/step*step)
	if percent != p.present {
		p.present = percent
		debug.SetGCPercent(percent)
	}
	// Nothing refers to this object, so the next collection frees it and runs its cleanup.
	runtime.AddCleanup(new(*int), repace, p)
}
