package hubside

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/ruleset"
)

// unlock ends an owner's holds on some locks, which may be part of a set, and its waits for any set that has them.
// Its result is a refusal, or else a spare pass (rule 14). Version 1 of the rules has none.
func (e *Entry) unlock(u *proto.LockUnlock) (result any) {
	if err := CheckWritable(e.tx, u.Names...); err != nil {
		return err
	}
	if !ruleset.Has(e.tx, 2) {
		e.endKept(u, u.Basis)
		return nil
	}
	for _, name := range u.Names {
		if inDoubt(u, e.keptClaim(u.Identity, u.Owner, name)) {
			return fault.Conflict.Errorf("%s moved, or the owner %s asked for it, while it was being unlocked; unlock it again", name, u.Owner)
		}
	}
	if u.ByFence { // a pass that was issued since the grant may be a dead process's
		e.endKept(u, Counter(e.tx))
	} else {
		e.endKept(u, u.Basis)
	}
	return &proto.LockPass{Number: e.take(1), Issued: e.stamp, Spare: true}
}

// inDoubt reports whether the log cannot tell if a claim, which may be nil, is one that an unlock is meant to end.
// The unlock then changes nothing. If its caller is still there, it reads a new basis and asks again.
func inDoubt(u *proto.LockUnlock, c *proto.LockClaim) bool {
	askedSince := c.GetTouched() > u.Basis
	perhapsAskedSince := c.GetMaybeTouched() > u.Basis
	if u.ByFence {
		return c == nil || c.Fence != u.Basis || askedSince || perhapsAskedSince
	}
	return perhapsAskedSince && !askedSince
}

// endKept ends the claims that an unlock is meant for, and voids the owner's passes for its locks up to a number.
func (e *Entry) endKept(u *proto.LockUnlock, voided uint64) {
	for _, name := range u.Names {
		e.voidPasses(unlockedKey(u.Identity, u.Owner, name), voided)
		c := e.keptClaim(u.Identity, u.Owner, name)
		switch {
		case c == nil:
		case c.Touched > u.Basis:
			// The owner has asked for it again since this unlock began.
		case c.Fence == 0 || len(c.Names) == 1:
			e.drop(c, withdrawn(u.Owner))
		default:
			e.shrink(c, name)
		}
	}
}
