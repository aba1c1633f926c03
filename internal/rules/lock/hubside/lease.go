package hubside

import (
	"slices"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/ruleset"
)

const (
	// graveLife is how long an ended lease's attach number is remembered: longer than a proposal is in flight (rule 10).
	graveLife = 10 * time.Minute
	maxSweep  = 1024
)

// FindLease returns a client's lease, which may have ended, or nil.
func FindLease(r kv.Reader, client string) *proto.LockLease {
	return kv.Load[proto.LockLease](r, leases.Text(client))
}

// lease is FindLease within a command, which may change one lease once for each of its claims.
func (e *Entry) lease(client string) *proto.LockLease {
	if changed := e.leases[client]; changed != nil {
		return changed
	}
	return FindLease(e.tx, client)
}

// saveLease leaves the writing to settle.
func (e *Entry) saveLease(lease *proto.LockLease) {
	if e.leases == nil {
		e.leases = map[string]*proto.LockLease{}
	}
	e.leases[lease.Client] = lease
}

// current returns the live lease that has this attach, or nil.
func (e *Entry) current(client string, attach uint64) *proto.LockLease {
	if lease := FindLease(e.tx, client); lease.GetId() != 0 && lease.Attach == attach {
		return lease
	}
	return nil
}

// attach binds a client's lease to a run, and starts a lease if the client has none that is live.
func (e *Entry) attach(run *proto.LockRun, c *proto.LockCommand_Attach) {
	a := c.Attach
	old := FindLease(e.tx, c.Client)
	if a.GetNumber() <= old.GetAttach() { // rule 10
		e.emit(run.Id, &proto.FeedEvent{Client: c.Client, Attach: a.GetNumber(), Body: &proto.FeedEvent_Stale{Stale: true}})
		return
	}
	lease := &proto.LockLease{
		Client:   c.Client,
		Identity: c.Identity,
		Id:       old.GetId(),
		Attach:   a.Number,
		Run:      run.Id,
		Ttl:      a.Ttl,
		Claims:   old.GetClaims(),
	}
	moved := lease.Id != 0
	if !moved {
		lease.Id = e.take(1)
	}
	e.saveLease(lease)
	run.Beats++
	run.Renewed = heardAt(run, e.stamp)
	run.RestsAt = 0 // rule 21
	e.count(run, lease, +1)

	answer := &proto.LockAttached{Number: a.Number, Lease: lease.Id}
	e.tell(lease, &proto.FeedEvent{Body: &proto.FeedEvent_Attached{Attached: answer}, Ttl: a.Ttl})
	// The answer has its place in the feed before any grant that carry makes, and carry still adds to it.
	// The old attach ends only afterwards: that may reclaim the very loans from which the holds are carried.
	e.carry(lease, old.GetRun(), a, answer)
	if moved {
		e.detach(old, false)
	}
	e.tx.Set(attached.Number(run.Id).Text(c.Client), []byte(c.Client))
}

// carry makes the hubs' record of a client agree with what its attach lists (rules 12 and 13).
func (e *Entry) carry(lease *proto.LockLease, from uint64, a *proto.LockAttach, answer *proto.LockAttached) {
	recorded := map[uint64]uint64{} // request → claim
	before := slices.Clone(lease.Claims)
	for _, ref := range before {
		recorded[ref.Request] = ref.Claim
	}
	listed := map[uint64]bool{} // the requests that the attach lists, and that count
	for _, h := range a.Holds {
		id := h.Request.GetId()
		switch {
		case h.Lease != lease.Id:
			// It was granted in a lease that has ended, so the lock may have had other holders since.
		case recorded[id] != 0:
			// It is on record already, and counts if that is the same grant.
			listed[id] = e.claim(recorded[id]).GetFence() == h.Fence
		default:
			// It can only be a lent hold, from the run that the client has left.
			listed[id] = e.record(lease, from, h)
		}
		if !listed[id] {
			answer.Lost = append(answer.Lost, id)
		}
	}
	for _, r := range a.Waits {
		listed[r.Id] = true
		if ruleset.Has(e.tx, 2) { // its station may have yet to hear the log's time (rule 20)
			r.Asked = min(r.Asked, queueTime(e.tx, e.stamp))
		}
		if c := e.claim(recorded[r.Id]); c != nil {
			e.join(c, lease, r)
		} else {
			e.ask(lease, r)
		}
	}
	for _, ref := range before {
		if !listed[ref.Request] {
			e.abandon(lease.Client, ref)
		}
	}
}

