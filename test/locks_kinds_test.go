package test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// twoSites is a client at each of two stations, and an admin's shell.
type twoSites struct {
	*rig.Cluster
	a, b *baton.Client
}

func TestKindsOfHold(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 3, Stations: 2})
	for name, check := range map[string]func(*testing.T, twoSites){
		"try": checkTry, "timeouts": checkTimeouts, "shared": checkShared, "counted": checkCounted, "sets": checkSets,
		"priority": checkPriority, "force": checkForce, "election": checkElection, "listing": checkListing, "closing": checkClosing,
		"any of": checkAnyOf, "any of by command": checkAnyOfCommand,
	} {
		t.Run(name, func(t *testing.T) {
			own := *c
			own.T = t
			check(t, twoSites{&own, own.Dial(baton.Config{}, c.Stations[0]), own.Dial(baton.Config{}, c.Stations[1])})
		})
	}
}

func wantError(t *testing.T, want error) func(any, error) {
	return func(_ any, got error) {
		t.Helper()
		if !errors.Is(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func checkTry(t *testing.T, s twoSites) {
	hold := mustLock(t, s.a, "try")
	for _, c := range []*baton.Client{s.a, s.b} {
		wantError(t, baton.ErrBusy)(c.TryLock(rig.Context(t), "try"))
	}
	s.Fails(1, "held or has waiters", "lock", "-n", "try", "true")
	s.Fails(9, "not free within", "lock", "-w", "0.1", "-E", "9", "try", "true")
	mustRelease(t, hold)
	awaitParties(t, s.b, "try", 0, 0)
	mustLock(t, s.b, "try", baton.NoWait()) // the baton was idle at the other station
}

func checkTimeouts(t *testing.T, s twoSites) {
	hold := mustLock(t, s.a, "timeouts")
	for i := range 100 {
		ctx, cancel := context.WithTimeout(rig.Context(t), time.Duration(i)*50*time.Microsecond)
		options := [][]baton.LockOption{nil, {baton.Shared()}}[i/2%2]
		wantError(t, context.DeadlineExceeded)([]*baton.Client{s.a, s.b}[i%2].Lock(ctx, "timeouts", options...))
		cancel()
	}
	ctx, cancel := context.WithTimeout(rig.Context(t), 50*time.Millisecond)
	defer cancel()
	wantError(t, context.DeadlineExceeded)(s.b.LockKept(ctx, "robot", []string{"timeouts"}))
	awaitParties(t, s.a, "timeouts", 1, 0)
	mustRelease(t, hold)
	mustLock(t, s.b, "timeouts")
}

func checkShared(t *testing.T, s twoSites) {
	readers := []*baton.Hold{mustLock(t, s.a, "shared", baton.Shared()), mustLock(t, s.b, "shared", baton.Shared())}
	writer := startLock(t, s.a, "shared")
	awaitParties(t, s.a, "shared", 2, 1)
	late := startLock(t, s.b, "shared", baton.Shared())
	awaitParties(t, s.a, "shared", 2, 2) // it does not pass the writer
	mustRelease(t, readers[0])
	awaitParties(t, s.a, "shared", 1, 2)
	mustRelease(t, readers[1])
	if writer.granted(); !late.waiting() {
		t.Error("a shared hold overlaps an exclusive one")
	}
	mustRelease(t, writer.hold)
	late.granted()
}

func checkCounted(t *testing.T, s twoSites) {
	first := mustLock(t, s.a, "counted")
	wantError(t, baton.ErrConflict)(s.b.Lock(rig.Context(t), "counted", baton.Limit(2)))
	second, third := startLock(t, s.a, "counted"), startLock(t, s.b, "counted")
	awaitParties(t, s.a, "counted", 1, 2)
	s.Run("limit", "counted", "3") // while the first hold is a lent one
	holds := []*baton.Hold{first, second.granted(), third.granted()}

	s.Run("limit", "counted", "1")
	fourth := startLock(t, s.b, "counted", baton.Limit(5))
	for i, hold := range holds {
		awaitParties(t, s.a, "counted", 3-i, 1)
		mustRelease(t, hold) // it fails if the hold was evicted
	}
	mustRelease(t, fourth.granted())
	awaitParties(t, s.a, "counted", 0, 0)

	s.Run("limit", "counted", "none")
	mustLock(t, s.a, "counted", baton.Limit(2))
	mustLock(t, s.b, "counted", baton.Limit(2))
	s.Fails(1, "held or has waiters", "lock", "-n", "--limit", "2", "counted", "true")
	s.Fails(1, "in use with a limit of 2, and this request's limit is 3", "lock", "--limit", "3", "counted", "true")
	s.Fails(1, "in use with a limit of 2, and this request's limit is 1", "lock", "counted", "true")
}

func checkSets(t *testing.T, s twoSites) {
	rounds := 1000
	if testing.Short() {
		rounds = 100
	}
	var (
		both   sync.WaitGroup
		inside sync.Mutex
	)
	for c, set := range map[*baton.Client][]string{s.a: {"lane", "lift"}, s.b: {"lift", "lane"}} {
		both.Go(func() {
			for range rounds {
				hold, err := c.LockAll(t.Context(), set)
				if err != nil || !inside.TryLock() {
					t.Errorf("the set is not exclusive (%v)", err)
					return
				}
				inside.Unlock()
				_ = hold.Release()
			}
		})
	}
	both.Wait()
	mustLock(t, s.a, "lift")
	wantError(t, baton.ErrBusy)(s.b.LockAll(rig.Context(t), []string{"lane", "lift"}, baton.NoWait()))
	mustLock(t, s.b, "lane", baton.NoWait()) // the set that failed kept nothing
}

func checkPriority(t *testing.T, s twoSites) {
	hold := mustLock(t, s.a, "priority", baton.Shared())
	plain := startLock(t, s.a, "priority")
	awaitParties(t, s.a, "priority", 1, 1)
	urgent := startLock(t, s.a, "priority", baton.Priority(600))
	awaitParties(t, s.a, "priority", 1, 2)
	mustRelease(t, hold)
	if urgent.granted(); !plain.waiting() {
		t.Error("both were granted")
	}
}

func checkForce(t *testing.T, s twoSites) {
	old := mustLock(t, s.a, "force")
	mustRelease(t, old)
	hold := mustLock(t, s.a, "force")
	waiter := startLock(t, s.b, "force")
	force := func(h *baton.Hold) []string {
		return []string{"unlock", "--force", strconv.FormatUint(h.Fence(), 10), "--why", "it is stuck", "force"}
	}
	awaitParties(t, s.a, "force", 1, 1)
	s.With("BATON_CREDS="+s.User("robot")).Fails(77, "only an admin", force(hold)...)
	s.Fails(1, "no hold on force has the fence", force(old)...)
	if hold.Context().Err() != nil || !waiter.waiting() {
		t.Fatal("a force that was refused ended the hold")
	}
	s.Run(force(hold)...)
	waiter.granted()
	<-hold.Context().Done()
	if err := hold.Release(); !errors.Is(err, baton.ErrLost) || !strings.Contains(err.Error(), "admin forced the hold on force to end: it is stuck") {
		t.Errorf("the holder was told %v", err)
	}
	s.Fails(1, "no hold on force has the fence", force(hold)...)
	var record struct{ Name, Fence, By, Why string }
	if err := json.Unmarshal([]byte(s.Run("locks", "--forced", "--json", "force")), &record); err != nil ||
		fmt.Sprint(record) != fmt.Sprintf("{force %d admin it is stuck}", hold.Fence()) {
		t.Errorf("the record is %+v (%v)", record, err)
	}

	out, err := s.With("HOME="+os.Getenv("HOME")).Command("go", "run", "-C", mustAbs(t, ".."), "./examples/fence").CombinedOutput()
	if err != nil || !strings.Contains(string(out), "refused: the fence") || !strings.HasSuffix(string(out), "the lift will go to floor 2\n") {
		t.Errorf("the example printed %s (%v)", out, err)
	}
}

func mustAbs(t *testing.T, path string) string {
	path, err := filepath.Abs(path)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func checkElection(t *testing.T, s twoSites) {
	ctx := rig.Context(t)
	next, stop := iter.Pull2(s.b.Election("chief").Observe(ctx))
	defer stop()
	observe := func(want baton.Leader) {
		t.Helper()
		if got, err, _ := next(); err != nil || got != want {
			t.Fatalf("observed %+v (%v), want %+v", got, err, want)
		}
	}
	observe(baton.Leader{})
	first, err := s.a.Election("chief").Campaign(ctx, "depot:80")
	if err != nil {
		t.Fatal(err)
	}
	observe(baton.Leader{Identity: "admin", Value: "depot:80", Fence: first.Fence()})
	won := make(chan baton.Leadership)
	go func() {
		second, _ := s.b.Election("chief").Campaign(ctx, "")
		won <- second
	}()
	awaitParties(t, s.a, "chief", 1, 1)
	if err := first.Resign(); err != nil {
		t.Fatal(err)
	}
	observe(baton.Leader{Identity: "admin", Value: "admin", Fence: (<-won).Fence()})
	if err := s.b.Close(); err != nil {
		t.Fatal(err)
	}
	if leader, err := s.a.Election("chief").Leader(ctx); err != nil || leader != (baton.Leader{}) {
		t.Errorf("after its client closed, %+v leads (%v)", leader, err)
	}
}

func checkListing(t *testing.T, s twoSites) {
	hold := mustLock(t, s.a, "list/a")
	startLock(t, s.b, "list/a")
	awaitParties(t, s.a, "list/a", 1, 1)
	kept := s.At(s.Stations[1]).Run("lock", "--keep", "--owner", "robot", "list/b")
	var got []string
	for line := range strings.Lines(s.Run("locks", "list/", "--json")) {
		var l struct {
			Name, State, Fence, Identity, Owner, Station string
			Age, Silent                                  *float64
		}
		if err := json.Unmarshal([]byte(line), &l); err != nil || l.Age == nil || l.Silent == nil {
			t.Fatalf("%s: %v", line, err)
		}
		got = append(got, strings.Join([]string{l.Name, l.State, l.Fence, l.Identity, l.Owner, l.Station}, "|"))
	}
	want := fmt.Sprintf("[list/a|held|%d|admin||site1 list/a|waiting||admin||site2 list/b|held|%s|admin|robot|site2]", hold.Fence(), kept)
	if fmt.Sprint(got) != want {
		t.Errorf("got %v\nwant %v", got, want)
	}

	var waits []*lockWait // more than a page
	for i := range 1200 {
		waits = append(waits, startLock(t, s.a, fmt.Sprintf("many/%04d", i)))
	}
	for _, w := range waits {
		w.granted()
	}
	if err := s.a.MoveTo(rig.Context(t), s.Stations[1].Address); err != nil {
		t.Fatal(err)
	}
	locks, err := s.b.Locks(rig.Context(t), "many/")
	if err != nil || len(locks) != len(waits) {
		t.Fatalf("%d locks (%v)", len(locks), err)
	}
	for i, l := range locks {
		if len(l.Holders) != 1 || l.Holders[0].Fence != waits[i].hold.Fence() || l.Holders[0].Station != "site2" {
			t.Fatalf("lock %d is %+v", i, l)
		}
	}
}

func checkClosing(t *testing.T, s twoSites) {
	hold := mustLock(t, s.a, "closing")
	waiter := startLock(t, s.a, "closing") // locks are not re-entrant
	awaitParties(t, s.b, "closing", 1, 1)
	if err := s.a.Close(); err != nil || hold.Context().Err() == nil {
		t.Fatalf("closing gave %v, and left the hold with %v", err, hold.Context().Err())
	}
	<-waiter.done
	wantError(t, baton.ErrClosed)(nil, waiter.err)
	wantError(t, baton.ErrClosed)(s.a.Lock(rig.Context(t), "closing"))
	mustLock(t, s.b, "closing", baton.NoWait())
}

func TestAKeptHoldOutlastsEverything(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 3, Stations: 1})
	robot := c.With("BATON_CREDS=" + c.User("robots"))
	keep := func(owner string, more ...string) []string {
		return append([]string{"lock", "--keep", "--ttl", "2", "--owner", owner}, more...)
	}
	fence := robot.Run(keep("r1", "lane, lift")...)
	observer := c.Dial(baton.Config{}, c.Hubs...)

	t.Log("a waiter that crashes keeps its place")
	crashed := robot.Start("baton", keep("r2", "lift")...)
	awaitParties(t, observer, "lift", 1, 1)
	crashed.Kill()
	rig.Until(t, "the holder has been silent for longer than its TTL", func() bool {
		return lockInfo(t, observer, "lift").Holders[0].Silent > 3*time.Second
	})
	rig.Restart(c.Nodes()...)

	for _, again := range [][]string{{"lift,lane"}, {"-n", "lift"}} {
		if got := robot.Run(keep("r1", again...)...); got != fence {
			t.Errorf("asking again for %v gave %s, not %s", again, got, fence)
		}
	}
	robot.Fails(1, "already holds or awaits lane,lift", keep("r1", "lift,door")...)
	c.Fails(1, "held or has waiters", keep("r1", "-n", "lift")...) // another identity's r1
	c.Run("unlock", "--owner", "r1", "lift")

	third := robot.Start("baton", keep("r3", "lift")...)
	awaitParties(t, observer, "lift", 1, 2)
	second := robot.Start("baton", keep("r2", "lift")...)
	rig.Until(t, "r2 is back at the front", func() bool {
		first := lockInfo(t, observer, "lift").Waiters[0]
		return first.Owner == "r2" && !first.Away
	})
	robot.Run("unlock", "--owner", "r1", "lift")
	robot.Run("unlock", "--owner", "r1", "lift")
	if second.Wait() != 0 || !third.Running() || len(lockInfo(t, observer, "lane").Holders) != 1 {
		t.Errorf("r2 printed %q, and r3 %q", second.Stdout, third.Stdout)
	}
	robot.Run("unlock", "--owner", "r2", "lift")
	if third.Wait() != 0 {
		t.Error("r3 did not get the lock")
	}
}
