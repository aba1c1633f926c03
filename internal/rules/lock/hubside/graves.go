package hubside

import (
	"bytes"
	"iter"

	"github.com/baton/baton/internal/base/kv"
)

// sweepGraves forgets up to maxSweep of the ended leases and the unlocks that are older than graveLife.
// A grave is a key that starts with the time of the end, and whose value says what ended.
func (e *Entry) sweepGraves() {
	horizon := graveHorizon(e.stamp)
	swept := 0
	for key, dead := range gravesBefore(e.tx, horizon) {
		// The value is an unlock's key or a client's name. The table's prefix ends in a byte that no name has.
		if bytes.HasPrefix(dead, unlocked) {
			e.forgetUnlock(dead, horizon)
		} else {
			e.forgetLease(string(dead), horizon)
		}
		e.tx.Delete(key)
		buried := key[len(graves) : len(graves)+8]
		e.tx.Set(sweptKey, buried)
		swept++
		if swept == maxSweep {
			return
		}
	}
}

func graveHorizon(now int64) uint64 { return uint64(max(0, now-int64(graveLife))) }

func gravesBefore(r kv.Reader, horizon uint64) iter.Seq2[kv.Key, []byte] {
	// Starting where the last sweep ended spares the store a walk over deleted keys.
	from := graves.Number(kv.Number(r, sweptKey))
	return r.Scan(from, graves.Number(horizon))
}

// gravesDue reports whether sweepGraves would have work at that time.
func gravesDue(r kv.Reader, now int64) bool {
	for range gravesBefore(r, graveHorizon(now)) {
		return true
	}
	return false
}

// forgetLease deletes the record of an ended lease, unless the client has had another since the horizon.
func (e *Entry) forgetLease(client string, horizon uint64) {
	lease := FindLease(e.tx, client)
	if lease != nil && lease.Id == 0 && uint64(lease.Ended) < horizon {
		e.tx.Delete(leases.Text(lease.Client))
	}
}
