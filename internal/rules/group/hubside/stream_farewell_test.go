package hubside

import (
	"testing"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group/clientside"
)

// streamKeys counts what the hubs keep of streams, with their indexes.
func (h *hubs) streamKeys() (count int) {
	for _, table := range []kv.Key{streams, streamsByDay, streamsOver} {
		for range h.Scan(table, table.End()) {
			count++
		}
	}
	return count
}

func (h *hubs) trimAfter(nanoseconds int64) {
	h.now += nanoseconds
	for TrimDue(h, h.now) {
		if !h.writer().Trim() {
			h.t.Fatal("a trim that is due does nothing")
		}
	}
}

func TestSendersThatHaveSaidFarewellLeaveNothing(t *testing.T) {
	h := hubsWithOps(t)
	before := h.streamKeys()
	var last *proto.GroupSend
	for range 3 * forgetSteps * sweepStep / 2 { // more than one trim takes
		s := newSender(h, "bob")
		s.add(h.now, "once")
		last = s.Next()
		s.Answer(h.writer().Send(last, nil))
		for _, farewell := range s.Farewells() {
			h.writer().Send(farewell, nil)
			h.writer().Send(farewell, nil)
		}
	}
	h.trimAfter(farewellGrace - 1)
	h.answers(last, "conflict") // a copy that was on its way is not ordered again
	h.trimAfter(farewellGrace + 1)
	if left := h.streamKeys() - before; left != 0 {
		t.Errorf("%d keys are left", left)
	}
}

func TestAStreamThatGoesOnIsNotForgotten(t *testing.T) {
	h := hubsWithOps(t)
	ahead, resumed := h.origin("bob", "ops"), h.origin("bob", "ops")
	h.answers(words(ahead, 1, "a b"), "3 4")
	h.answers(&proto.GroupSend{Origin: ahead, Confirmed: 1, Farewell: true}, "")
	h.answers(words(resumed, 1, "c"), "5")
	h.answers(&proto.GroupSend{Origin: resumed, Confirmed: 1, Farewell: true}, "")
	h.answers(words(resumed, 2, "d"), "6")
	h.trimAfter(day)
	h.answers(words(ahead, 2, "b"), "4")
	h.answers(words(resumed, 2, "d"), "6")
}

func TestASenderSaysNoFarewellWhileACopyMayBeLeft(t *testing.T) {
	for name, send := range map[string]func(*hubs, *sender){
		"unanswered": func(h *hubs, s *sender) {
			s.add(h.now, "a")
			s.Answer(h.writer().Send(s.Next(), nil))
			s.add(h.now, "b")
		},
		"at a station that it has left": func(h *hubs, s *sender) {
			s.add(h.now, "a")
			s.Next()
			s.Relink()
			s.Answer(h.writer().Send(s.Next(), nil))
		},
		"in a spool": func(h *hubs, s *sender) {
			s.Add(h.now, ops, clientside.Message{Data: []byte("a"), Store: true}, "a")
			s.Answer(h.writer().Send(s.Next(), nil))
		},
	} {
		h := hubsWithOps(t)
		s := newSender(h, "bob")
		send(h, s)
		if s.seqs["a"] == 0 || s.Farewells() != nil {
			t.Errorf("%s: the first message is entry %d, and the farewells are %v", name, s.seqs["a"], s.Farewells())
		}
	}
}
