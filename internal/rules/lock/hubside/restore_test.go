package hubside

import (
	"slices"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

func TestARestoreGrantsNothingWhileOldHoldersMayTrustTheirLeases(t *testing.T) {
	state, stamp := new(kv.Memory), time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).UnixNano()
	apply := func(c *proto.LockCommand) any {
		e := Begin(state, stamp)
		result, err := e.Apply(c)
		if e.End(); err != nil {
			t.Fatal(err)
		}
		return result
	}
	// use asks, at a new run, for the lift as a recorded hold and for the door's baton.
	use := func(client string, more ...*proto.LockRequest) uint64 {
		run := apply(&proto.LockCommand{Body: &proto.LockCommand_StartRun{StartRun: "site"}}).(uint64)
		waits := append(more, &proto.LockRequest{Id: 9, Names: []string{"lift"}, Asked: stamp})
		apply(&proto.LockCommand{Run: run, Body: &proto.LockCommand_Attach_{Attach: &proto.LockCommand_Attach{
			Client: client, Identity: "fleet", Attach: &proto.LockAttach{Number: 1, Ttl: int64(time.Minute), Waits: waits},
		}}})
		apply(&proto.LockCommand{Run: run, Body: &proto.LockCommand_Want_{Want: &proto.LockCommand_Want{Name: "door", Since: stamp}}})
		return run
	}
	fences := func() []uint64 {
		return []uint64{Holder(state, "lift", stamp).GetFence(), findLock(state, "door").GetLoan().GetFence()}
	}
	old := use("old", &proto.LockRequest{Id: 1, Names: []string{"bay"}, Owner: "robot", Pass: &proto.LockPass{Number: 1, Issued: stamp}})
	bay, quiet := Holder(state, "bay", stamp).GetFence(), LongestTrust(state)
	if slices.Contains(fences(), 0) || quiet != time.Minute+lock.StationLease {
		t.Fatalf("before the restore, the fences are %v and trust lasts %v", fences(), quiet)
	}

	restored := stamp
	if kept := Restore(state, stamp, quiet); len(kept) != 1 || kept[0].Fence != bay || Holder(state, "bay", stamp).GetFence() != bay {
		t.Errorf("the kept holds are %v", kept)
	}
	if _, live := Batch(state, old, 0); live || FindLease(state, "old").GetId() != 0 {
		t.Error("the old run or its lease goes on")
	}
	run := use("new")
	var watch Watch
	// pass lets time go by for the hub's timers, with a renewal at each step. The log's time runs a thousand times as fast.
	now := time.Duration(0)
	pass := func(until time.Duration) []uint64 {
		for ; now <= until; now += LookEvery {
			stamp += int64(1000 * LookEvery)
			apply(&proto.LockCommand{Run: run, Body: &proto.LockCommand_Renew_{Renew: &proto.LockCommand_Renew{Sent: stamp}}})
			for _, c := range watch.Look(state, now) {
				apply(c)
			}
		}
		return fences()
	}
	if got := pass(quiet - 1); slices.Max(got) != 0 {
		t.Errorf("the fences %v were given too soon", got)
	}
	if got := pass(quiet); slices.Min(got) <= uint64(restored) {
		t.Errorf("after the quiet the fences are %v, and the restore was at %d", got, restored)
	}
}

func TestARestoreReplacesTheQuietOfAnEarlierOne(t *testing.T) {
	stamp := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).UnixNano()
	for name, beginQuiet := range map[string]func(kv.Txn){
		"by timers":    func(tx kv.Txn) { Restore(tx, stamp, time.Hour) },
		"of version 1": func(tx kv.Txn) { kv.SetNumber(tx, quietKey, uint64(stamp+int64(time.Hour))) },
	} {
		for _, delay := range []time.Duration{0, time.Second} {
			state := new(kv.Memory)
			beginQuiet(state)
			Restore(state, stamp+1, delay)
			if left := DelayLeft(state, stamp+1); left != delay || Quiet(state) != (delay > 0) {
				t.Errorf("over a quiet %s, a delay of %v leaves %v, and quiet is %v", name, delay, left, Quiet(state))
			}
		}
	}
}
