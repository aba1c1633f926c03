package hubside

import (
	"slices"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/place"
)

// quietKey holds the time before which nothing is granted, from a restore until that has passed (rule 15).
var quietKey = kv.Table("lock/q")

// QuietUntil returns the time at which grants will begin after a restore, or 0 if they have.
func QuietUntil(r kv.Reader) int64 { return int64(kv.Number(r, quietKey)) }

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
	kv.SetNumber(tx, quietKey, uint64(stamp)+uint64(quiet))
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

// Delay has the quiet after a restore last for at least so long from now.
func (e *Entry) Delay(d time.Duration) {
	kv.SetNumber(e.tx, quietKey, uint64(max(QuietUntil(e.tx), e.stamp+int64(d))))
}

// endQuiet serves every queue, once the quiet after a restore is over. It lasts while the hubs wait for any site.
func (e *Entry) endQuiet() {
	if until := QuietUntil(e.tx); until == 0 || e.stamp < until {
		return
	}
	if place.Certain(e.tx) != nil {
		return
	}
	e.tx.Delete(quietKey)
	for l := range kv.Records[proto.LockState](e.tx, locks, locks.End()) {
		if len(l.Queue) > 0 {
			e.lock(l.Name) // opening it is enough for settle to serve it
		}
	}
}
