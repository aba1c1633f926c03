package hubside

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/stationside"
	"github.com/baton/baton/internal/rules/identity"
)

// hubs is the replicated state, with the users ann, bob and cy, and dee who has no right to the group "ops".
type hubs struct {
	kv.Memory
	t     *testing.T
	now   int64
	nonce uint64
}

func newHubs(t *testing.T) *hubs {
	h := &hubs{t: t, now: 20_000 * day}
	for name, right := range map[string]string{"ann": "group:*", "bob": "group:*", "cy": "group:*", "dee": "group:other"} {
		h.setRight(name, right)
	}
	return h
}

func (h *hubs) setRight(name, right string) {
	h.nonce++
	identity.Mirror(h, &proto.Identity{Name: name, Role: proto.Role_ROLE_USER, Rights: []string{right}, Revision: h.nonce})
}

func (h *hubs) origin(who, name string) *proto.GroupOrigin {
	h.nonce++
	return &proto.GroupOrigin{Group: name, Sender: who, Birth: h.now, Nonce: h.nonce}
}

func (h *hubs) change(want error, c *proto.GroupChange) *proto.GroupChange {
	h.t.Helper()
	if err := Begin(h, h.now).Change(c); !errors.Is(err, want) {
		h.t.Fatalf("%v: got %v, want %v", c, err, want)
	}
	return c
}

func (h *hubs) create(want error, who string, config *proto.GroupChange_Create) *proto.GroupChange {
	h.t.Helper()
	return h.change(want, &proto.GroupChange{Origin: h.origin(who, "ops"), Body: &proto.GroupChange_Create_{Create: config}})
}

func (h *hubs) invite(want error, who string, names ...string) {
	h.t.Helper()
	h.change(want, &proto.GroupChange{Origin: h.origin(who, "ops"), Body: &proto.GroupChange_Invite_{Invite: &proto.GroupChange_Invite{Names: names}}})
}

func (h *hubs) join(want error, who string) *proto.GroupChange {
	h.t.Helper()
	return h.change(want, &proto.GroupChange{Origin: h.origin(who, "ops"), Body: &proto.GroupChange_Join_{Join: &proto.GroupChange_Join{}}})
}

// send sends the words of text, and checks each one's answer.
func (h *hubs) send(o *proto.GroupOrigin, first, confirmed uint64, text, want string) {
	h.t.Helper()
	send, words := &proto.GroupSend{Origin: o, First: first, Confirmed: confirmed}, strings.Fields(text)
	for _, word := range words {
		send.Packed = group.Pack(send.Packed, []byte(word))
	}
	sent := Begin(h, h.now).Send(send, nil)
	var got []string
	for _, outcome := range sent.Outcomes {
		for n := max(first, outcome.First); n <= min(outcome.Last, first+uint64(len(words))-1); n++ {
			if outcome.Refusal != nil {
				got = append(got, outcome.Refusal.Code)
			} else {
				got = append(got, fmt.Sprint(group.SeqOf(outcome, n)))
			}
		}
	}
	if sent.Resend {
		got = append(got, "resend")
	}
	if sent.Error != nil {
		got = append(got, "stop:"+sent.Error.Code)
	}
	if strings.Join(got, " ") != want {
		h.t.Fatalf("sending %q from counter %d: got %q, want %q", text, first, got, want)
	}
}

// entries returns what who reads from the start, by number: a message's text, or +NAME for a join.
func (h *hubs) entries(who, name string) (first uint64, entries []string) {
	h.t.Helper()
	start, err := Open(h, &proto.GroupCursor{Group: name, Reader: who, Next: 1})
	if err != nil {
		h.t.Fatal(err)
	}
	for next := start.Next; next <= start.Last; {
		page, _, _ := Page(h, start.Incarnation, next)
		if len(page) == 0 {
			h.t.Fatalf("entry %d is missing", next)
		}
		for _, b := range page {
			if b.First != next {
				h.t.Fatalf("a block starts at %d, not %d", b.First, next)
			}
			for data, rest, ok := group.Unpack(b.Packed); ok; data, rest, ok = group.Unpack(rest) {
				if next++; b.Kind == proto.GroupBlock_JOINED {
					data = []byte("+" + b.Sender)
				}
				entries = append(entries, string(data))
			}
		}
	}
	return start.Next, entries
}