// record turns a hold that run granted into a recorded one with the same fence, and ends the loan.
// The client's lease is live and it has not released, so it is the last one granted (rule 6).
func (e *Entry) record(lease *proto.LockLease, run uint64, h *proto.LockHold) bool {
	if len(h.Request.GetNames()) != 1 {
		return false
	}
	l := e.lock(h.Request.Names[0])
	if l.Loan.GetRun() != run || !lends(l.Loan, h.Fence) {
		return false
	}
	l.Loan = nil
	c := e.newClaim(lease, h.Request)
	c.Any = false // a lent hold is for its one name, whatever else its request says
	c.Names = h.Request.Names
	c.Reserved = 1
	c.Fence = h.Fence
	c.Granted = e.stamp - min(max(h.Held, 0), e.stamp)
	e.addAsker(c, lease, h.Request)
	l.Holders = append(l.Holders, placeOf(c))
	e.saveClaim(c)
	return true
}

// lends reports whether a fence is one of a loan's.
func lends(loan *proto.LockState_Loan, fence uint64) bool {
	return loan != nil && fence >= loan.Fence && fence-loan.Fence < lock.FenceBlock
}

// count adds a lease to a run's tally, or takes it out. A run that has no borrower left loses its batons (rule 8).
func (e *Entry) count(run *proto.LockRun, lease *proto.LockLease, change int32) {
	run.Leases += uint32(change)
	if time.Duration(lease.Ttl) <= lock.MaxLentTTL {
		run.Borrowers += uint32(change)
		if run.Borrowers == 0 {
			e.reclaim(run.Id)
		}
	}
	e.saveRun(run)
}

// detach tells a run that an attach is over. Only then may it pass on that client's batons (rule 6).
func (e *Entry) detach(lease *proto.LockLease, expired bool) {
	e.tx.Delete(attached.Number(lease.Run).Text(lease.Client))
	if run := FindRun(e.tx, lease.Run); run != nil {
		e.count(run, lease, -1)
	}
	e.tell(lease, &proto.FeedEvent{Body: &proto.FeedEvent_Detached{Detached: &proto.LockDetached{Number: lease.Attach, Expired: expired}}})
}

// expire ends a lease, unless the client or its run has shown life since the proposer looked (rule 4).
func (e *Entry) expire(run *proto.LockRun, x *proto.LockCommand_Expire) {
	lease := e.current(x.Client, x.Attach)
	if lease == nil {
		return
	}
	// The leader's proposal says how many signs of life it had seen from the run. A station's own does not.
	runShowedLife := x.Beats != 0 && x.Beats != run.Beats
	if runShowedLife {
		return
	}
	// Only the attach number stays, to refuse old attaches (rule 10). The grave says when to forget that too.
	e.saveLease(&proto.LockLease{Client: lease.Client, Attach: lease.Attach, Ended: e.stamp})
	e.tx.Set(graves.Number(uint64(e.stamp)).Text(lease.Client), []byte(lease.Client))
	for _, ref := range lease.Claims {
		e.abandon(lease.Client, ref)
	}
	e.detach(lease, true)
}

// relay takes a client's steps in order, each once (rule 14). The station repeats those that it has not seen taken.
func (e *Entry) relay(run *proto.LockRun, r *proto.LockCommand_Relay) {
	lease := e.current(r.Client, r.Attach)
	if lease == nil || r.Step != lease.Relayed+1 {
		return
	}
	lease.Relayed++
	e.saveLease(lease)
	e.tell(lease, &proto.FeedEvent{Body: &proto.FeedEvent_Relayed{Relayed: r.Step}})
	switch body := r.Body.(type) {
	case *proto.LockCommand_Relay_Request:
		e.ask(lease, body.Request)
	case *proto.LockCommand_Relay_Release:
		e.release(lease, body.Release)
	case *proto.LockCommand_Relay_Record:
		e.record(lease, run.Id, body.Record)
	case *proto.LockCommand_Relay_Away:
		for _, ref := range slices.Clone(lease.Claims) {
			if c := e.claim(ref.Claim); c != nil {
				e.markAway(c, lease.Client, ref.Request)
			}
		}
	}
}

// release ends a client's wait or hold. With no fence, the client gave up before it heard of any grant.
func (e *Entry) release(lease *proto.LockLease, r *proto.LockRelease) {
	if r.Owner != "" {
		e.withdrawKept(lease, r)
		return
	}
	i := slices.IndexFunc(lease.Claims, func(ref *proto.LockLease_Ref) bool { return ref.Request == r.Request })
	if i < 0 {
		return
	}
	c := e.claim(lease.Claims[i].Claim)
	if c == nil || c.Owner != "" {
		return
	}
	if r.Fence == 0 || r.Fence == c.Fence {
		e.drop(c, nil)
	}
}
