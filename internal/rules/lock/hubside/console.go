package hubside

import (
	"cmp"
	"slices"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/place"
)

// maxForceScan bounds the work of finding the latest forces, since they are kept by name and not by time.
const maxForceScan = 5000

// Batons returns up to limit locks whose names start with prefix, and where each is lent. It leaves out their parties.
func Batons(r kv.Reader, prefix string, limit int) (list []*proto.ConsoleLock, more bool) {
	from := locks.Prefix(prefix)
	for l := range kv.Records[proto.LockState](r, from, from.End()) {
		if s := place.StakeOf(r, l.Name); s != nil && !place.Decides(s) { // an ousted site deletes nothing
			continue
		}
		if len(list) == limit {
			return list, true
		}
		shown := &proto.ConsoleLock{Name: l.Name, Limit: l.Limit, Site: place.Self(r)}
		if l.Loan != nil {
			shown.LentTo = FindRun(r, l.Loan.Run).GetStation()
		}
		list = append(list, shown)
	}
	return list, false
}

// LatestForces returns up to limit records of forces on the locks whose names start with prefix, latest first.
func LatestForces(r kv.Reader, prefix string, limit int) (list []*proto.LockForce, more bool) {
	from := forced.Prefix(prefix)
	for f := range kv.Records[proto.LockForce](r, from, from.End()) {
		list = append(list, f)
		if len(list) == maxForceScan {
			break
		}
	}
	slices.SortStableFunc(list, func(a, b *proto.LockForce) int { return cmp.Compare(b.Time, a.Time) })
	return list[:min(len(list), limit)], len(list) > limit
}
