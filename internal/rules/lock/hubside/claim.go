package hubside

import (
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/place"
)

// claim returns a claim, or nil. Whoever changes it saves it before anything else can load it.
func (e *Entry) claim(id uint64) *proto.LockClaim {
	if id == 0 {
		return nil
	}
	return kv.Load[proto.LockClaim](e.tx, claims.Number(id))
}

func (e *Entry) saveClaim(c *proto.LockClaim) { kv.Save(e.tx, claims.Number(c.Id), c) }

func (e *Entry) newClaim(lease *proto.LockLease, r *proto.LockRequest) *proto.LockClaim {
	return &proto.LockClaim{
		Id:       e.take(1),
		Identity: lease.Identity,
		Owner:    r.Owner,
		Names:    lock.Named(r),
		Any:      len(r.Any) > 0,
		Shared:   r.Shared,
		Limit:    max(r.Limit, 1),
		Note:     r.Note,
		Asked:    r.Asked,
		Since:    lock.Since(r),
	}
}

// ask records a request: as a new claim, or as one more asker of the claim that its owner already has.
func (e *Entry) ask(lease *proto.LockLease, r *proto.LockRequest) {
	r = e.understood(r)
	if err := lock.CheckRequest(r); err != nil {
		e.deny(lease, r.Id, err)
		return
	}
	if err := place.Granting(e.tx, lock.Named(r)...); err != nil {
		e.deny(lease, r.Id, err)
		return
	}
	if len(lease.Claims) >= lock.MaxNames {
		e.deny(lease, r.Id, lock.TooMany())
		return
	}
	if r.Owner != "" {
		if !e.admits(lease.Identity, r) {
			e.issuePass(lease, r.Id)
			return
		}
		existing, err := e.findKept(lease.Identity, r)
		if existing.GetFence() != 0 { // no quiet holds this grant back, and an unheard site may have ended the hold
			err = place.Certain(e.tx)
		}
		if err != nil {
			e.deny(lease, r.Id, err)
			return
		}
		if existing != nil {
			e.join(existing, lease, r)
			return
		}
		if err := e.checkKept(lease.Identity, len(lock.Named(r))); err != nil {
			e.deny(lease, r.Id, err)
			return
		}
	}
	c := e.newClaim(lease, r)
	e.addAsker(c, lease, r)
	e.indexKept(c)
	if c.Any {
		e.queueAny(c)
	} else {
		e.queueNext(c)
	}
}

// join makes a request an asker of a claim that exists, and answers it if the claim is granted.
func (e *Entry) join(c *proto.LockClaim, lease *proto.LockLease, r *proto.LockRequest) {
	e.addAsker(c, lease, r)
	if c.Fence != 0 {
		e.grant(c, lease, r.Id, chosenFor(c, e.understood(r)))
	}
	if awaitsSameList(c, r) { // the latest ranking counts
		c.Names = r.Any
	}
	e.refresh(c)
}

// addAsker ties a request and a claim to each other. A request that asks again replaces its older self.
func (e *Entry) addAsker(c *proto.LockClaim, lease *proto.LockLease, r *proto.LockRequest) {
	e.touch(c, r.Pass)
	c.Seen = e.stamp
	c.Station = FindRun(e.tx, lease.Run).GetStation()
	c.Askers = without(c.Askers, is(lease.Client, r.Id))
	c.Askers = append(c.Askers, &proto.LockClaim_Asker{Client: lease.Client, Request: r.Id, Try: r.Try})
	e.refer(lease.Client, r.Id, c.Id)
	e.boundAskers(c)
}

// is returns a test for one asker.
func is(client string, request uint64) func(*proto.LockClaim_Asker) bool {
	return func(a *proto.LockClaim_Asker) bool { return a.Client == client && a.Request == request }
}

// refer sets which claim a live lease's request leads to; 0 for none. It returns the lease if the request had one before.
func (e *Entry) refer(client string, request, claim uint64) *proto.LockLease {
	lease := e.lease(client)
	if lease.GetId() == 0 {
		return nil
	}
	before := len(lease.Claims)
	lease.Claims = without(lease.Claims, func(ref *proto.LockLease_Ref) bool { return ref.Request == request })
	had := len(lease.Claims) < before
	if claim != 0 {
		lease.Claims = append(lease.Claims, &proto.LockLease_Ref{Request: request, Claim: claim})
	}
	e.saveLease(lease)
	if !had {
		return nil
	}
	return lease
}

// dismiss takes askers off a claim, and tells them the reason if there is one.
func (e *Entry) dismiss(c *proto.LockClaim, which func(*proto.LockClaim_Asker) bool, reason error) {
	c.Askers = without(c.Askers, func(a *proto.LockClaim_Asker) bool {
		if !which(a) {
			return false
		}
		lease := e.refer(a.Client, a.Request, 0)
		if lease != nil && reason != nil {
			e.deny(lease, a.Request, reason)
		}
		return true
	})
}

