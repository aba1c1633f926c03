package test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// expectMissingRight fails the test unless err is of a kind, and names the right to a lock.
func expectMissingRight(t *testing.T, err, kind error, name string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), "lacks the right lock:"+name) {
		t.Errorf("without the right to %s, the outcome is %v", name, err)
	}
}

// awaitLoss returns why a hold has ended.
func awaitLoss(t *testing.T, hold *baton.Hold) error {
	t.Helper()
	rig.Until(t, "the hold on "+hold.Name()+" has ended", func() bool { return hold.Context().Err() != nil })
	return context.Cause(hold.Context())
}

// awaitDeny waits until a station refuses a lock to the identity that has these credentials.
func awaitDeny(t *testing.T, c *rig.Cluster, station *rig.Process, creds, name string) {
	t.Helper()
	client := c.Dial(baton.Config{Creds: creds}, station)
	rig.Until(t, "the station has heard", func() bool {
		_, err := client.Election(name).Leader(rig.Context(t))
		return errors.Is(err, baton.ErrDenied)
	})
}

func TestADenyEndsTheWaitsForItsLocks(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	ann := c.Dial(baton.Config{Creds: c.User("ann", "lock:a/*", "lock:b/*")}, c.Stations[0])
	bob := c.Dial(baton.Config{}, c.Stations[0])
	ctx := rig.Context(t)
	waits := map[string]func() error{
		"b/lent":   func() error { _, err := ann.Lock(ctx, "b/lent"); return err },
		"b/shared": func() error { _, err := ann.Lock(ctx, "b/shared", baton.Shared()); return err },
		"b/set":    func() error { _, err := ann.LockAll(ctx, []string{"a/set", "b/set"}); return err },
		"b/any":    func() error { _, err := ann.LockAny(ctx, []string{"a/any", "b/any"}); return err },
		"b/kept":   func() error { _, err := ann.LockKept(ctx, "robot", []string{"b/kept"}); return err },
	}
	mustLock(t, bob, "a/any")
	outcomes := map[string]chan error{}
	for name, wait := range waits {
		mustLock(t, bob, name)
		outcome := make(chan error, 1)
		outcomes[name] = outcome
		go func() { outcome <- wait() }()
		awaitParties(t, bob, name, 1, 1)
	}
	ahead := mustLock(t, bob, "a/allowed")
	allowed := startLock(t, ann, "a/allowed")
	awaitParties(t, bob, "a/allowed", 1, 1)

	c.Run("identity", "deny", "ann", "lock:b/*")
	for name, outcome := range outcomes {
		expectMissingRight(t, <-outcome, baton.ErrDenied, name)
		awaitParties(t, bob, name, 1, 0)
	}
	awaitParties(t, bob, "a/set", 0, 0)
	mustRelease(t, ahead)
	allowed.granted()
}

func TestADenyEndsTheLeasedHoldsOnItsLocks(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	ann := c.Dial(baton.Config{Creds: c.User("ann", "lock:a/*", "lock:b/*"), TTL: time.Minute}, c.Stations[0])
	bob := c.Dial(baton.Config{}, c.Stations[0])
	denied := []*baton.Hold{mustLock(t, ann, "b/lent"), mustLock(t, ann, "b/shared", baton.Shared())}
	allowed, err := ann.LockAny(rig.Context(t), []string{"a/any", "b/any"})
	if err != nil {
		t.Fatal(err)
	}

	c.Run("identity", "deny", "ann", "lock:b/*")
	for _, hold := range denied {
		expectMissingRight(t, awaitLoss(t, hold), baton.ErrLost, hold.Name())
		if _, err := bob.TryLock(rig.Context(t), hold.Name()); !errors.Is(err, baton.ErrBusy) {
			t.Errorf("while its holder may still be stopping, a try for %s gives %v", hold.Name(), err)
		}
	}
	mustRelease(t, allowed)
	ann.Close()
	for _, hold := range denied {
		mustLock(t, bob, hold.Name())
	}
}
