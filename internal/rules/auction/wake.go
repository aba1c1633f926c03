package auction

// This file keeps the auctions in order of when they next need a tick, and has the hubs' clock tick them.

import (
	"bytes"
	"encoding/binary"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

// auctionsPerClock bounds the work of a clock command, except after an outage.
const auctionsPerClock = 64

// Schedule is what the hubs' leader needs to keep time.
type Schedule struct {
	// Due is the earliest time at which some lot may close, or 0.
	Due int64
	// Term is the last in which the clock was kept. While lots wait, a new leader proposes a clock command at once.
	Term uint64
}

// Next returns the schedule.
func Next(r kv.Reader) Schedule {
	next := Schedule{Term: kv.Number(r, lastTerm)}
	for key := range r.Scan(wakes, wakes.End()) {
		next.Due = int64(binary.BigEndian.Uint64(key[len(wakes):]))
		break
	}
	return next
}

// clock closes lots up to a time at which the hubs are known to have been working. The first of each term instead
// extends whatever has come due, since there was no leader for some of that time.
func (h *host) clock(c *proto.AuctionCommand_Clock) {
	tick := &proto.AuctionStep_Tick{Until: min(c.Until, h.stamp), Outage: c.Term > kv.Number(h.tx, lastTerm)}
	reach := tick.Until
	if tick.Outage {
		kv.SetNumber(h.tx, lastTerm, c.Term)
		reach = h.stamp
	}
	count := 0
	for _, name := range h.tx.Scan(wakes, wakes.Number(uint64(reach)+1)) {
		v, err := h.find(string(name), 0)
		if err == nil {
			_, err = h.advance(v, move{AuctionStep: &proto.AuctionStep{Time: h.stamp, Tick: tick}})
		}
		h.must(err)
		count++
		if count == auctionsPerClock && !tick.Outage {
			return
		}
	}
}

// wakeKey returns the auction's place among those that wait for a time, or nil.
func (v view) wakeKey() kv.Key {
	if v.ending() && !v.closed() {
		return wakes.Number(1).Number(v.Info.Incarnation) // long ago
	}
	if v.Info.GetState() != proto.AuctionInfo_RUNNING || v.Wake == hammer {
		return nil
	}
	return wakes.Number(uint64(v.Origin + v.Wake)).Number(v.Info.Incarnation)
}

// moveWake moves an auction from one place to another among those that wait for a time. Either may be nil.
func (h *host) moveWake(name string, before, after kv.Key) {
	if bytes.Equal(before, after) {
		return
	}
	if before != nil {
		h.tx.Delete(before)
	}
	if after != nil {
		h.tx.Set(after, []byte(name))
	}
}
