package groups

// This file models readers, after role/station/groups_reader.go and groups_fanout.go.

import (
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/topic"
	"github.com/baton/baton/internal/rules/group"
	grouphub "github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/group/stationside"
	"github.com/baton/baton/test/sim/seeded"
)

type reader struct {
	who, group string
	filters    []string
	// life is the one that it reads, or nil if it takes whichever has the name. Next is the entry that it wants.
	life *life
	next uint64
	// mark is its named cursor, or nil.
	mark *mark
}

func (r *reader) String() string { return fmt.Sprint(r.who, ", reading ", r.group) }

func (r *reader) wants(name string) bool { return r.filters == nil || topic.MatchAny(r.filters, name) }

func (r *reader) cursor(next uint64) *proto.GroupCursor {
	c := &proto.GroupCursor{Group: r.group, Reader: r.who, Next: next}
	if r.life != nil {
		c.Incarnation = r.life.incarnation
	}
	return c
}

// watch is a group that has readers at a station.
type watch struct {
	incarnation uint64
	readers     int
	tail        stationside.Tail
	dormitory   stationside.Dormitory
	ended       bool
	// unsent is the first entry that the log has not sent on the present link.
	unsent uint64
}

func (w *world) startReaders() {
	for _, who := range users {
		r := &reader{who: who, group: seeded.Pick(w, names...), next: 1}
		if w.OneIn(3) {
			r.filters = []string{seeded.Pick(w, "arm/+", "door")}
		}
		if w.OneIn(2) {
			r.mark = new(mark)
		}
		w.readers = append(w.readers, r)
		w.Spawn(seeded.Always, func() { w.read(r) })
	}
}

func (w *world) read(r *reader) {
	for ; ; w.Idle(2 * time.Second) {
		st := seeded.Pick(w, w.stations...)
		if w.stormy() {
			w.readRetained(r, st.source(r.group))
		}
		if r.mark == nil || w.openMark(r, st) {
			w.stay(r, st)
		}
	}
}

// query reads a log's state for a reader, and reports whether that was answered without an error.
func (w *world) query(r *reader, g *wing, read func(kv.Reader) error) bool {
	k := g.link
	if !k.alive() || !w.cross(k) {
		return false
	}
	err := grouphub.Readable(g.log.state, group.Ref{Name: r.group})
	if err == nil {
		err = read(g.log.state)
	}
	if err != nil {
		w.Say("%v at %v: %v", r, g.log, err)
	}
	if fault.CodeOf(err) == fault.Conflict && !fault.IsElsewhere(err) && w.checkEnded(r, g.log) {
		r.life = nil
		r.next = 1
	}
	return w.cross(k) && err == nil
}

// stay reads at one station, until the reader leaves the group or the station, or the station reads from another log.
func (w *world) stay(r *reader, st *station) {
	g := st.source(r.group)
	var start *proto.GroupStart
	opened := w.query(r, g, func(state kv.Reader) (err error) {
		start, err = grouphub.Open(state, r.cursor(r.next))
		return err
	})
	if !opened {
		return
	}
	w.Say("%v, opens at %s from %v: %v", r, st.name, g.log, start)
	w.checkStart(r, start)
	s := &session{reader: r, wing: g, watch: w.join(g, start), first: start.First, unsent: min(start.Next, start.Last+1)}
	defer leave(g, s.watch)
	s.sieve.Due = start.Visible
	var wants func(string) bool
	if r.filters != nil {
		wants = r.wants
		s.bed = s.watch.dormitory.Add(r.who, r.filters, false)
		defer s.watch.dormitory.Remove(s.bed)
	}
	for st.source(r.group) == g && (!w.stormy() || !w.OneIn(12)) {
		blocks, ok := w.nextBlocks(s)
		if !ok {
			return
		}
		if len(blocks) == 0 {
			w.Idle(time.Second)
			continue
		}
		blocks, left := group.UntilDeparture(blocks, r.who)
		s.unsent = blocks[len(blocks)-1].Last + 1
		w.checkPage(r, g.log, s.sieve.Sift(blocks, wants, w.clock()))
		if r.mark != nil && (left || w.OneIn(2)) {
			w.moveMark(r, st)
		}
		if left {
			w.Took("reader got its departure")
			return
		}
	}
}

