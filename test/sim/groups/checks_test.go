package groups

// This file checks what becomes of messages.

import (
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// grain is how finely a batch says when each of its messages was handed in.
const grain = int64(time.Millisecond)

// checkOrdered takes the entry that is about to be appended to a life.
func (w *world) checkOrdered(l *life, e entry) {
	m := e.message
	seq := l.last() + 1
	if m.ordered != 0 {
		w.Fail("once", "%s is ordered as entry %d, and was at %v as %v", m.text, seq, m.ordered, m.numbers)
	}
	if w.restored != 0 && m.written < w.restored && m.stored {
		w.Took("stored message outlived a restore")
	}
	m.ordered = w.Now
	m.numbers = append(m.numbers, seq)
	w.checkFate(m)
	for _, later := range m.sender.handed[m.index+1:] {
		if later.ordered != 0 && mustPrecede(m, later) {
			w.Fail("order", "%s is ordered after %s", m.text, later.text)
		}
	}
	if !l.member(m.sender.who, l.last()) || e.sender != m.sender.who || l.name != m.group {
		w.Fail("members", "%s, which %s wrote for %s, is ordered in %s as from %s", m.text, m.sender.who, m.group, l.name, e.sender)
	}
	// A message that arrives within a second, with its sender waiting, counts as written on arrival.
	late := m.Store || w.Now-m.written >= time.Second
	if late && m.written < l.follows {
		w.Fail("deleted", "%s was written for a group that was deleted at %v, and enters the next", m.text, l.follows)
	}
	if due := m.deadline(); e.expires > due || e.expires < due-grain || (due != 0 && due <= w.clock()) {
		w.Fail("expiry", "%s expires at %v, and is ordered until %v", m.text, time.Duration(due-origin), time.Duration(e.expires-origin))
	}
	if m.Expect != nil {
		w.Took("expectation met")
		if late && m.written < l.restored {
			w.Fail("expect", "%s expects entry %d, and a restore has since given that number to another", m.text, *m.Expect)
		}
		newest := l.last()
		if m.Label.GetRetain() {
			newest = l.retained(m.Label.Topic, newest, w.clock())
		}
		if newest != *m.Expect {
			w.Fail("expect", "%s expects entry %d, and follows %d", m.text, *m.Expect, newest)
		}
	}
}

// mustPrecede reports whether a message is promised a place before a later one from its machine.
func mustPrecede(m, later *message) bool {
	if m.group != later.group || m.retried || later.retried || m.undone || m.doubted {
		return false
	}
	// With no state directory, only a spool can keep the order from one process to the next.
	return m.sender.home == nil || m.process == later.process || (m.stored && !later.bypassed)
}

// checkFate fails if a message has had two fates.
func (w *world) checkFate(m *message) {
	switch {
	case m.retried:
	case m.ordered != 0 && m.refused != 0:
		w.Fail("answer", "%s is ordered, and its sender was told that it is refused", m.text)
	case m.ordered != 0 && len(m.returned) > 0:
		w.Fail("inbox", "%s is ordered, and has come back as refused", m.text)
	case len(m.returned) > 1:
		w.Fail("inbox", "%s has come back twice", m.text)
	}
}

// checkRefusal fails unless the log has some cause to refuse a message.
func (w *world) checkRefusal(m *message, reason string) {
	expired := m.deadline() != 0 && m.deadline()-grain <= w.clock()
	switch {
	case strings.Contains(reason, "expired"):
		w.Took("message expired on its way")
		if !expired {
			w.Fail("expiry", "%s is refused before its time", m.text)
		}
	case m.group == passing || m.Expect != nil:
	case w.wasFull && !m.Store:
	case w.restored != 0 && !m.Store:
	default:
		w.Fail("refusal", "%s is refused with no cause: %s", m.text, reason)
	}
}

func (w *world) heardStored(v *waiter, err error) {
	if err != nil {
		w.Took("spool refused a message that had left")
		return
	}
	v.stored = true
}

func (w *world) heardOutcome(v *waiter, seq uint64, err error) {
	m := v.message
	if v.finished {
		w.Fail("answer", "%s has a second outcome", m.text)
	}
	v.finished = true
	switch {
	case err == nil:
		if !slices.Contains(m.numbers, seq) {
			w.Fail("answer", "%s is given the number %d, and has %v", m.text, seq, m.numbers)
		}
		return
	case fault.CodeOf(err) == fault.Full && strings.Contains(err.Error(), "spool"):
		w.Took("message taken back")
	case w.restored != 0 && strings.Contains(err.Error(), "before sending again"):
		w.Took("stream ended by a restore")
		m.doubted = true
		return
	case (m.undone || m.ordered != 0 && m.ordered < w.restored) && strings.Contains(err.Error(), "no longer kept"):
		// The lost hubs had it, and its answer went when the stream moved past what they had taken. Its sender is told to look.
		m.doubted = true
		return
	case w.restored != 0 && w.Now < w.restored+stall: // the lost hubs gave it
		m.undone = true
		return
	default:
		w.checkRefusal(m, err.Error())
	}
	m.refused = w.Now
	w.checkFate(m)
}

// checkTrimmed takes a group's record, as a log has just written it.
func (w *world) checkTrimmed(at *log, l *life, g *proto.GroupRecord) {
	if at == w.hubs {
		l.copied = max(l.copied, g.Last)
	}
	if g.First <= l.first {
		return
	}
	w.Took("entries trimmed")
	l.first = g.First
	newest := g.First - 1
	if !l.outgrown(newest, w.clock()) {
		w.Fail("retention", "entry %d of %d is trimmed from %s, which keeps %v", newest, l.last(), l.name, l.retention)
	}
	if newest > l.copied {
		w.Fail("copy", "the site trims entry %d of %s, and the hubs have had only %d", newest, l.name, l.copied)
	}
}

// outgrown reports whether a group need no longer keep an entry.
func (l *life) outgrown(seq uint64, now int64) bool {
	count, age := l.retention.GetCount(), l.retention.GetAge()
	return (count != 0 && l.last()-seq >= count) || (age != 0 && now-l.at(seq).time >= age)
}

func (w *world) checkEnd() {
	for _, s := range w.senders {
		if s.outbox.Len() > 0 {
			w.Fail("progress", "%s still has %d messages", s.name, s.outbox.Len())
		}
	}
	for _, st := range w.stations {
		if st.disk.Len() > 0 {
			w.Fail("progress", "the spool of %s still has %d batches", st.name, st.disk.Len())
		}
	}
	for _, m := range w.all {
		found := m.ordered != 0 || len(m.returned) > 0 || m.undone
		told := m.refused != 0 || m.doubted
		// Whoever has been told that a message is stored may have stopped listening.
		// But if a restore ends its stream, it is told so, and the spool that has the last copy may then be lost.
		excused := m.doubted && w.spoolLost
		if !found && ((m.stored && !excused) || (m.kept && !told)) {
			w.Fail("lost", "%s is neither in %s nor in an inbox; stored: %v", m.text, m.group, m.stored)
		}
	}
	for _, name := range names {
		w.checkGroup(name)
	}
	for _, r := range w.readers {
		w.checkCaughtUp(r)
	}
}

// checkGroup is for the end, when the hubs must have just what the ledger does, as their own or as a copy.
func (w *world) checkGroup(name string) {
	l := w.latest[name]
	g := recordOf(w.hubs.state, name)
	if l.ended {
		if g != nil {
			w.Fail("copy", "the hubs still have %s", name)
		}
		return
	}
	if g.GetIncarnation() != l.incarnation || g.First != l.first || g.Last != l.last() {
		w.Fail("copy", "the hubs have %s as %v, and not from %d to %d", name, g, l.first, l.last())
		return
	}
	if l.first <= l.last() && l.outgrown(l.first, w.clock()-int64(5*time.Second)) {
		w.Fail("retention", "%s still has entry %d of %d, and keeps %v", name, l.first, l.last(), l.retention)
	}
	var retained uint64
	for _, topic := range topics {
		retained += min(l.retained(topic, l.last(), w.clock()), 1)
	}
	if g.Retained != retained {
		w.Fail("retained", "%s counts %d retained messages, and not %d", name, g.Retained, retained)
	}
}
