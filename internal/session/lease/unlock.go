package lease

import (
	"context"
	"errors"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

// Call sends a frame to the lease's log, and returns the answer.
type Call func(context.Context, *proto.Frame) (*proto.Frame, error)

// Unlock ends an owner's kept holds on a set that passes lock.CheckSet, and its waits for them.
//
// Each try names either a hold's fence, or the log's counter as it was just before. So a copy that arrives late cannot
// end a newer hold.
func (l *Lease) Unlock(ctx context.Context, call Call, owner string, set []string) error {
	var u *proto.LockUnlock
	l.look(func(lock.Time) { u = l.rules.UnlockByFence(owner, set) })
	for {
		if u == nil {
			reply, err := call(ctx, (&proto.LockQuery{Body: &proto.LockQuery_Basis{}, Names: set}).Frame())
			if err != nil {
				return err
			}
			u = &proto.LockUnlock{Owner: owner, Names: set, Basis: reply.GetLockQuery().GetBasis()}
		}
		reply, err := call(ctx, (&proto.LockQuery{Body: &proto.LockQuery_Unlock{Unlock: u}}).Frame())
		inDoubt := errors.Is(err, fault.Conflict) && !fault.IsElsewhere(err)
		if err != nil && !inDoubt {
			return err
		}
		spare := reply.GetLockQuery().GetSpare()
		// A log that gives no spare has taken the fence for a basis, and so may have passed over the hold.
		misread := u.ByFence && spare == nil
		if !inDoubt && !misread {
			l.look(func(lock.Time) { l.rules.Unlocked(spare) })
			return nil
		}
		u = nil
	}
}
