package hubside

import (
	"iter"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/rules/ruleset"
)

// FindRun returns a run, or nil if it has ended.
func FindRun(r kv.Reader, id uint64) *proto.LockRun {
	return kv.Load[proto.LockRun](r, runs.Number(id))
}

// Runs yields every run, oldest first.
func Runs(r kv.Reader) iter.Seq[*proto.LockRun] {
	return kv.Records[proto.LockRun](r, runs, runs.End())
}

// Batch returns the encoded batch of a run's feed that follows after, or nil if there is none yet.
// It returns false if there never will be, so that the station must start a new run (rule 5).
func Batch(r kv.Reader, run, after uint64) (batch []byte, live bool) {
	if batch := r.Get(feeds.Number(run).Number(after + 1)); batch != nil {
		return batch, true
	}
	if found := FindRun(r, run); found != nil {
		return nil, after >= found.Trimmed
	}
	return nil, Counter(r) < run // this hub has yet to apply its start
}

func (e *Entry) saveRun(run *proto.LockRun) { kv.Save(e.tx, runs.Number(run.Id), run) }

// startRun leaves the station's earlier runs alone, so a repeat only makes a run that nobody uses.
func (e *Entry) startRun(station string) uint64 {
	run := &proto.LockRun{Id: e.take(1), Station: station, Renewed: e.stamp, Beats: 1}
	e.saveRun(run)
	return run.Id
}

// endRun forgets a run, unless it has leases or has shown life since the proposer counted its beats.
func (e *Entry) endRun(run *proto.LockRun, beats uint64) {
	if run.Beats != beats || run.Leases > 0 {
		return
	}
	e.trim(run, run.Fed)
	e.tx.Delete(runs.Number(run.Id))
	e.emit(run.Id, &proto.FeedEvent{}) // End stores nothing for it, but wakes whoever follows it
}

// renew extends a run's lease, unless the renewal is late or repeated.
// Renewals come steadily, so they also drive the chores that depend on the log's time.
func (e *Entry) renew(run *proto.LockRun, r *proto.LockCommand_Renew) {
	if r.Sent <= run.Renewal {
		return
	}
	renewed := &proto.FeedEvent{Body: &proto.FeedEvent_Renewed{Renewed: r.Sent}}
	if ruleset.Has(e.tx, 2) { // rule 20
		e.keepPace(run, r.Reckoned)
		renewed.Stamp = queueTime(e.tx, e.stamp)
	}
	run.RestsAt = 0
	if MayRest(e.tx, run) {
		run.RestsAt = r.RestAt
	}
	run.Renewal = r.Sent
	run.Renewed = e.stamp
	run.Beats++
	e.trim(run, min(r.Fed, run.Fed))
	e.saveRun(run)
	e.emit(run.Id, renewed)
	e.sweepGraves()
	e.endQuiet()
	e.retryStalls()
}

// trim deletes a run's feed up to and including one batch.
func (e *Entry) trim(run *proto.LockRun, upTo uint64) {
	for run.Trimmed < upTo {
		run.Trimmed++
		e.tx.Delete(feeds.Number(run.Id).Number(run.Trimmed))
	}
}

// want handles a station's wish for a baton, and its return of one.
func (e *Entry) want(run *proto.LockRun, w *proto.LockCommand_Want) {
	l := e.lock(w.Name)
	if w.Returns != 0 {
		if l.Loan.GetFence() != w.Returns { // rule 7: it is a repeat, and the baton may be in use under a later loan
			return
		}
		l.Loan = nil
	}
	if l.Loan.GetRun() == run.Id {
		return
	}
	l.Queue = without(l.Queue, func(p *proto.LockPlace) bool { return p.Run == run.Id })
	wish := &proto.LockPlace{Run: run.Id, Since: w.Since, Limit: 1}
	switch {
	case w.Since == 0 || run.Borrowers == 0:
		// Nobody there waits for the baton, or could be granted it.
	case l.Limit > 1 || otherLimit(l, wish) != 0 || place.Granting(e.tx, l.Name) != nil:
		e.refuseLoan(run.Id, l.Name)
	default:
		enqueue(l, wish)
	}
}

// refuseLoan tells a run that a lock cannot be lent, so that it hands its waiters to the hubs.
func (e *Entry) refuseLoan(run uint64, name string) {
	e.emit(run, &proto.FeedEvent{Body: &proto.FeedEvent_Unlendable{Unlendable: name}})
}

// refuseLoans takes every run out of a lock's queue, and tells it so.
func (e *Entry) refuseLoans(l *proto.LockState) {
	l.Queue = without(l.Queue, func(p *proto.LockPlace) bool {
		if p.Run != 0 {
			e.refuseLoan(p.Run, l.Name)
		}
		return p.Run != 0
	})
}

// reclaim takes back a run's batons without its consent. Its last borrower has gone, so nobody holds
// any of them; and before it can serve another it will have applied this entry (rules 5, 8 and 11).
func (e *Entry) reclaim(run uint64) {
	for _, name := range e.tx.Scan(borrowed.Number(run), borrowed.Number(run).End()) {
		l := e.lock(string(name))
		if l.Loan.GetRun() == run {
			l.Loan = nil
		}
		l.Queue = without(l.Queue, func(p *proto.LockPlace) bool { return p.Run == run })
	}
}
