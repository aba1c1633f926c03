package hubside

import (
	"slices"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/ruleset"
)

// A kept request can reach the log long after its process has died and its owner has unlocked. Granted then, it
// would be held for ever. So it counts only with a pass from the log, and an unlock voids the passes before it.
// A live client just asks again with a new one (rule 14).

// passFloorKey has the number of the oldest pass that may count.
var passFloorKey = kv.Table("lock/p")

func unlockedKey(identity, owner, name string) kv.Key {
	return unlocked.Text(identity).Text(owner).Text(name)
}

// admits reports whether a kept request has a pass that is newer than every unlock of its names.
// Unlocks are forgotten after graveLife, so no pass lasts longer.
func (e *Entry) admits(identity string, r *proto.LockRequest) bool {
	pass := r.Pass
	if pass == nil {
		return false
	}
	neverIssued := pass.Number > Counter(e.tx)
	tooOld := pass.Issued < e.stamp-int64(graveLife)
	if neverIssued || tooOld || pass.Number < kv.Number(e.tx, passFloorKey) {
		return false
	}
	return !slices.ContainsFunc(lock.Named(r), func(name string) bool {
		voided := kv.Load[proto.LockPass](e.tx, unlockedKey(identity, r.Owner, name)).GetNumber()
		return pass.Number <= voided
	})
}

// issuePass answers a kept request with a new pass, with which the client asks again.
func (e *Entry) issuePass(lease *proto.LockLease, request uint64) {
	pass := &proto.LockPass{Number: e.take(1), Issued: e.stamp}
	e.tell(lease, &proto.FeedEvent{Body: &proto.FeedEvent_Denial{Denial: &proto.LockDenial{Request: request, Pass: pass}}})
}

// voidPasses voids an owner's passes for one lock, up to an unlock's basis.
//
// The basis is what the log's counter stood at when the unlock began. Passes are numbered from the same counter,
// so it parts what the owner asked for before the unlock from what it has asked for since.
func (e *Entry) voidPasses(key kv.Key, basis uint64) {
	basis = min(basis, Counter(e.tx))
	if basis > kv.Load[proto.LockPass](e.tx, key).GetNumber() {
		kv.Save(e.tx, key, &proto.LockPass{Number: basis, Issued: e.stamp})
		e.tx.Set(graves.Number(uint64(e.stamp)).Bytes(key), key)
	}
}

// voidAllPasses is for a log that takes over a prefix, and so does not know what has been unlocked there.
func (e *Entry) voidAllPasses() { kv.SetNumber(e.tx, passFloorKey, Counter(e.tx)+1) }

// touch notes the pass with which a claim has been asked for. A spare says only that the request was made after it,
// so the claim also notes a number that the request was made before.
func (e *Entry) touch(c *proto.LockClaim, pass *proto.LockPass) {
	c.Touched = max(c.Touched, pass.GetNumber())
	if pass.GetSpare() && ruleset.Has(e.tx, 2) {
		c.MaybeTouched = e.take(1)
	}
}

// forgetUnlock deletes the record of an unlock, unless there has been another since the horizon.
func (e *Entry) forgetUnlock(key kv.Key, horizon uint64) {
	if uint64(kv.Load[proto.LockPass](e.tx, key).GetIssued()) < horizon {
		e.tx.Delete(key)
	}
}
