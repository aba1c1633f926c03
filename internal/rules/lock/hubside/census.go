package hubside

import (
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

// Census counts the loans, and the recorded claims among the locks' holders and in their queues.
func Census(r kv.Reader) (loans, holders, waiters int) {
	for l := range kv.Records[proto.LockState](r, locks, locks.End()) {
		holders += len(l.Holders)
		if l.Loan != nil {
			loans++
		}
		for _, p := range l.Queue {
			if p.Claim != 0 {
				waiters++
			}
		}
	}
	return loans, holders, waiters
}
