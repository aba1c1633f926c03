package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func TestShellLoopsCountToFiveHundredWhileTheLeaderIsKilled(t *testing.T) {
	needShell(t)
	c := rig.NewCluster(t, rig.Full)
	read := func(name string) string {
		text, _ := os.ReadFile(filepath.Join(c.Home, name))
		return string(text)
	}
	if err := os.WriteFile(filepath.Join(c.Home, "count"), []byte("0\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	const loop = `for i in $(seq 25); do
		baton lock counter -- sh -c 'read n < count; echo $BATON_FENCE >> fences; echo $((n + 1)) > count' || exit
	done`
	leader := c.Leader()
	var loops []*rig.Process
	for i := range 20 {
		loops = append(loops, c.At(c.Stations[i%2]).Start("sh", "-c", loop))
	}
	rig.Until(t, "the count is well under way", func() bool { return strings.Count(read("fences"), "\n") >= 200 })
	leader.Kill()
	if turns := strings.Count(read("fences"), "\n"); turns == 500 {
		t.Fatal("the loops had finished before the leader was killed")
	}
	for _, p := range loops {
		if code := p.Wait(); code != 0 {
			t.Fatalf("a loop exited with %d", code)
		}
	}

	if count := read("count"); count != "500\n" {
		t.Errorf("the file says %q, want 500", count)
	}
	fences := strings.Fields(read("fences"))
	if len(fences) != 500 {
		t.Errorf("%d fences, want 500", len(fences))
	}
	var last uint64
	for _, text := range fences {
		fence, err := strconv.ParseUint(text, 10, 63)
		if err != nil || fence <= last {
			t.Fatalf("the fence %s came after %d", text, last)
		}
		last = fence
	}
}

func TestHolderAndWaiterMove(t *testing.T) {
	c := rig.NewCluster(t, rig.Full)
	from, to := c.Stations[0], c.Stations[1]
	observer := c.Dial(baton.Config{}, to)
	moves := []struct {
		how  string
		move func(clients ...*baton.Client)
	}{
		{"by choice", func(clients ...*baton.Client) {
			for _, client := range clients {
				if err := client.MoveTo(rig.Context(t), to.Address); err != nil {
					t.Fatal(err)
				}
			}
		}},
		{"because their station was killed", func(...*baton.Client) { from.Kill() }},
	}
	for i, m := range moves {
		t.Log("they move", m.how)
		name := fmt.Sprint("lift/", i)
		holder, mover := c.Dial(baton.Config{}, from, to), c.Dial(baton.Config{}, from, to)
		hold := mustLock(t, holder, name)
		first := startLock(t, mover, name)
		awaitParties(t, observer, name, 1, 1)
		second := startLock(t, c.Dial(baton.Config{}, to), name)
		if info := awaitParties(t, observer, name, 1, 2); info.Holders[0].Station != from.Name || info.Waiters[0].Station != from.Name {
			t.Fatalf("before the move: %+v", info)
		}

		m.move(mover, holder)
		var info baton.LockInfo
		rig.Until(t, "all three are at the second station", func() bool {
			info = awaitParties(t, observer, name, 1, 2)
			return info.Holders[0].Station == to.Name && info.Waiters[0].Station == to.Name && info.Waiters[1].Station == to.Name
		})
		if info.Holders[0].Fence != hold.Fence() || hold.Context().Err() != nil {
			t.Fatalf("the hold had the fence %d, and after the move: %+v, %v", hold.Fence(), info, hold.Context().Err())
		}
		if !first.waiting() || !second.waiting() {
			t.Fatal("a waiter was answered while the lock was held")
		}

		mustRelease(t, hold)
		select {
		case <-first.done:
		case <-second.done:
			t.Fatal("the waiter that moved lost its place")
		}
		mustRelease(t, first.granted())
		if a, b, c := hold.Fence(), first.hold.Fence(), second.granted().Fence(); a >= b || b >= c {
			t.Errorf("the fences %d, %d and %d do not rise", a, b, c)
		}
	}
}

// The holders have no other station to go to, and outlast their TTL, so their station must have kept vouching for them.
func TestAnElectionDisturbsNoHolder(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 3, Stations: 1})
	client := c.Dial(baton.Config{TTL: 8 * time.Second}, c.Stations[0])
	holds := []*baton.Hold{mustLock(t, client, "lent"), mustLock(t, client, "recorded", baton.Shared())}
	rival := startLock(t, c.Dial(baton.Config{}, c.Hubs...), "lent")
	before := awaitParties(t, client, "lent", 1, 1).Holders[0].Age

	c.Leader().Kill()
	rig.Until(t, "the hold has outlasted its TTL", func() bool {
		info, err := client.Locks(rig.Context(t), "lent")
		return holds[0].Context().Err() != nil || (err == nil && len(info) == 1 && len(info[0].Holders) == 1 && info[0].Holders[0].Age > before+9*time.Second)
	})
	if !rival.waiting() {
		t.Error("the rival was answered while the lock was held")
	}
	for _, hold := range holds {
		mustRelease(t, hold)
	}
	rival.granted()
}

func TestACutOffSiteLosesItsHoldBeforeAnotherGetsIt(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2, Links: true})
	cutOff, other := c.Dial(baton.Config{TTL: 4 * time.Second}, c.Stations[0]), c.Dial(baton.Config{}, c.Stations[1])
	hold := mustLock(t, cutOff, "lift")
	rival := startLock(t, other, "lift")
	awaitParties(t, other, "lift", 1, 1)

	c.Links[0].Cut()
	if info := lockInfo(t, other, "lift"); len(info.Unreachable) != 1 || info.Unreachable[0] != "site1" {
		t.Errorf("the list does not say that site1 is out of reach: %+v", info)
	}
	next := rival.granted()
	if left := hold.Remaining(); left != 0 || next.Fence() <= hold.Fence() {
		t.Errorf("the fence %d was granted while %d was trusted for %v more", next.Fence(), hold.Fence(), left)
	}
	<-hold.Context().Done()
	if err := hold.Release(); baton.ErrorCode(err) != "lost" {
		t.Errorf("releasing the lost hold gave %v", err)
	}
	c.At(c.Stations[0]).Fails(75, "no station with a majority", "lock", "-w", "1.5", "other", "true")

	c.Links[0].Mend()
	mustRelease(t, next)
	if again := mustLock(t, cutOff, "lift"); again.Fence() <= next.Fence() {
		t.Errorf("the fence %d came after %d", again.Fence(), next.Fence())
	}
}
