package guard

import (
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// An owner is a subreaper too, so that it inherits the job of a guard that is killed.
// It must then tell those processes from its own children.
var own = struct {
	sync.Mutex
	children map[int]bool
}{children: map[int]bool{}}

// launch starts the guard's process.
func (g *Guard) launch() error {
	own.Lock()
	defer own.Unlock()
	adoptOrphans()
	if !g.detached { // a shell that ran this program with exec may have left it children
		for _, pid := range census()(os.Getpid()) {
			own.children[pid] = true
		}
	}
	if err := g.cmd.Start(); err != nil {
		return err
	}
	own.children[g.cmd.Process.Pid] = true
	return nil
}

// forget is for a guard that has been reaped.
func (g *Guard) forget() {
	own.Lock()
	defer own.Unlock()
	delete(own.children, g.cmd.Process.Pid)
}

// killAdopted kills and reaps the children that came from a dead guard, and reports whether there were any.
func (g *Guard) killAdopted() (found bool) {
	own.Lock()
	defer own.Unlock()
	session, _ := unix.Getsid(0) // it cannot fail for the caller
	for _, pid := range census()(os.Getpid()) {
		if own.children[pid] {
			continue
		}
		// Nothing can join a session, so a child in this one did not come from a detached guard.
		theirs, _ := unix.Getsid(pid)
		if g.detached && theirs == session {
			continue
		}
		found = true
		for _, victim := range append([]int{pid}, descendants(pid)...) {
			_ = syscall.Kill(victim, syscall.SIGKILL) // it may have ended
		}
		_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil) // if not now, then next time
	}
	return found
}
