package logside

// This file is how a site's log finds out that it is an old copy, or an empty one, whose fences and entries would repeat (rule 12).
// Its tally rises only once the hubs have heard the last. So no old copy can catch up, however long it runs while cut off.

import (
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/place"
)

var (
	tallyKey  = kv.Table("place/tally")
	behindKey = kv.Table("place/behind") // present if the hubs' tally was higher when they last gave it
)

// IsBehind reports whether a site's log has found that it is an old copy.
func IsBehind(r kv.Reader) bool { return r.Get(behindKey) != nil }

// HasCompared reports whether a site's log has taken in whether it is behind the hubs' tally.
func HasCompared(r kv.Reader, hubs uint64) bool {
	return IsBehind(r) == (hubs > kv.Number(r, tallyKey))
}

// compare takes the highest tally that the hubs have heard.
func (l Log) compare(hubs uint64) {
	own := kv.Number(l.Tx, tallyKey)
	if hubs > own {
		kv.SetNumber(l.Tx, behindKey, 1)
		l.outdate()
		return
	}
	l.Tx.Delete(behindKey)
	if hubs == own {
		kv.SetNumber(l.Tx, tallyKey, own+1)
	}
}

// outdate ends every stake for good. It deletes only what the hubs were sending, and still have.
func (l Log) outdate() {
	for s := range place.Stakes(l.Tx) {
		if s.State == proto.Stake_COPY {
			l.Discard(s)
			continue
		}
		s.Outdated = true
		l.Close(s, proto.Stake_OUSTED)
		l.Locks.Evict(s.Prefix)
	}
}
