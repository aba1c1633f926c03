// Package hubside is the hubs' side of locks: runs, leases, one queue per lock, loans and recorded holds.
//
// Invariants, after every command:
//   - A lock that is lent has no holders, and its run has a borrower attached.
//   - A claim is among the holders of its first Reserved names, and in the queue of the next if there is one.
//   - The first place in a queue that is not away cannot be served yet, unless the quiet after a restore lasts.
//   - Each run has been told its standing in every lock.
package hubside

import (
	"cmp"
	"maps"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

var (
	counterKey = kv.Table("lock/#") // numbers fences, and also runs, leases and claims
	runs       = kv.Table("lock/r") // run → LockRun
	feeds      = kv.Table("lock/f") // run, number → FeedBatch
	leases     = kv.Table("lock/l") // client → LockLease
	attached   = kv.Table("lock/a") // run, client → client
	graves     = kv.Table("lock/g") // time, client → client, for leases that have ended; time, key → key, for unlocks
	sweptKey   = kv.Table("lock/s") // there are no graves before this time
	locks      = kv.Table("lock/n") // name → LockState
	borrowed   = kv.Table("lock/b") // run, name → name, where the run has a loan or a place
	claims     = kv.Table("lock/c") // claim → LockClaim
	kept       = kv.Table("lock/k") // identity, owner, name → claim
	unlocked   = kv.Table("lock/u") // identity, owner, name → LockPass: the basis and time of the latest unlock
	forced     = kv.Table("lock/x") // name, fence → LockForce
)

// Entry applies the lock commands of one log entry.
type Entry struct {
	tx      kv.Txn
	stamp   int64
	batches map[uint64]*proto.FeedBatch
	changed []string

	// The locks that the current command has opened, and those of them that may be able to grant.
	open  map[string]*openLock
	dirty []*openLock
	// The leases that it has changed.
	leases map[string]*proto.LockLease
}

type openLock struct {
	*proto.LockState
	before map[uint64]*proto.LockStanding
	dirty  bool
}

// Begin starts on an entry that has this time.
func Begin(tx kv.Txn, stamp int64) *Entry { return &Entry{tx: tx, stamp: stamp} }

// Apply applies one command. Applying it again changes nothing that matters. Outcomes go to the runs' feeds;
// only the start of a run has a result, which is its number.
// The error is for a command that this program does not know.
func (e *Entry) Apply(c *proto.LockCommand) (result any, err error) {
	defer e.settle()
	switch body := c.Body.(type) {
	case *proto.LockCommand_StartRun:
		return e.startRun(body.StartRun), nil
	case *proto.LockCommand_Unlock:
		e.unlock(body.Unlock)
		return nil, nil
	}
	run := FindRun(e.tx, c.Run)
	if run == nil {
		return nil, nil // it has ended, and its station will learn that from the feed
	}
	switch body := c.Body.(type) {
	case *proto.LockCommand_EndRun:
		e.endRun(run, body.EndRun)
	case *proto.LockCommand_Renew_:
		e.renew(run, body.Renew)
	case *proto.LockCommand_Attach_:
		e.attach(run, body.Attach)
	case *proto.LockCommand_Relay_:
		e.relay(run, body.Relay)
	case *proto.LockCommand_Expire_:
		e.expire(run, body.Expire)
	case *proto.LockCommand_Want_:
		e.want(run, body.Want)
	case *proto.LockCommand_Busy_:
		e.busy(body.Busy)
	default:
		return nil, fault.Invalid.Errorf("the log has a lock command that this baton does not know; run a newer baton")
	}
	return nil, nil
}

// End adds one batch to the feed of each run that the entry concerns, and returns those runs
// and the locks that may have changed.
func (e *Entry) End() (fed []uint64, changed []string) {
	fed = slices.Sorted(maps.Keys(e.batches))
	for _, id := range fed {
		if run, batch := FindRun(e.tx, id), e.batches[id]; run != nil {
			run.Fed++
			batch.Number = run.Fed
			kv.Save(e.tx, feeds.Number(id).Number(run.Fed), batch)
			e.saveRun(run)
		}
	}
	return fed, e.changed
}

// Counter returns the highest number that the hubs have given out.
func Counter(r kv.Reader) uint64 { return kv.Number(r, counterKey) }

// take returns the first of n numbers that are higher than all before them (rule 9).
func (e *Entry) take(n uint64) uint64 {
	last := Counter(e.tx)
	kv.SetNumber(e.tx, counterKey, last+n)
	return last + 1
}

func (e *Entry) emit(run uint64, event *proto.FeedEvent) {
	if e.batches == nil {
		e.batches = map[uint64]*proto.FeedBatch{}
	}
	if e.batches[run] == nil {
		e.batches[run] = &proto.FeedBatch{Run: run}
	}
	e.batches[run].Events = append(e.batches[run].Events, event)
}

// tell sends an event to the station of a lease's current attach.
func (e *Entry) tell(lease *proto.LockLease, event *proto.FeedEvent) {
	event.Client, event.Attach = lease.Client, lease.Attach
	e.emit(lease.Run, event)
}

func findLock(r kv.Reader, name string) *proto.LockState {
	return kv.Load[proto.LockState](r, locks.Text(name))
}

// lock opens a lock for changing. Settle saves it.
func (e *Entry) lock(name string) *proto.LockState {
	l := e.open[name]
	if l == nil {
		l = &openLock{LockState: cmp.Or(findLock(e.tx, name), &proto.LockState{Name: name})}
		l.before = standings(l.LockState)
		if e.open == nil {
			e.open = map[string]*openLock{}
		}
		e.open[name] = l
	}
	if !l.dirty {
		l.dirty, e.dirty = true, append(e.dirty, l)
	}
	return l.LockState
}

// settle grants what can be granted, saves the open locks and leases, and tells each run what has changed for it.
func (e *Entry) settle() {
	for len(e.dirty) > 0 {
		l := e.dirty[0]
		l.dirty, e.dirty = false, e.dirty[1:]
		e.advance(l.LockState)
	}
	for _, name := range slices.Sorted(maps.Keys(e.open)) {
		l := e.open[name]
		e.changed = append(e.changed, name)
		if l.Loan == nil && len(l.Holders)+len(l.Queue) == 0 && l.Limit == 0 {
			e.tx.Delete(locks.Text(name))
		} else {
			kv.Save(e.tx, locks.Text(name), l.LockState)
		}
		after := standings(l.LockState)
		for _, run := range slices.Sorted(maps.Keys(l.before)) {
			if after[run] == nil {
				e.tx.Delete(borrowed.Number(run).Text(name))
				e.emit(run, &proto.FeedEvent{Body: &proto.FeedEvent_Standing{Standing: &proto.LockStanding{Name: name}}})
			}
		}
		for _, run := range slices.Sorted(maps.Keys(after)) {
			if l.before[run] == nil {
				e.tx.Set(borrowed.Number(run).Text(name), []byte(name))
			}
			if !proto.Equal(l.before[run], after[run]) {
				e.emit(run, &proto.FeedEvent{Body: &proto.FeedEvent_Standing{Standing: after[run]}})
			}
		}
	}
	for _, client := range slices.Sorted(maps.Keys(e.leases)) {
		kv.Save(e.tx, leases.Text(client), e.leases[client])
	}
	clear(e.open)
	clear(e.leases)
}

// standings returns what each run with a loan or a place should know of a lock.
func standings(l *proto.LockState) map[uint64]*proto.LockStanding {
	all := map[uint64]*proto.LockStanding{}
	lent := &proto.LockStanding{Name: l.Name, Loan: l.Loan.GetFence(), Recall: l.Loan.GetRecall()}
	if l.Loan != nil {
		all[l.Loan.Run] = lent
	}
	for _, p := range l.Queue {
		if p.Run != 0 {
			all[p.Run] = &proto.LockStanding{Name: l.Name, Queued: p.Since}
		}
		if p.Away {
			continue
		}
		lent.Rival = cmp.Or(lent.Rival, p.Since)
		if p.Try || disagrees(l, p, 1) {
			lent.Probe = max(lent.Probe, p.Claim)
		}
	}
	return all
}
