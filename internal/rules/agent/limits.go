package agent

import (
	"time"
)

// The limits of one agent. Sizes are in bytes.
const (
	MaxModule  = 64 << 20
	MaxState   = 16 << 20
	MaxLog     = 16 << 20
	MaxMemory  = 4 << 30
	MaxUrgency = 100
	// MaxSteps keeps a merge's results within one frame.
	MaxSteps   = 64
	MaxRetries = 100
	// MaxAfter is how many agents one may come after.
	MaxAfter = 64
	// MaxMembers and MaxLines bound a batch: its agents, and the bytes of all their lines.
	MaxMembers = 1_000_000
	MaxLines   = 32 << 20

	DefaultMemory  = 512 << 20
	DefaultUrgency = 50

	pageSize     = 64 << 10
	maxArguments = 128 << 10
	maxNames     = 64
	maxPlan      = 256 << 10
)

// The limits that a dock keeps.
const (
	// MaxQueued is how many unfinished agents and clones a dock holds.
	MaxQueued = 200_000
	// MaxBatches, MaxSchedules and MaxAwaited are how many unfinished batches it holds, how many schedules,
	// and how many different agents its own may wait for.
	MaxBatches   = 1000
	MaxSchedules = 1000
	MaxAwaited   = 20_000
	// MaxLosses is how many times a step may lose the worker that runs it before it is itself lost.
	MaxLosses = 5
	// MaxAttempts ends an agent that keeps choosing to run again.
	MaxAttempts = 10_000
	// Retention is how long a result and its log are kept, and a module after its last use.
	Retention = 24 * time.Hour
)

// The pause before a step that has failed runs again. It doubles each time.
const (
	firstPause = time.Second
	maxPause   = 5 * time.Minute
)

// Pause returns how long a step waits after it has failed so many times, counting from 1.
func Pause(failures uint32) time.Duration {
	pause := firstPause
	for i := uint32(1); i < failures && pause < maxPause; i++ {
		pause *= 2
	}
	return min(pause, maxPause)
}