// abandon handles a request that its client no longer lists, or whose lease has ended.
// A leased claim ends with it. A kept one stays for its owner to come back to (rule 13).
func (e *Entry) abandon(client string, ref *proto.LockLease_Ref) {
	c := e.claim(ref.Claim)
	if c == nil {
		return
	}
	if c.Owner == "" {
		e.drop(c, nil)
		return
	}
	e.refer(client, ref.Request, 0)
	e.markAway(c, client, ref.Request)
}

// markAway notes that an asker cannot be told of a grant.
func (e *Entry) markAway(c *proto.LockClaim, client string, request uint64) {
	if i := slices.IndexFunc(c.Askers, is(client, request)); i >= 0 {
		c.Askers[i].Away = true
		e.refresh(c)
	}
}

// refresh saves a claim whose askers have changed, and brings its place up to date.
func (e *Entry) refresh(c *proto.LockClaim) {
	if c.Fence != 0 {
		e.saveClaim(c)
		return
	}
	if c.Any {
		e.refreshAny(c)
		return
	}
	place := placeOf(c)
	if place.Away && c.Reserved > 0 { // a set that nobody awaits must not keep others out
		e.vacate(c)
		c.Reserved = 0
		e.queueNext(c)
		return
	}
	e.saveClaim(c)
	queue := e.lock(c.Names[c.Reserved]).Queue
	if i := slices.IndexFunc(queue, func(p *proto.LockPlace) bool { return p.Claim == c.Id }); i >= 0 {
		queue[i] = place
	}
}

// queueNext saves a claim, and puts it in the queue of the first lock that it lacks.
// Every set takes its locks in name order, so no two can wait for each other.
func (e *Entry) queueNext(c *proto.LockClaim) {
	e.saveClaim(c)
	l := e.lock(c.Names[c.Reserved])
	p := placeOf(c)
	if err := e.checkQueue(l, p); err != nil {
		e.drop(c, err)
		return
	}
	enqueue(l, p)
}

// checkQueue returns an error unless p may join a lock's queue.
func (e *Entry) checkQueue(l *proto.LockState, p *proto.LockPlace) error {
	other := otherLimit(l, p)
	closed := place.Granting(e.tx, l.Name) // a set may reach a lock long after it was asked for
	switch {
	case closed != nil:
		return closed
	case other != 0:
		return disagreement(l.Name, p.Limit, other)
	case len(l.Holders)+len(l.Queue) >= lock.MaxQueue:
		return lock.Crowded(l.Name)
	}
	return nil
}

// reserve makes a claim, which has left the queue, a holder of l. If that was the last lock that it lacked, it is granted.
func (e *Entry) reserve(l *proto.LockState, place *proto.LockPlace) {
	c := e.claim(place.Claim)
	if c == nil {
		e.tx.Fail(fault.Damaged.Errorf("the lock %s queues a claim that is not on record", l.Name))
		return
	}
	l.Holders = append(l.Holders, place)
	c.Reserved++
	if int(c.Reserved) < len(c.Names) {
		e.queueNext(c)
		return
	}
	e.award(c, "")
}

// award grants a claim that has all of its locks. For one that waited for any of a list, chosen is the lock that it got.
func (e *Entry) award(c *proto.LockClaim, chosen string) {
	c.Fence = e.take(1)
	c.Granted = e.stamp
	e.stowHold(c, c.Names...)
	// Askers that are away are not told, so they cannot come to rely on the hold.
	e.dismiss(c, func(a *proto.LockClaim_Asker) bool { return a.Away }, nil)
	for _, a := range c.Askers {
		if lease := e.lease(a.Client); lease.GetId() != 0 {
			e.grant(c, lease, a.Request, chosen)
		}
	}
	e.saveClaim(c)
}

// drop ends a claim, granted or not. Its askers are told the reason, if there is one.
func (e *Entry) drop(c *proto.LockClaim, reason error) {
	e.vacate(c)
	e.dismiss(c, func(*proto.LockClaim_Asker) bool { return true }, reason)
	e.unindexKept(c, c.Names...)
	e.tx.Delete(claims.Number(c.Id))
}

// vacate takes a claim out of the locks that it has reserved, and out of the queues that it waits in.
func (e *Entry) vacate(c *proto.LockClaim) {
	reached := min(int(c.Reserved)+1, len(c.Names))
	if c.Any {
		reached = len(c.Names)
	}
	for _, name := range c.Names[:reached] {
		leave(e.lock(name), c.Id)
	}
}

func (e *Entry) deny(lease *proto.LockLease, request uint64, reason error) {
	e.tell(lease, &proto.FeedEvent{Body: &proto.FeedEvent_Denial{Denial: &proto.LockDenial{Request: request, Error: fault.Encode(reason)}}})
}

func (e *Entry) grant(c *proto.LockClaim, lease *proto.LockLease, request uint64, chosen string) {
	grant := &proto.LockGrant{Request: request, Fence: c.Fence, Name: chosen}
	e.tell(lease, &proto.FeedEvent{Body: &proto.FeedEvent_Grant{Grant: grant}})
	if c.Owner != "" { // from here on it owes the lease nothing
		e.refer(lease.Client, request, 0)
	}
}
