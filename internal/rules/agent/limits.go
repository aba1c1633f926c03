package agent

import (
	"time"
)

const (
	// MaxQueued is how many unfinished agents and clones a dock holds.
	MaxQueued = 200_000
	// MaxLosses is how many times a step may lose the worker that runs it before it is itself lost.
	MaxLosses = 5
	// MaxAttempts ends an agent that keeps choosing to run again.
	MaxAttempts = 10_000
	// Retention is how long a result and its log are kept, and a module after its last use.
	Retention = 24 * time.Hour
)
