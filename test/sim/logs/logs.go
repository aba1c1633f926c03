// Package logs is the simulator of the replicated log, which docs/internals/consensus.md describes.
//
// Its tests rewrite packages consensus and replica to run on a seeded scheduler and a model of the disk, build the
// program in world over them, and give that seeds. This file has what the two say to each other.
package logs

// Request asks for one seed to be run.
type Request struct {
	Seed  uint64
	Trace bool
	// Ignored are checks whose failures do not count.
	Ignored []string
}

// Result is what came of a seed.
type Result struct {
	// Failure is empty, or starts with the name of a check and a colon.
	Failure string
	// Paths counts what happened.
	Paths map[string]int
	// Fingerprint is a hash of which goroutine ran when, and of every byte that was sent.
	Fingerprint uint64
	Trace       string
}