// session is a station's side of one stay.
type session struct {
	*reader
	wing  *wing
	watch *watch
	// first is the oldest entry that the group had at the start, and unsent is the station's cursor.
	first, unsent uint64
	sieve         stationside.Sieve
	bed           *stationside.Bed
	woken         <-chan uint64 // unless it is awake
}

// nextBlocks returns the blocks at the cursor, if there are any yet, and whether the stay goes on.
func (w *world) nextBlocks(s *session) (blocks []*proto.GroupBlock, ok bool) {
	if s.woken != nil {
		if len(s.woken) == 0 {
			return nil, true
		}
		at := <-s.woken
		s.woken = nil
		if at > s.unsent {
			w.Took("reader slept through entries")
			return []*proto.GroupBlock{{Kind: proto.GroupBlock_GAP, First: s.unsent, Last: at - 1, Unwanted: true}}, true
		}
	}
	if s.unsent >= s.first {
		if s.unsent >= s.watch.tail.Next && !s.watch.ended {
			if s.bed != nil && s.unsent > s.sieve.Due {
				s.woken = s.bed.Sleep()
			}
			return nil, true
		}
		if blocks := s.watch.tail.Page(s.unsent); len(blocks) > 0 {
			w.Took("page from a station's memory")
			return blocks, true
		}
	}
	ok = w.query(s.reader, s.wing, func(state kv.Reader) (err error) {
		blocks, err = grouphub.Fetch(state, s.cursor(s.unsent))
		return err
	})
	return blocks, ok && len(blocks) > 0
}

func (w *world) join(g *wing, start *proto.GroupStart) *watch {
	i := slices.IndexFunc(g.watches, func(v *watch) bool { return v.incarnation == start.Incarnation && !v.ended })
	if i < 0 {
		i = len(g.watches)
		g.watches = append(g.watches, &watch{incarnation: start.Incarnation, tail: stationside.Tail{Next: start.Last + 1}})
		w.request(g, g.watches[i])
	}
	g.watches[i].readers++
	return g.watches[i]
}

func leave(g *wing, v *watch) {
	v.readers--
	if v.readers == 0 {
		v.tail.Release()
		g.watches = slices.DeleteFunc(g.watches, func(other *watch) bool { return other == v })
	}
}

// request asks the log for a group's new blocks.
func (w *world) request(g *wing, v *watch) {
	v.unsent = v.tail.Next
	w.sendPage(g, v)
}

// feed follows a commit, at which some groups have grown or ended.
func (w *world) feed(g *wing, grown []uint64) {
	for _, v := range g.watches {
		if slices.Contains(grown, v.incarnation) {
			w.sendPage(g, v)
		}
	}
}

func (w *world) sendPage(g *wing, v *watch) {
	if !g.link.alive() {
		return
	}
	blocks, _, ended := grouphub.Page(g.log.state, v.incarnation, v.unsent) // no page here is ever full
	if len(blocks) > 0 {
		v.unsent = blocks[len(blocks)-1].Last + 1
	} else if ended == nil {
		return
	}
	w.transmit(g.link, &g.link.down, func() {
		for _, b := range blocks {
			next := v.tail.Next
			g.recent.Add(&v.tail, b)
			if v.tail.Next != next {
				v.dormitory.Pass(b, next)
			}
		}
		if ended != nil {
			v.ended = true
			v.dormitory.WakeAll(v.tail.Next)
		}
	})
}

// readRetained asks for the retained messages from before some entry, as a read with them starts.
func (w *world) readRetained(r *reader, g *wing) {
	from := uint64(w.IntN(2) * w.IntN(30))
	q := &proto.GroupRetainedQuery{Opening: true, Cursor: &proto.GroupCursor{Group: r.group, Reader: r.who, Next: from, Filters: r.filters}}
	w.query(r, g, func(state kv.Reader) error {
		page, err := grouphub.Retained(state, q, w.clock())
		if err == nil {
			w.checkRetained(r, page)
		}
		return err
	})
}