func (h *hubs) reads(who string, first uint64, want string) {
	h.t.Helper()
	if from, got := h.entries(who, "ops"); from != first || strings.Join(got, " ") != want {
		h.t.Fatalf("%s reads %q from %d, want %q from %d", who, got, from, want, first)
	}
}

func (h *hubs) cannotRead(want error, c *proto.GroupCursor) {
	h.t.Helper()
	if _, err := Open(h, c); !errors.Is(err, want) {
		h.t.Fatalf("reading %v: got %v, want %v", c, err, want)
	}
}

func TestAGroupIsClosed(t *testing.T) {
	h := newHubs(t)
	h.join(fault.NotFound, "ann")
	h.create(fault.Denied, "dee", &proto.GroupChange_Create{})
	h.create(fault.Unidentified, "nobody", &proto.GroupChange_Create{})
	h.create(nil, "ann", &proto.GroupChange_Create{})
	h.send(h.origin("ann", "ops"), 1, 0, "early", "2")

	h.join(fault.Denied, "bob")
	h.invite(fault.Denied, "bob", "bob")
	h.invite(fault.NotFound, "ann", "bob", "nobody")
	h.join(fault.Denied, "bob")
	h.invite(nil, "ann", "bob", "dee")
	h.send(h.origin("bob", "ops"), 1, 0, "x", "denied")
	h.cannotRead(fault.Denied, &proto.GroupCursor{Group: "ops", Reader: "bob"})
	h.join(fault.Denied, "dee")
	h.join(nil, "bob")
	h.invite(nil, "ann", "bob")
	h.join(nil, "bob")
	h.invite(fault.Denied, "bob", "cy")
	h.send(h.origin("bob", "ops"), 1, 0, "late", "4")
	h.reads("ann", 1, "+ann early +bob late")
	h.reads("bob", 3, "+bob late")

	h.setRight("bob", "lock:*")
	h.send(h.origin("bob", "ops"), 1, 0, "x", "denied")
	h.cannotRead(fault.Denied, &proto.GroupCursor{Group: "ops", Reader: "bob"})
	h.cannotRead(fault.Conflict, &proto.GroupCursor{Group: "ops", Reader: "ann", Incarnation: 7})
}

func TestAnOpenGroupThatSharesHistory(t *testing.T) {
	h := newHubs(t)
	h.create(nil, "ann", &proto.GroupChange_Create{Open: true, History: true})
	h.send(h.origin("ann", "ops"), 1, 0, "early", "2")
	h.cannotRead(fault.Denied, &proto.GroupCursor{Group: "ops", Reader: "bob"})
	h.join(fault.Denied, "dee")
	h.join(nil, "bob")
	h.reads("bob", 1, "+ann early +bob")
}

func TestARepeatedChangeGetsItsFirstAnswer(t *testing.T) {
	h := newHubs(t)
	create := h.create(nil, "ann", &proto.GroupChange_Create{})
	h.change(nil, create)
	h.create(fault.Exists, "ann", &proto.GroupChange_Create{})
	refused := h.join(fault.Denied, "bob")
	h.invite(nil, "ann", "bob")
	h.change(fault.Denied, refused)
	h.reads("ann", 1, "+ann")
}

func TestCounters(t *testing.T) {
	h := newHubs(t)
	h.create(nil, "ann", &proto.GroupChange_Create{Open: true})
	bob := h.origin("bob", "ops")
	h.send(bob, 1, 0, "a", "denied")
	h.join(nil, "bob")
	h.send(bob, 3, 0, "c", "resend")
	h.send(bob, 1, 0, "a b", "denied 3")
	h.send(h.origin("ann", "ops"), 1, 0, "x", "4")
	h.send(bob, 2, 0, "b c d", "3 5 6")
	h.send(bob, 1, 0, "a b c d", "denied 3 5 6")
	h.send(bob, 5, 4, "e", "7")
	h.send(bob, 1, 0, "a b", "conflict conflict")
	h.reads("ann", 1, "+ann +bob b x c d e")

	for n := uint64(6); n < 100; n++ {
		h.send(bob, n, 5, "f", fmt.Sprint(n+2))
	}
	if s, err := loadStream(h, h.now, bob); err != nil || len(s.Outcomes) != 1 {
		t.Errorf("one run of numbers is kept as %v (%v)", s.Outcomes, err)
	}
}

