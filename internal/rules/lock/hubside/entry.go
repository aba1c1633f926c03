// Package hubside is the hubs' side of locks: runs, leases, one queue per lock, loans and recorded holds.
// It touches only the keys under "lock/", through the transaction that it is given. Every hub applies the same
// commands and must write the same bytes, so its only time is the log's, and no map's order may reach a write.
//
// A claim is the hubs' record of a request for one lock or a set: first as a wait, and then as a hold. Its askers
// are the clients' requests that await it or rely on it. A place is a claim, or a run that wants the baton, among
// a lock's holders or in its queue; it is away while nobody could be told of a grant. A run's standing in a lock is
// all that it needs to know of it: its loan or its place, and who else is waiting.
//
// Invariants, after every command:
//   - A lock that is lent has no holders, and its run has a borrower attached: a client whose TTL allows lent holds.
//   - A claim is among the holders of its first Reserved names, and in the queue of the next if there is one.
//     One that waits for any of a list is in the queue of each.
//   - The first place in a queue that is not away cannot be served yet, unless the quiet after a restore lasts,
//     or its claim waits to hear about a lock that it ranks higher.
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
	unlocked   = kv.Table("lock/u") // identity, owner, name → LockPass: the highest pass that an unlock has voided, and when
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

// openLock is a lock that the current command may change.
type openLock struct {
	*proto.LockState
	before map[uint64]*proto.LockStanding // by run, as they were when it was opened
	dirty  bool
}

// Begin starts on an entry that has this time.
func Begin(tx kv.Txn, stamp int64) *Entry { return &Entry{tx: tx, stamp: stamp} }

// Apply applies one command. Applying it again changes nothing that matters. Outcomes go to the runs' feeds;
// the start of a run has its number as a result, and an unlock has a refusal or a spare pass.
// The error is for a command that this program does not know.
func (e *Entry) Apply(c *proto.LockCommand) (result any, err error) {
	defer e.settle()
	switch body := c.Body.(type) {
	case *proto.LockCommand_StartRun:
		return e.startRun(body.StartRun), nil
	case *proto.LockCommand_Unlock:
		return e.unlock(body.Unlock), nil
	case *proto.LockCommand_CountDown:
		e.countDown(body.CountDown)
		return nil, nil
	}
	run := FindRun(e.tx, c.Run)
	if run == nil {
		return nil, nil // it has ended, and its station will learn that from the feed
	}
	switch body := c.Body.(type) {
	case *proto.LockCommand_EndRun:
		e.endRun(run, body.EndRun)
	case *proto.LockCommand_EndRest_:
		e.endRest(run, body.EndRest.Beats)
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

// End adds one batch to the feed of each run that the entry concerns, and returns those batches and the locks that
// may have changed. The batch of a run that has ended gets no number, and is not stored.
func (e *Entry) End() (fed []*proto.FeedBatch, changed []string) {
	for _, id := range slices.Sorted(maps.Keys(e.batches)) {
		batch := e.batches[id]
		fed = append(fed, batch)
		if run := FindRun(e.tx, id); run != nil {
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

// emit adds an event to the batch that this entry makes for a run.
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
	event.Client = lease.Client
	event.Attach = lease.Attach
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
		l.dirty = true
		e.dirty = append(e.dirty, l)
	}
	return l.LockState
}

// settle ends every command. It grants what can be granted, saves the open locks and leases, and tells each run
// what has changed for it.
func (e *Entry) settle() {
	// Serving one lock can make others dirty, as when a set moves on to its next lock.
	for len(e.dirty) > 0 {
		l := e.dirty[0]
		e.dirty = e.dirty[1:]
		l.dirty = false
		e.advance(l.LockState)
	}
	for _, name := range slices.Sorted(maps.Keys(e.open)) {
		l := e.open[name]
		e.changed = append(e.changed, name)
		e.saveLock(name, l.LockState)
		e.tellStandings(name, l.before, standings(l.LockState))
	}
	for _, client := range slices.Sorted(maps.Keys(e.leases)) {
		kv.Save(e.tx, leases.Text(client), e.leases[client])
	}
	clear(e.open)
	clear(e.leases)
}

// saveLock keeps a record only of a lock that is in use or has a limit of its own.
func (e *Entry) saveLock(name string, l *proto.LockState) {
	inUse := l.Loan != nil || len(l.Holders) > 0 || len(l.Queue) > 0
	if inUse || l.Limit != 0 {
		kv.Save(e.tx, locks.Text(name), l)
	} else {
		e.tx.Delete(locks.Text(name))
	}
}

// tellStandings tells each run whose standing in a lock has changed, and keeps the borrowed table in step.
// A run that has neither a loan nor a place any more is sent an empty standing.
func (e *Entry) tellStandings(name string, before, after map[uint64]*proto.LockStanding) {
	for _, run := range slices.Sorted(maps.Keys(before)) {
		if after[run] == nil {
			e.tx.Delete(borrowed.Number(run).Text(name))
			e.emit(run, &proto.FeedEvent{Body: &proto.FeedEvent_Standing{Standing: &proto.LockStanding{Name: name}}})
		}
	}
	for _, run := range slices.Sorted(maps.Keys(after)) {
		if before[run] == nil {
			e.tx.Set(borrowed.Number(run).Text(name), []byte(name))
		}
		if !proto.Equal(before[run], after[run]) {
			e.emit(run, &proto.FeedEvent{Body: &proto.FeedEvent_Standing{Standing: after[run]}})
		}
	}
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
		// The borrower's rival is the oldest place that could be granted.
		lent.Rival = cmp.Or(lent.Rival, p.Since)
		// A try, and a claim that takes the limit to be other than a baton's 1, fail if the baton is in use.
		// An unsure place then moves on to its next choice.
		// Only its station knows that. The probe asks it, and names the newest claim that the answer is for.
		if (p.Try && !p.Any) || p.Unsure || disagrees(l, p, 1) {
			lent.Probe = max(lent.Probe, p.Claim)
		}
	}
	return all
}
