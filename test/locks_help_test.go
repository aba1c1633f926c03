package test

import (
	"os/exec"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func needShell(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("this test runs shell commands, and there is no sh")
	}
}

func mustLock(t testing.TB, c *baton.Client, name string, options ...baton.LockOption) *baton.Hold {
	t.Helper()
	hold, err := c.Lock(rig.Context(t), name, options...)
	if err != nil {
		t.Fatal(err)
	}
	return hold
}

func mustRelease(t testing.TB, hold *baton.Hold) {
	t.Helper()
	if err := hold.Release(); err != nil {
		t.Fatal(err)
	}
}

// lockWait is a call of Lock that is under way.
type lockWait struct {
	t    testing.TB
	done chan struct{}
	hold *baton.Hold
	err  error
}

func startLock(t testing.TB, c *baton.Client, name string, options ...baton.LockOption) *lockWait {
	w, ctx := &lockWait{t: t, done: make(chan struct{})}, rig.Context(t)
	go func() {
		defer close(w.done)
		w.hold, w.err = c.Lock(ctx, name, options...)
	}()
	return w
}

func (w *lockWait) granted() *baton.Hold {
	w.t.Helper()
	if <-w.done; w.err != nil {
		w.t.Fatal(w.err)
	}
	return w.hold
}

func (w *lockWait) waiting() bool {
	select {
	case <-w.done:
		return false
	default:
		return true
	}
}

// lockInfo returns what the cluster says of one lock.
func lockInfo(t testing.TB, c *baton.Client, name string) baton.LockInfo {
	t.Helper()
	locks, err := c.Locks(rig.Context(t), name)
	if err != nil {
		t.Fatal(err)
	}
	for _, l := range locks {
		if l.Name == name {
			return l
		}
	}
	return baton.LockInfo{}
}

func awaitParties(t testing.TB, c *baton.Client, name string, holders, waiters int) (info baton.LockInfo) {
	t.Helper()
	rig.Until(t, "the lock has its holders and waiters", func() bool {
		info = lockInfo(t, c, name)
		return len(info.Holders) == holders && len(info.Waiters) == waiters
	})
	return info
}
