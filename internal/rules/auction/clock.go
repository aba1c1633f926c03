package auction

import (
	"bytes"
	"encoding/binary"
	"iter"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

const (
	// leastReprieve is the least that bidders get after an outage.
	leastReprieve = int64(30 * time.Second)
	// stall is how late a tick must be to show an outage by itself, as when a lone hub's machine has slept.
	stall = int64(10 * time.Second)
	// closesPerTick keeps a large auction's close from holding up the log.
	closesPerTick = 500
)

// clock returns the auction's own time, which counts from its origin and stands still in a pause.
func (s *sale) clock() int64 { return s.clockAt(s.now) }

func (v view) clockAt(now int64) int64 {
	if v.Info.State == proto.AuctionInfo_PAUSED {
		return v.Info.PausedAt - v.Origin
	}
	return now - v.Origin
}

// timed reports whether a closing time is given at all.
func timed(t *proto.AuctionTime) bool { return t.GetAt() != 0 || t.GetAfter() != 0 }

func (s *sale) checkAhead(t *proto.AuctionTime) error {
	at := t.GetAt()
	switch {
	case at != 0 && at <= s.now:
		return fault.Invalid.Errorf("the closing time %s has passed; give a later one with --closes", time.Unix(0, at).UTC().Format(time.RFC3339))
	case at > s.now+horizon:
		return errTooFar()
	}
	return nil
}

func errTooFar() error {
	return fault.Invalid.Errorf("a lot would close more than ten years from now; check the closing time and the stagger")
}

// dueKey flips the sign, so that times before the origin sort first.
func (v view) dueKey(due int64) kv.Key { return v.part(duePart).Number(uint64(due) ^ 1<<63) }

// due yields the time and the number of each open lot that is due from one time to another, soonest first.
func (v view) due(from, to int64) iter.Seq2[int64, uint64] {
	return func(yield func(int64, uint64) bool) {
		// Nothing is due before Wake or Swept, and starting there spares the store a walk over deleted keys.
		first := v.dueKey(max(from, v.Wake))
		if bytes.Compare(v.Swept, first) > 0 {
			first = v.Swept
		}
		for key := range v.r.Scan(first, v.dueKey(to).Number(1<<64-1)) {
			fields := key[len(key)-16:]
			due := int64(binary.BigEndian.Uint64(fields) ^ 1<<63)
			number := binary.BigEndian.Uint64(fields[8:])
			if !yield(due, number) {
				return
			}
		}
	}
}

// firstDue returns the soonest time of an open lot from a time onwards, or hammer if there is none.
func (v view) firstDue(from int64) int64 {
	for due := range v.due(from, hammer) {
		return due
	}
	return hammer
}

// schedule gives an open lot its time. The caller saves the lot.
func (s *sale) schedule(l *lot, due int64) {
	if l.Due != due {
		s.tx.Delete(s.dueKey(l.Due).Number(l.Number))
	}
	l.Due = due
	s.Wake = min(s.Wake, due)
	s.tx.Set(s.dueKey(due).Number(l.Number), nil)
}

func (s *sale) start(closes *proto.AuctionTime) error {
	switch {
	case s.started():
		return fault.Conflict.Errorf("the auction %q has started already; after a pause, use `baton auction resume`", s.Info.Name)
	case !timed(closes):
		closes = s.terms().Closes
	case !timed(s.terms().Closes):
		return fault.Conflict.Errorf("the auction %q closes by the hammer; give a lot a time with `baton auction extend`", s.Info.Name)
	}
	if err := s.checkAhead(closes); err != nil {
		return err
	}
	s.terms().Closes = closes
	// An auction that starts with no lots is a standing one: lots come and go, and it stays open when it has none.
	s.Standing = s.Info.Lots == 0
	s.Origin = max(closes.GetAt(), s.now+closes.GetAfter())
	s.become(proto.AuctionInfo_RUNNING, proto.AuctionEvent_STARTED)
	return nil
}

func (s *sale) errNotStarted() error {
	return fault.Conflict.Errorf("the auction %q has not started; use `baton auction start`", s.Info.Name)
}

func (s *sale) pause() error {
	if !s.started() {
		return s.errNotStarted()
	}
	if s.Info.State == proto.AuctionInfo_RUNNING {
		s.Info.PausedAt = s.now
		s.become(proto.AuctionInfo_PAUSED, proto.AuctionEvent_PAUSED)
	}
	return nil
}

func (s *sale) resume() error {
	if !s.started() {
		return s.errNotStarted()
	}
	if s.Info.State == proto.AuctionInfo_PAUSED {
		s.Origin += s.now - s.Info.PausedAt
		s.Info.PausedAt = 0
		s.become(proto.AuctionInfo_RUNNING, proto.AuctionEvent_RESUMED)
	}
	return nil
}

// tick closes the lots whose time has come, or extends them if it came while nobody could bid.
func (s *sale) tick(t *proto.AuctionStep_Tick) {
	until := min(t.Until, s.now) - s.Origin
	outage := t.Outage || s.firstDue(s.Settled+1) < until-stall
	if outage {
		s.reprieve()
	}
	s.Settled = max(s.Settled, until)
	s.closeDue()
	s.Wake = s.firstDue(s.Wake)
	if s.Info.OpenLots == 0 && timed(s.terms().Closes) && !s.Standing {
		s.become(proto.AuctionInfo_CLOSED, proto.AuctionEvent_CLOSED)
	}
}

// reprieve gives more time to each lot that has come due since the last tick.
func (s *sale) reprieve() {
	for _, number := range s.due(s.Settled+1, s.clock()) {
		if l := s.lotAt(number); l != nil {
			s.schedule(l, s.clock()+max(s.terms().SoftClose, leastReprieve))
			s.announce(proto.AuctionEvent_EXTENDED, l)
		}
	}
}

// closeDue closes up to closesPerTick of the lots whose bidding is over. Later ticks close the rest.
func (s *sale) closeDue() {
	limit := closesPerTick
	for due, number := range s.due(s.Wake, s.Settled) {
		s.Swept = s.dueKey(due).Number(number)
		if l := s.lotAt(number); l != nil {
			s.closeLot(l)
		}
		limit--
		if limit == 0 {
			return
		}
	}
}

// close is the hammer. Closing what has closed changes nothing, since the clock may just have done it.
func (s *sale) close(id string) error {
	if id == "" {
		s.finish()
		return nil
	}
	l, err := s.lot(id)
	if err != nil {
		return err
	}
	switch {
	case !s.started():
		return s.errNotStarted()
	case l.Status == proto.AuctionStanding_WITHDRAWN:
		return fault.Conflict.Errorf("lot %q has been withdrawn, so it cannot be sold", id)
	case l.Status == proto.AuctionStanding_OPEN:
		s.closeLot(l)
	}
	return nil
}

// finish ends all bidding, and closes the auction once it has closed the last lot.
func (s *sale) finish() {
	if s.closed() {
		return
	}
	s.Settled = hammer
	s.closeDue()
	if s.Info.OpenLots == 0 {
		s.Info.PausedAt = 0
		s.become(proto.AuctionInfo_CLOSED, proto.AuctionEvent_CLOSED)
	}
}

func (s *sale) closeLot(l *lot) {
	s.end(l, s.result(l), proto.AuctionEvent_LOT_CLOSED)
	if l.Status == proto.AuctionStanding_SOLD {
		s.tellWinner(l)
	}
}

// end takes an open lot off the clock, with its final status.
func (s *sale) end(l *lot, status proto.AuctionStanding_Status, kind proto.AuctionEvent_Kind) {
	s.tx.Delete(s.dueKey(l.Due).Number(l.Number))
	l.Status = status
	s.Info.OpenLots--
	s.announce(kind, l)
}

// dueAt returns a moment on the auction's clock. A duration counts from now, or from a start that is yet to come.
func (s *sale) dueAt(t *proto.AuctionTime) (int64, error) {
	switch {
	case t.At != 0 && s.Origin != 0:
		return t.At - s.Origin, s.checkAhead(t)
	case s.started():
		return s.clock() + t.After, nil
	case t.At != 0:
		return 0, fault.Conflict.Errorf("until this auction starts, its times count from the start; give a duration")
	case s.Origin != 0:
		return 0, fault.Conflict.Errorf("until this auction starts, a duration has nothing to count from; give a time")
	default:
		return t.After - s.terms().Closes.GetAfter(), nil
	}
}

func (s *sale) extend(e *proto.AuctionAct_Extend) error {
	l, err := s.openLot(e.Lot)
	if err != nil {
		return err
	}
	due := l.Due + e.Closes.After
	if l.Due == hammer || e.Closes.At != 0 {
		if due, err = s.dueAt(e.Closes); err != nil {
			return err
		}
	}
	switch {
	case l.Due != hammer && due <= l.Due:
		return fault.Conflict.Errorf("lot %q closes no earlier than that already; give a later time, or use `baton auction close`", e.Lot)
	case due > s.latest():
		return errTooFar()
	}
	s.schedule(l, due)
	s.announce(proto.AuctionEvent_EXTENDED, l)
	return nil
}

// latest returns the furthest time that a lot may be given.
func (s *sale) latest() int64 {
	if s.started() {
		return s.clock() + horizon
	}
	return horizon
}