func TestAStreamReachesOneIncarnation(t *testing.T) {
	h := newHubs(t)
	h.create(nil, "ann", &proto.GroupChange_Create{})
	old := h.origin("ann", "ops")
	h.send(old, 1, 0, "a", "2")
	h.change(nil, &proto.GroupChange{Origin: h.origin("ann", "ops"), Body: &proto.GroupChange_Delete_{Delete: &proto.GroupChange_Delete{}}})
	h.create(nil, "ann", &proto.GroupChange_Create{})
	h.send(old, 1, 0, "a b", "2 conflict")
	h.reads("ann", 1, "+ann")
}

func TestUnusedInstancesAreForgotten(t *testing.T) {
	h := newHubs(t)
	create := h.create(nil, "ann", &proto.GroupChange_Create{})
	idle, busy, ahead := h.origin("ann", "ops"), h.origin("ann", "ops"), h.origin("ann", "ops")
	ahead.Birth += 10 * day
	for i, o := range []*proto.GroupOrigin{idle, busy, ahead} {
		h.send(o, 1, 0, "a", fmt.Sprint(2+i))
	}
	h.now += 29 * day
	h.send(busy, 1, 0, "a", "3")
	h.now += 3 * day
	h.send(h.origin("ann", "ops"), 1, 0, "b", "5")
	h.send(idle, 1, 0, "a", "stop:conflict")
	h.change(fault.Conflict, create)
	h.send(busy, 1, 0, "a", "3")
	h.send(ahead, 1, 0, "a", "4")
	for _, table := range []kv.Key{streams, streamsByDay} {
		kept := 0
		for range h.Scan(table, table.End()) {
			kept++
		}
		if kept != 3 {
			t.Errorf("%q has %d streams, want 3", table, kept)
		}
	}
}

func TestMalformedBatchesChangeNothing(t *testing.T) {
	h := newHubs(t)
	h.create(nil, "ann", &proto.GroupChange_Create{})
	o, one, large := h.origin("ann", "ops"), group.Pack(nil, nil), group.Pack(nil, make([]byte, group.MaxMessage))
	keys := h.Len()
	for name, send := range map[string]*proto.GroupSend{
		"no origin":     {First: 1, Packed: one},
		"bad name":      {Origin: h.origin("ann", "a\x00b"), First: 1, Packed: one},
		"empty":         {Origin: o, First: 1},
		"cut short":     {Origin: o, First: 1, Packed: []byte{5, 'a'}},
		"large message": {Origin: o, First: 1, Packed: group.Pack(nil, make([]byte, group.MaxMessage+1))},
		"large batch":   {Origin: o, First: 1, Packed: slices.Concat(large, large)},
		"too many":      {Origin: o, First: 1, Packed: slices.Repeat(one, group.MaxBatchCount+1)},
		"counter 0":     {Origin: o, Packed: one},
		"past window":   {Origin: o, First: math.MaxUint64, Packed: one},
	} {
		if sent := Begin(h, h.now).Send(send, nil); sent.Error == nil || h.Len() != keys {
			t.Errorf("%s: got %v", name, sent)
		}
	}
}

func TestRecentKeepsTheNewestWithinItsLimit(t *testing.T) {
	block := func(first uint64) *proto.GroupBlock { return &proto.GroupBlock{First: first, Last: first + 1} }
	r, a, b := stationside.Recent{Limit: 3 * group.Cost(block(1))}, &stationside.Tail{Next: 1}, &stationside.Tail{Next: 11}
	for _, first := range []uint64{1, 3, 3, 9, 5} { // with a repeat and a hole
		r.Add(a, block(first))
	}
	r.Add(b, block(11))
	if page := a.Page(4); a.Next != 7 || len(page) != 2 || page[0].First != 3 {
		t.Errorf("from 4: %v, and next is %d", page, a.Next)
	}
	if len(a.Page(2)) != 0 || len(a.Page(7)) != 0 || len(b.Page(11)) != 1 {
		t.Error("the wrong block was dropped")
	}
}
