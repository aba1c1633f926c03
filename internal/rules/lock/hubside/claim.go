package hubside

import (
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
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
		Id: e.take(1), Identity: lease.Identity, Owner: r.Owner, Names: r.Names, Shared: r.Shared, Limit: max(r.Limit, 1), Note: r.Note,
		Asked: r.Asked, Since: lock.Since(r),
	}
}

// ask records a request.
func (e *Entry) ask(lease *proto.LockLease, r *proto.LockRequest) {
	var c *proto.LockClaim
	err := lock.CheckRequest(r)
	if err == nil && len(lease.Claims) >= lock.MaxNames {
		err = lock.TooMany()
	}
	if err == nil && r.Owner != "" {
		if !e.admits(lease.Identity, r) {
			e.issuePass(lease, r.Id)
			return
		}
		c, err = e.findKept(lease.Identity, r)
	}
	switch {
	case err != nil:
		e.deny(lease, r.Id, err)
	case c != nil:
		e.join(c, lease, r)
	default:
		c = e.newClaim(lease, r)
		e.addAsker(c, lease, r)
		e.indexKept(c)
		e.queueNext(c)
	}
}

// join makes a request an asker of a claim that exists, and answers it if the claim is granted.
func (e *Entry) join(c *proto.LockClaim, lease *proto.LockLease, r *proto.LockRequest) {
	e.addAsker(c, lease, r)
	if c.Fence != 0 {
		e.grant(c, lease, r.Id)
	}
	e.refresh(c)
}

func (e *Entry) addAsker(c *proto.LockClaim, lease *proto.LockLease, r *proto.LockRequest) {
	c.Touched, c.Seen, c.Station = max(c.Touched, r.Pass.GetNumber()), e.stamp, FindRun(e.tx, lease.Run).GetStation()
	c.Askers = append(without(c.Askers, is(lease.Client, r.Id)), &proto.LockClaim_Asker{Client: lease.Client, Request: r.Id, Try: r.Try})
	e.refer(lease.Client, r.Id, c.Id)
	e.boundAskers(c)
}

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
	if e.saveLease(lease); !had {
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
		if lease := e.refer(a.Client, a.Request, 0); lease != nil && reason != nil {
			e.deny(lease, a.Request, reason)
		}
		return true
	})
}

// abandon handles a request that its client no longer lists, or whose lease has ended.
func (e *Entry) abandon(client string, ref *proto.LockLease_Ref) {
	switch c := e.claim(ref.Claim); {
	case c == nil:
	case c.Owner == "":
		e.drop(c, nil)
	default:
		e.refer(client, ref.Request, 0)
		e.markAway(c, client, ref.Request)
	}
}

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
	l, place := e.lock(c.Names[c.Reserved]), placeOf(c)
	switch other := otherLimit(l, place); {
	case other != 0:
		e.drop(c, disagreement(l.Name, c.Limit, other))
	case len(l.Holders)+len(l.Queue) >= lock.MaxQueue:
		e.drop(c, lock.Crowded(l.Name))
	default:
		enqueue(l, place)
	}
}

// reserve makes a claim, which has left the queue, a holder of l.
func (e *Entry) reserve(l *proto.LockState, place *proto.LockPlace) {
	c := e.claim(place.Claim)
	if c == nil {
		e.tx.Fail(fault.Damaged.Errorf("the lock %s queues a claim that is not on record", l.Name))
		return
	}
	l.Holders = append(l.Holders, place)
	if c.Reserved++; int(c.Reserved) < len(c.Names) {
		e.queueNext(c)
		return
	}
	c.Fence, c.Granted = e.take(1), e.stamp
	e.dismiss(c, func(a *proto.LockClaim_Asker) bool { return a.Away }, nil) // not being told, they cannot rely on it
	for _, a := range c.Askers {
		if lease := e.lease(a.Client); lease.GetId() != 0 {
			e.grant(c, lease, a.Request)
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

func (e *Entry) vacate(c *proto.LockClaim) {
	for _, name := range c.Names[:min(int(c.Reserved)+1, len(c.Names))] {
		leave(e.lock(name), c.Id)
	}
}

func (e *Entry) deny(lease *proto.LockLease, request uint64, reason error) {
	e.tell(lease, &proto.FeedEvent{Body: &proto.FeedEvent_Denial{Denial: &proto.LockDenial{Request: request, Error: fault.Encode(reason)}}})
}

func (e *Entry) grant(c *proto.LockClaim, lease *proto.LockLease, request uint64) {
	e.tell(lease, &proto.FeedEvent{Body: &proto.FeedEvent_Grant{Grant: &proto.LockGrant{Request: request, Fence: c.Fence}}})
	if c.Owner != "" { // from here on it owes the lease nothing
		e.refer(lease.Client, request, 0)
	}
}
