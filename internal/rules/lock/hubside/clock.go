package hubside

// Waiters queue by the log's time (rule 20). That stands still after the hubs' clocks have been set back, perhaps for
// hours. So the queues go by the log's time plus a lead, which grows meanwhile with the stations' own count of the time.

import (
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

const (
	// leastSetback is more than a station's count gains by drift between two renewals.
	leastSetback = int64(time.Second)
	// longestStride bounds what one renewal adds to the lead.
	longestStride = int64(stampEvery)
)

var leadKey = kv.Table("lock/lead")

// queueTime returns the time that dates waiters, at a time of the log's.
func queueTime(r kv.Reader, stamp int64) int64 { return stamp + int64(kv.Number(r, leadKey)) }

// keepPace takes a station's reckoning of the queues' time, before its run has noted the renewal.
func (e *Entry) keepPace(run *proto.LockRun, reckoned int64) {
	now := queueTime(e.tx, e.stamp)
	if reckoned <= now {
		return
	}
	stoodStill := run.Renewed == e.stamp
	setBack := reckoned-now > leastSetback // while the log was idle, so that it has no later stamp to stand at
	if stoodStill || setBack {
		lead := now - e.stamp + min(reckoned-now, longestStride)
		kv.SetNumber(e.tx, leadKey, uint64(lead))
	}
}
