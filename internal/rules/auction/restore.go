package auction

import (
	"math"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group/hubside"
)

// restoredLine is the kind of the step that a restore adds to a record.
const restoredLine = "restored"

// Restore is for a state that has come from a backup. It pauses each running auction as of the time when that was
// taken, so that no lot closes for the time since, and returns their names. It also voids every link,
// since any may have been used or revoked since.
func Restore(tx kv.Txn, taken int64, groups *hubside.Writer) (paused []string) {
	h := &host{tx: tx, stamp: taken, groups: groups}
	tx.Delete(lastTerm) // terms start again
	for state := range kv.Records[proto.AuctionState](tx, states, states.End()) {
		v := view{state, tx}
		h.fill(v, math.MaxUint64)
		h.dropLinks(v)
		if v.interruptible() {
			_, err := h.advance(v, move{AuctionStep: &proto.AuctionStep{Time: taken, Restored: true}})
			h.must(err)
			paused = append(paused, v.Info.Name)
		}
	}
	return paused
}

func (v view) interruptible() bool { return v.Info.State == proto.AuctionInfo_RUNNING && !v.ending() }

func (s *sale) interrupt() error {
	if !s.interruptible() {
		return fault.Conflict.Errorf("a restore pauses only an auction that is running")
	}
	return s.pause()
}
