package hubside

// A run with no leases rests: its hub answers its renewals from a read, so an idle cluster writes nothing (rule 21).
// The log then records only when the station comes and when it goes.

import (
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/ruleset"
)

const (
	// RestSilence is how long a resting run, or its hub, must have been silent for its rest to be ended.
	RestSilence = 3 * time.Second
	// stampEvery is the longest that an idle log goes without an entry. A backup is dated by the last one, and a site's
	// clock goes on from it after a restart.
	stampEvery = time.Minute
)

// Idle reports whether a log can do without renewals for now, given the stamp of its last entry.
// While its time stands still it cannot, since they keep the queues' time going (rule 20).
func Idle(r kv.Reader, last, now int64) bool {
	quiet := time.Duration(now - last)
	choresDue := Quiet(r) || gravesDue(r, now)
	return quiet > 0 && quiet < stampEvery && !choresDue
}

// MayRest reports whether a run has no need of the log's renewals.
func MayRest(r kv.Reader, run *proto.LockRun) bool {
	return run != nil && run.Leases == 0 && ruleset.Has(r, 2)
}

// Rested returns a hub's own answer to a renewal, or nil if that must go through the log, however idle.
// The state must have all that was committed before the renewal was sent.
func Rested(r kv.Reader, now int64, hub uint64, renewal *proto.LockCommand) *proto.FeedFrame_Rested {
	run := FindRun(r, renewal.Run)
	// A station that lacks part of its feed may still be vouching for clients whose leases have ended.
	if run.GetRestsAt() != hub || run.Fed != renewal.GetRenew().Fed {
		return nil
	}
	if run.Fed > run.Trimmed+1 { // only a renewal in the log trims the feed, and each adds one batch
		return nil
	}
	return &proto.FeedFrame_Rested{Run: run.Id, Sent: renewal.GetRenew().Sent, Stamp: queueTime(r, now)}
}

// RestEndings returns the commands that end the rests of some runs.
func RestEndings(r kv.Reader, silent func(*proto.LockRun) bool) (commands []*proto.LockCommand) {
	for run := range Runs(r) {
		if run.RestsAt != 0 && silent(run) {
			end := &proto.LockCommand_EndRest_{EndRest: &proto.LockCommand_EndRest{Beats: run.Beats}}
			commands = append(commands, &proto.LockCommand{Run: run.Id, Body: end})
		}
	}
	return commands
}

// endRest counts a run as silent from when it was last heard, unless it has shown life in the log since the proposer looked.
func (e *Entry) endRest(run *proto.LockRun, beats uint64) {
	if run.RestsAt != 0 && run.Beats == beats {
		run.RestsAt = 0
		run.Renewed = max(run.Renewed, e.stamp-int64(RestSilence))
		e.saveRun(run)
	}
}

// heardAt returns the log's time at a run's latest renewal, given the time now.
func heardAt(run *proto.LockRun, now int64) int64 {
	if run.RestsAt != 0 {
		return now
	}
	return run.Renewed
}

// LastHeard returns the log's time at a station's latest renewal, or 0 if that is long ago.
func LastHeard(r kv.Reader, now int64, station string) (stamp int64) {
	for run := range Runs(r) {
		if run.Station == station {
			stamp = max(stamp, heardAt(run, now))
		}
	}
	return stamp
}

// LiveStations returns the names of the stations that have a valid lease at the log's time now.
func LiveStations(r kv.Reader, now int64) map[string]bool {
	live := map[string]bool{}
	for run := range Runs(r) {
		live[run.Station] = live[run.Station] || time.Duration(now-heardAt(run, now)) < lock.StationLease
	}
	return live
}
