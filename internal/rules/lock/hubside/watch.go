package hubside

import (
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

const (
	// LookEvery is how often a hub should call Look, while the hubs have a leader.
	LookEvery = 200 * time.Millisecond
	// runLife is how long a silent run's feed can still be resumed.
	runLife = time.Minute
	// pause is a gap between looks that means this hub was not running, or the hubs had no leader.
	pause = 2 * time.Second
	// maxExpiries bounds the commands of one look.
	maxExpiries = 1024
)

// Watch is a hub's timers for runs that have gone silent (rule 4), and for the delay after a restore (rule 15).
// Followers keep them too, so that elections cannot put an expiry off for ever. It times only what it has itself seen,
// so it can be late but never early.
type Watch struct {
	runs map[uint64]silence
	last time.Duration
	// paused is the sum of the pauses, which count against nobody: renewals may have been waiting to be applied.
	paused time.Duration
	delay  delayTimer
}

// silence is a run's count of signs of life, and since when this hub has seen it stay the same.
type silence struct {
	beats uint64
	since time.Duration
}

// Look returns the commands that are due by those timers, for a leader to propose.
// Now is a reading of the monotonic clock from after r was opened.
func (w *Watch) Look(r kv.Reader, now time.Duration) []*proto.LockCommand {
	before := w.runs
	if gap := now - w.last; gap > pause {
		w.paused += gap
	}
	w.runs = map[uint64]silence{}
	w.last = now
	now -= w.paused
	commands := w.delay.look(r, now)
	for run := range Runs(r) {
		s := before[run.Id]
		if s.beats != run.Beats || run.RestsAt != 0 {
			s = silence{run.Beats, now}
		}
		w.runs[run.Id] = s
		silent := now - s.since
		switch {
		case run.Leases == 0 && silent > runLife:
			commands = append(commands, &proto.LockCommand{Run: run.Id, Body: &proto.LockCommand_EndRun{EndRun: run.Beats}})
		case run.Leases > 0 && silent > lock.StationLease:
			commands = expiries(commands, r, run, silent)
		}
	}
	return commands
}

// expiries adds a command for each lease of a silent run that its client can no longer be trusting: the run's own
// lease has passed, and then the client's TTL.
func expiries(commands []*proto.LockCommand, r kv.Reader, run *proto.LockRun, silent time.Duration) []*proto.LockCommand {
	for _, client := range r.Scan(attached.Number(run.Id), attached.Number(run.Id).End()) {
		if len(commands) >= maxExpiries {
			break
		}
		if lease := FindLease(r, string(client)); lease != nil && silent > lock.StationLease+time.Duration(lease.Ttl) {
			commands = append(commands, &proto.LockCommand{Run: run.Id, Body: &proto.LockCommand_Expire_{
				Expire: &proto.LockCommand_Expire{Client: lease.Client, Attach: lease.Attach, Beats: run.Beats},
			}})
		}
	}
	return commands
}
