package test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// checkAnyOf is one of the kinds of hold.
func checkAnyOf(t *testing.T, s twoSites) {
	ctx, bays := rig.Context(t), []string{"any/3", "any/1", "any/3", "any/2"}
	take := func(c *baton.Client, want string) *baton.Hold {
		t.Helper()
		hold, err := c.LockAny(ctx, bays)
		if err != nil || hold.Name() != want {
			t.Fatalf("want %s, got %v, %v", want, hold, err)
		}
		return hold
	}
	mustRelease(t, mustLock(t, s.a, "any/3")) // its baton stays at that station
	first, second, third := take(s.b, "any/3"), take(s.a, "any/1"), take(s.b, "any/2")
	wantError(t, baton.ErrBusy)(s.a.LockAny(ctx, bays, baton.NoWait()))

	next := make(chan *baton.Hold, 1)
	go func() {
		hold, _ := s.a.LockAny(ctx, bays)
		next <- hold
	}()
	if info := awaitParties(t, s.b, "any/2", 1, 1); !info.Waiters[0].Any {
		t.Errorf("the waiter is listed as %+v", info.Waiters[0])
	}
	mustRelease(t, second)
	got := <-next
	if got == nil || got.Name() != "any/1" || got.Fence() <= second.Fence() {
		t.Fatalf("the waiter got %v", got)
	}
	awaitParties(t, s.b, "any/2", 1, 0)
	for _, hold := range []*baton.Hold{first, third, got} {
		mustRelease(t, hold)
	}

	wantError(t, baton.ErrInvalid)(s.a.LockAny(ctx, nil))
	var many []string
	for i := range 65 {
		many = append(many, fmt.Sprint("any/", i))
	}
	wantError(t, baton.ErrTooLarge)(s.a.LockAny(ctx, many))
	narrow := s.Dial(baton.Config{Creds: s.User("any-narrow", "lock:any/1")}, s.Stations[0])
	wantError(t, baton.ErrDenied)(narrow.LockAny(ctx, []string{"any/1", "any/2"}))
}

// checkAnyOfCommand is another.
func checkAnyOfCommand(t *testing.T, s twoSites) {
	needShell(t)
	sh := s.At(s.Stations[0])
	keep := func(owner string) string {
		return sh.Run("lock", "--any", "--keep", "--owner", owner, "dock/b, dock/a")
	}
	held := keep("r1")
	if !strings.HasSuffix(held, " dock/b") || keep("r1") != held {
		t.Errorf("the owner got %q, and then %q", held, keep("r1"))
	}
	for _, list := range []string{"dock/b,dock/a", "dock/a"} {
		if got := sh.Run("lock", "--any", list, "-c", "echo $BATON_LOCK"); got != "dock/a" {
			t.Errorf("for %s the command was told %q", list, got)
		}
	}
	keep("r2")
	sh.Fails(1, "each of the locks dock/b,dock/a is held", "lock", "--any", "-n", "dock/b,dock/a", "true")
	sh.Fails(1, "none of the locks", "lock", "--any", "-w", "1", "dock/b,dock/a", "true")
	sh.Run("unlock", "--owner", "r2", "dock/b,dock/a")
	if got := keep("r3"); !strings.HasSuffix(got, " dock/a") {
		t.Errorf("after an unlock, the next owner got %q", got)
	}
}
