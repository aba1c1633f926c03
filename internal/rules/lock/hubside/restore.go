package hubside

import (
	"slices"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

// LongestTrust returns how long a client may go on trusting a hold once the hubs have stopped, if its TTL is no
// longer than the default or than some lease's in r.
func LongestTrust(r kv.Reader) time.Duration {
	longest := lock.DefaultTTL
	for lease := range kv.Records[proto.LockLease](r, leases, leases.End()) {
		longest = max(longest, time.Duration(lease.Ttl))
	}
	return lock.StationLease + longest
}

// Restore is for a state that has come from a backup, at the time stamp. It ends every lease and run, grants
// nothing for a while, and returns the kept holds, which stay (rule 15).
//
// The counter goes on from the time in nanoseconds. No cluster uses numbers as fast as those pass, so the new fences
// are above any that were given after the backup too.
func Restore(tx kv.Txn, stamp int64, quiet time.Duration) (keptHolds []*proto.LockClaim) {
	e := Begin(tx, stamp)
	kv.SetNumber(tx, counterKey, max(Counter(tx), uint64(stamp)))
	// The backup may have been taken during an earlier restore's quiet.
	tx.Delete(quietKey)
	tx.Delete(delayKey)
	e.Delay(quiet)
	for lease := range kv.Records[proto.LockLease](tx, leases, leases.End()) {
		if lease.Id != 0 {
			e.expire(FindRun(tx, lease.Run), &proto.LockCommand_Expire{Client: lease.Client, Attach: lease.Attach})
			e.settle()
		}
	}
	for run := range Runs(tx) {
		e.endRun(run, run.Beats)
	}
	e.endQuiet()
	e.settle()
	remaining := slices.Collect(kv.Records[proto.LockClaim](tx, claims, claims.End()))
	return without(remaining, func(c *proto.LockClaim) bool { return c.Fence == 0 })
}
