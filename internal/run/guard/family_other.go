//go:build unix && !linux

package guard

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// These systems give orphans to init, so a job is its process group and no more.

const sharedClock = unix.CLOCK_MONOTONIC

func self() (string, error) { return os.Executable() }

func adoptOrphans() {}

func dieWithParent(*syscall.SysProcAttr) {}

func groupLingers(group int) bool { return syscall.Kill(-group, 0) == nil }

func descendants(int) []int { return nil }

func (g *Guard) launch() error { return g.cmd.Start() }

func (g *Guard) forget() {}

func (g *Guard) killAdopted() bool { return false }
