//go:build !linux

package worker

import "os"

// scratchState is always zero, so no directory is passed on. Here a process can leave its job unseen, and stay in one.
type scratchState struct{}

func inspect(scratch) scratchState { return scratchState{} }

func touch(scratch) bool { return false }

func rename(from, to string) error { return os.Rename(from, to) }
