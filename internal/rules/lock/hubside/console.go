package hubside

import (
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

// Batons returns up to limit locks whose names start with prefix, and where each is lent. It leaves out their parties.
func Batons(r kv.Reader, prefix string, limit int) (list []*proto.ConsoleLock, more bool) {
	from := locks.Prefix(prefix)
	for l := range kv.Records[proto.LockState](r, from, from.End()) {
		if len(list) == limit {
			return list, true
		}
		shown := &proto.ConsoleLock{Name: l.Name, Limit: l.Limit}
		if l.Loan != nil {
			shown.LentTo = FindRun(r, l.Loan.Run).GetStation()
		}
		list = append(list, shown)
	}
	return list, false
}
