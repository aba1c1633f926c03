package groups

// This file checks what readers get.

import (
	"slices"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/place"
)

// checkStart moves a reader to where a log says that its read begins.
func (w *world) checkStart(r *reader, start *proto.GroupStart) {
	l := w.lives[start.Incarnation]
	if r.life != nil && r.life != l {
		w.Fail("read", "%v, goes on in another incarnation", r)
	}
	r.life = l
	for ; r.next < start.Next; r.next++ {
		if l.shows(r.who, r.next) {
			w.Fail("read", "%v, starts at %d, past entry %d", r, start.Next, r.next)
		}
	}
}

// checkEnded reports whether a reader's group has ended, as a log has just told it.
func (w *world) checkEnded(r *reader, at *log) bool {
	switch {
	case r.life.ended:
		w.Took("read ended with its group")
	case place.StakeOf(at.state, r.group).GetState() == proto.Stake_COPY:
		w.Took("copy lacks a reader's group")
	default:
		w.Fail("read", "%v, is told that its group has ended", r)
	}
	return r.life.ended
}

// checkPage moves a reader past some blocks. Like a client, it passes over what it has had.
func (w *world) checkPage(r *reader, from *log, blocks []*proto.GroupBlock) {
	if from != w.decider(r.group) {
		w.Took("page of the hubs' copy")
	}
	for _, b := range blocks {
		w.Say("%v, gets %d to %d: %v %s", r, b.First, b.Last, b.Kind, b.Reason)
		if b.First > r.next || b.Last > r.life.last() {
			w.Fail("read", "%v, wants entry %d of %d, and gets %d to %d", r, r.next, r.life.last(), b.First, b.Last)
			return
		}
		got := texts(group.InBlock(b))
		for ; r.next <= b.Last; r.next++ {
			if b.Kind == proto.GroupBlock_GAP {
				w.checkGap(r, b)
			} else {
				w.checkEntry(r, b, got[r.next-b.First])
			}
		}
	}
}

func (w *world) checkEntry(r *reader, b *proto.GroupBlock, text string) {
	e := r.life.at(r.next)
	switch {
	case b.Kind != e.kind || b.Sender != e.sender || (e.message != nil && text != e.message.text) || !r.wantsEntry(e):
		w.Fail("read", "%v, gets %v %q as entry %d", r, b.Kind, text, r.next)
	case !r.life.shows(r.who, r.next):
		w.Fail("members", "%v, gets entry %d, from when it was no member", r, r.next)
	case e.expires != 0 && e.expires <= w.clock():
		w.Fail("expiry", "%v, gets %s, which has expired", r, text)
	}
}

func (r *reader) wantsEntry(e entry) bool {
	return e.message == nil || r.wants(e.message.Label.GetTopic())
}

func (w *world) checkGap(r *reader, gap *proto.GroupBlock) {
	e := r.life.at(r.next)
	var due bool
	switch {
	case gap.Unwanted:
		due = !r.wantsEntry(e)
	case gap.Reason == group.ReasonExpired:
		w.Took("gap for an expired entry")
		due = e.expires != 0 && e.expires <= w.clock()
	default:
		w.Took("gap for a trimmed entry")
		due = r.next < r.life.first
	}
	if !due {
		w.Fail("read", "%v, gets the gap %v in place of entry %d", r, gap, r.next)
	}
}

// checkRetained takes the page that opens a read. With the entries from there on, it must give each topic's latest.
func (w *world) checkRetained(r *reader, page *proto.GroupRetainedPage) {
	start := page.Start
	l := w.lives[start.Incarnation]
	var want, got []uint64
	for _, topic := range topics {
		seq := l.retained(topic, start.Last, w.clock())
		if seq != 0 && seq < max(start.Next, start.First) && r.wants(topic) {
			want = append(want, seq)
		}
	}
	slices.Sort(want)
	for _, b := range page.Blocks {
		got = append(got, b.First)
		if b.First < start.First {
			w.Took("retained message outlived its entry")
		}
		if m := l.at(b.First).message; m == nil || !slices.Equal(texts(group.InBlock(b)), []string{m.text}) {
			w.Fail("retained", "%v, is given %v", r, b)
		}
	}
	if !slices.Equal(got, want) {
		w.Fail("retained", "%v, is given the entries %v, and not %v", r, got, want)
	}
}

// checkCaughtUp is for the end.
func (w *world) checkCaughtUp(r *reader) {
	l := w.latest[r.group]
	next := uint64(1)
	if r.life == l {
		next = r.next
	}
	for seq := next; seq <= l.last() && !l.ended; seq++ {
		if l.shows(r.who, seq) && r.wantsEntry(l.at(seq)) {
			w.Fail("progress", "%v, has yet to get entry %d", r, seq)
		}
	}
}
