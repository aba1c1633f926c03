package hubside

// Kept holds outlast every lease, so only a count for each identity bounds them.

import (
	"bytes"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/ruleset"
)

// maxKept is how many locks all the owners of one identity may keep and await in one log.
const maxKept = 100_000

// keptCounts is empty under version 1 of the rules.
var keptCounts = kv.Table("lock/count") // identity → how many keys it has in kept

// CountKept makes the counts, for a state that has just come to version 2 of the rules.
func CountKept(tx kv.Txn) {
	for key := range tx.Scan(kept, kept.End()) {
		identity, _, _ := bytes.Cut(key[len(kept):], []byte{0})
		addKept(tx, string(identity), +1)
	}
}

// recount comes before a claim's key for one lock is put in kept, or is taken out.
func (e *Entry) recount(c *proto.LockClaim, name string, willBeKept bool) {
	isKept := e.tx.Get(keptKey(c.Identity, c.Owner, name)) != nil
	switch {
	case isKept == willBeKept || !ruleset.Has(e.tx, 2):
	case willBeKept:
		addKept(e.tx, c.Identity, +1)
	default:
		addKept(e.tx, c.Identity, -1)
	}
}

func addKept(tx kv.Txn, identity string, change int64) {
	key := keptCounts.Text(identity)
	count := int64(kv.Number(tx, key)) + change
	if count > 0 {
		kv.SetNumber(tx, key, uint64(count))
	} else {
		tx.Delete(key)
	}
}

// checkKept returns an error unless an identity may keep so many more locks.
// Holds that come with a prefix from another log are counted, but never refused.
func (e *Entry) checkKept(identity string, more int) error {
	count := kv.Number(e.tx, keptCounts.Text(identity))
	if count+uint64(more) <= maxKept {
		return nil
	}
	return fault.Full.Errorf("the owners of %s keep and await %d locks, and the limit is %d; see `baton locks`, and unlock some",
		identity, count, maxKept)
}
