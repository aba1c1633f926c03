package consensus

import "time"

// The leader takes no more of a class while so many of its bytes are in the log and not yet applied.
const (
	urgentWindow  = 4 << 20
	minBulkWindow = 64 << 10
	maxBulkWindow = 1 << 20
)

const (
	// bulkDelay is how much longer bulk may make an entry take. Where a third of an entry's own time is more, it is that.
	bulkDelay = 75 * time.Millisecond
	// piecesPerWindow keeps a link busy. An entry is acknowledged only whole, so one that filled the window
	// would leave the link idle for a round trip.
	piecesPerWindow = 8
	// baseLife is how long an entry's own time is believed, since the hubs may get closer or further apart.
	baseLife = 20 * time.Second
	// hugeEntry is more bulk than small commands ever put in one entry.
	hugeEntry = maxBulkWindow / 2
	// restFactor leaves huge entries a fifth of the log's time. Flushing and compacting them keeps a hub busy afterwards too.
	restFactor = 4
	// longestRest keeps a slow link from standing idle for long.
	longestRest = 100 * time.Millisecond
)

// bulkWindow sizes the window for bulk to what the links and disks carry.
//
// The log is one queue, so an urgent command waits for all the bulk ahead of it. The window should keep the links
// busy and no more. It grows while entries take little longer than they do in an empty log, and otherwise shrinks.
type bulkWindow struct {
	bytes    int
	base     time.Duration // from the proposal of an entry until it is applied, with next to nothing ahead of it
	measured time.Time     // when base was
	restEnds time.Time
}

// room returns how much bulk the next entry may take, if so many bytes are in use.
func (w *bulkWindow) room(used int) int {
	if time.Now().Before(w.restEnds) {
		return 0
	}
	return min(w.limit()-used, w.piece())
}

func (w *bulkWindow) piece() int { return w.limit() / piecesPerWindow }

// rest shuts the window after a huge entry has held up urgent commands, and returns for how long.
//
// No window can make such an entry shorter, since a command cannot be split. But without a rest the next would follow at
// once, and every urgent command would wait behind one.
func (w *bulkWindow) rest(took time.Duration) time.Duration {
	rest := min(restFactor*took, longestRest)
	w.restEnds = time.Now().Add(rest)
	return rest
}

// limit returns the size of the window. It is the least while the base has to be measured again.
func (w *bulkWindow) limit() int {
	if time.Since(w.measured) > baseLife {
		return minBulkWindow
	}
	return w.bytes
}

// observe is told how long an entry of bulk took, and how much of the window was in use once it had been proposed.
func (w *bulkWindow) observe(used int, took time.Duration) {
	if used <= minBulkWindow {
		w.base = took
		w.measured = time.Now()
	}
	w.base = min(w.base, took)
	allowed := w.base + max(bulkDelay, w.base/3)
	// If the time grows with the bytes in use, this many would have taken just what is allowed.
	scaled := float64(used) * float64(allowed) / float64(max(took, 1))
	fitting := int(min(scaled, maxBulkWindow))
	if took > allowed {
		w.bytes = max(min(w.bytes, fitting), minBulkWindow)
	} else {
		w.bytes = max(w.bytes, fitting)
	}
}
