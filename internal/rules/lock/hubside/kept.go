package hubside

import (
	"slices"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/ruleset"
)

// maxAskers bounds the askers of a kept claim, which gains one each time its owner asks again.
const maxAskers = 16

func keptKey(identity, owner, name string) kv.Key { return kept.Text(identity).Text(owner).Text(name) }

// keptClaim returns an owner's claim on a lock, or nil.
func (e *Entry) keptClaim(identity, owner, name string) *proto.LockClaim {
	return e.claim(kv.Number(e.tx, keptKey(identity, owner, name)))
}

func (e *Entry) indexKept(c *proto.LockClaim) {
	for _, name := range c.Names {
		if c.Owner != "" {
			e.recount(c, name, true)
			kv.SetNumber(e.tx, keptKey(c.Identity, c.Owner, name), c.Id)
		}
	}
}

func (e *Entry) unindexKept(c *proto.LockClaim, names ...string) {
	for _, name := range names {
		if c.Owner != "" {
			e.recount(c, name, false)
			e.tx.Delete(keptKey(c.Identity, c.Owner, name))
			e.unstowHold(c, name)
		}
	}
}

// findKept returns the claim that r asks for again, or nil if r is new. An owner never queues behind itself:
// a request that only overlaps one of its claims is refused.
func (e *Entry) findKept(identity string, r *proto.LockRequest) (*proto.LockClaim, error) {
	if len(r.Any) > 0 {
		return e.findKeptAny(identity, r)
	}
	for _, name := range r.Names {
		c := e.keptClaim(identity, r.Owner, name)
		if c == nil {
			continue
		}
		within := !slices.ContainsFunc(r.Names, func(name string) bool { return !e.inSet(c, name) })
		// An owner may ask again for part of a set that it holds, but only for the whole of one that it awaits.
		partOfWait := c.Fence == 0 && len(c.Names) != len(r.Names)
		if !within || c.Shared != r.Shared || partOfWait || c.Any {
			return nil, overlapping(c)
		}
		return c, nil
	}
	return nil, nil
}

// inSet reports whether a lock is of a kept claim's set. The part of a hold that has been to another log is a claim by itself.
func (e *Entry) inSet(c *proto.LockClaim, name string) bool {
	if slices.Contains(c.Names, name) {
		return true
	}
	return c.Fence != 0 && grantOf(e.keptClaim(c.Identity, c.Owner, name)) == grantOf(c)
}

func overlapping(c *proto.LockClaim) error {
	return fault.Conflict.Errorf("the owner %s already holds or awaits %s, as another set or in another mode; "+
		"ask for it in the same way, or unlock it first", c.Owner, strings.Join(c.Names, ","))
}

// boundAskers dismisses the oldest asker of a claim that has too many. If that asker was waiting, it is refused.
// If it was told of the grant, it may still rely on the hold, so the claim is pinned: no withdrawal can end it.
func (e *Entry) boundAskers(c *proto.LockClaim) {
	if len(c.Askers) <= maxAskers {
		return
	}
	oldest := c.Askers[0]
	var reason error
	c.Pinned = c.Fence != 0
	if !c.Pinned {
		reason = fault.Full.Errorf("%d later requests of the owner %s are waiting for the same lock", maxAskers, c.Owner)
	}
	e.dismiss(c, is(oldest.Client, oldest.Request), reason)
}

// withdrawKept handles a caller that has given up. If the claim was granted meanwhile, and nobody else
// was told so, the hold ends too: its owner would never know to release it.
func (e *Entry) withdrawKept(lease *proto.LockLease, r *proto.LockRelease) {
	asker := is(lease.Client, r.Request)
	named := e.withdrawnNames(r)
	c := e.keptClaimAskedBy(lease.Identity, r.Owner, named, asker)
	if checkHere(e.tx, slices.Concat(named, c.GetNames())...) != nil { // a hold may have gone to another log
		e.deny(lease, r.Request, fault.Unavailable.Errorf(
			"the lock %s moved before the request could be withdrawn; ask again or unlock, as the owner %s may hold it", r.Name, r.Owner))
		return
	}
	if c != nil {
		e.dismiss(c, asker, nil)
		nobodyWaits := c.Fence == 0 && placeOf(c).Away
		nobodyRelies := len(c.Askers) == 0 && !c.Pinned
		if nobodyWaits || nobodyRelies {
			e.drop(c, nil)
		} else {
			e.refresh(c)
		}
	}
	e.deny(lease, r.Request, withdrawn(r.Owner))
}

// withdrawnNames returns the locks under which a withdrawn request's claim may be found.
// A claim for any of a list is under only one of them once it is granted.
func (e *Entry) withdrawnNames(r *proto.LockRelease) []string {
	if len(r.Any) == 0 || len(r.Any) > lock.MaxSet || !ruleset.Has(e.tx, 2) {
		return []string{r.Name}
	}
	return r.Any
}

// keptClaimAskedBy returns the owner's claim on one of these locks that has this asker, or nil.
func (e *Entry) keptClaimAskedBy(identity, owner string, names []string, asker func(*proto.LockClaim_Asker) bool) *proto.LockClaim {
	for _, name := range names {
		if c := e.keptClaim(identity, owner, name); slices.ContainsFunc(c.GetAskers(), asker) {
			return c
		}
	}
	return nil
}

func withdrawn(owner string) error {
	return fault.Conflict.Errorf("the request of the owner %s was withdrawn", owner)
}

// shrink takes one lock out of a kept set that is held. The rest stays held.
func (e *Entry) shrink(c *proto.LockClaim, name string) {
	leave(e.lock(name), c.Id)
	e.unindexKept(c, name)
	c.Names = without(c.Names, func(n string) bool { return n == name })
	c.Reserved--
	e.saveClaim(c)
}
