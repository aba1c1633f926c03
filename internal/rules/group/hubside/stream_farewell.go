package hubside

// This file forgets the streams of senders that have ended cleanly. A stream is kept only to recognise repeats, and a
// farewell says that no client or station can make one any more.

import (
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

const (
	// farewellGrace outlasts the copies of a command that the log's members may still have on their way to the leader.
	farewellGrace = int64(time.Minute)
	// forgetSteps is how many steps of a sweep one Trim takes.
	forgetSteps = 256
)

var streamsOver = kv.Table("group/over") // time of the farewell, origin → origin

// farewell has a stream forgotten soon, unless it has gone further than its sender knows.
func (w *Writer) farewell(send *proto.GroupSend) {
	ref := group.RefOf(send.Origin)
	if ref.Check() != nil || w.enter(ref, traffic) != nil {
		return
	}
	s, err := loadStream(w.tx, w.stamp, send.Origin)
	if err != nil || s.Last == 0 || s.Last != send.Confirmed || s.Diverged {
		return
	}
	s.Over = true
	s.Outcomes = nil
	s.save(w.tx, w.stamp)
}

// forgetBefore is the end of the part of streamsOver that is due at a time.
func forgetBefore(now int64) kv.Key { return streamsOver.Number(uint64(max(now-farewellGrace, 0))) }

func forgetDue(r kv.Reader, now int64) bool { return kv.Any(r, streamsOver, forgetBefore(now)) }

// forget deletes some of the streams that are over, and reports whether there were any.
func (w *Writer) forget() bool {
	return sweep(w.tx, streams, streamsOver, forgetBefore(w.stamp), forgetSteps) > 0
}
