package hubside

// Waiters queue by the log's time (rule 20). That stands still after the hubs' clocks have been set back, perhaps for
// hours. So the queues go by the log's time plus a lead, which grows meanwhile at the pace of the stations' renewals.

import (
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

var leadKey = kv.Table("lock/lead")

// queueTime returns the time that dates waiters, at a time of the log's.
func queueTime(r kv.Reader, stamp int64) int64 { return stamp + int64(kv.Number(r, leadKey)) }

// keepPace takes a renewal, before the run has noted it.
func (e *Entry) keepPace(run *proto.LockRun, sent int64) {
	lead := kv.Number(e.tx, leadKey)
	stoodStill := run.Renewal != 0 && run.Renewed == e.stamp
	passed := uint64(min(sent-run.Renewal, int64(lock.StationLease))) // a station's own clock may have jumped
	// Each run counts on from the lead that it last saw, so that many runs go no faster than one.
	if stoodStill && run.Lead+passed > lead {
		lead = run.Lead + passed
		kv.SetNumber(e.tx, leadKey, lead)
	}
	run.Lead = lead
}
