package hubside

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/ruleset"
)

var fleet = group.Ref{Name: "ops"}

// newFleet returns hubs on the present rules, with an open group of ann's.
func newFleet(t *testing.T, keep *proto.GroupRetention) *hubs {
	h := newHubs(t)
	if err := ruleset.Raise(h, 2); err != nil {
		t.Fatal(err)
	}
	h.create(nil, "ann", &proto.GroupChange_Create{Open: true, Retention: keep})
	return h
}

// labelled returns ann's batch of a message for each word: TOPIC:DATA, or TOPIC=DATA to retain it, and then ~DURATION if it expires.
func (h *hubs) labelled(text string) *proto.GroupSend {
	send := &proto.GroupSend{Origin: h.origin("ann", "ops"), First: 1, Written: h.now, Movable: true}
	for word := range strings.FieldsSeq(text) {
		word, expiry, _ := strings.Cut(word, "~")
		life, _ := time.ParseDuration(expiry) // 0 if there is none
		i := strings.IndexAny(word, ":=")
		send.Packed = group.Pack(send.Packed, []byte(word[i+1:]))
		send.Labels = append(send.Labels, &proto.GroupLabel{Topic: word[:i], Retain: word[i] == '=', Life: int64(life)})
	}
	return send
}

// becomes checks each message's number, or the code of its refusal.
func (h *hubs) becomes(send *proto.GroupSend, want string) {
	h.t.Helper()
	sent := Begin(h, h.now).Send(send, nil)
	var got []string
	for _, o := range sent.Outcomes {
		for n := o.First; n <= o.Last; n++ {
			if o.Refusal != nil {
				got = append(got, o.Refusal.Code)
			} else {
				got = append(got, fmt.Sprint(group.SeqOf(o, n)))
			}
		}
	}
	if strings.Join(got, " ") != want {
		h.t.Fatalf("the answer is %q, want %q: %v", got, want, sent)
	}
}

// retainedPages returns the pages for a query, each as words like 7:TOPIC=DATA. It calls between after each.
func (h *hubs) retainedPages(q *proto.GroupRetainedQuery, between func()) (words []string, last *proto.GroupRetainedPage) {
	h.t.Helper()
	for ; q != nil; q = last.More {
		var err error
		if last, err = Retained(h, q, h.now); err != nil {
			h.t.Fatal(err)
		}
		for _, b := range last.Blocks {
			data, _, _ := group.Unpack(b.Packed)
			words = append(words, fmt.Sprintf("%d:%s=%.3s", b.First, b.Labels[0].Topic, data))
		}
		between()
	}
	return words, last
}

func (h *hubs) retains(who, want string, filters ...string) {
	h.t.Helper()
	q := &proto.GroupRetainedQuery{Cursor: &proto.GroupCursor{Group: "ops", Reader: who, Filters: filters}, Opening: true}
	if got, _ := h.retainedPages(q, func() {}); strings.Join(got, " ") != want {
		h.t.Fatalf("%s is given %q for %q, want %q", who, got, filters, want)
	}
}

func (h *hubs) fleetRecord() *proto.GroupRecord {
	return kv.Load[proto.GroupRecord](h, recordKey(fleet))
}

func (h *hubs) keysIn(tables ...kv.Key) (n int) {
	for _, table := range tables {
		for range h.Scan(table, table.End()) {
			n++
		}
	}
	return n
}

func (h *hubs) shrink(want error, who string, s *proto.GroupShrink) {
	h.t.Helper()
	h.change(want, &proto.GroupChange{Origin: h.origin(who, "ops"), Body: &proto.GroupChange_Shrink{Shrink: s}})
}

func TestAGroupRetainsTheLatestOfEachTopicWhateverItTrims(t *testing.T) {
	h := newFleet(t, &proto.GroupRetention{Count: 1})
	h.becomes(h.labelled("r/b=1 r/a=2 s=3 r/b=4 r/a:5 r=6 s= t="), "2 3 4 5 6 7 8 9")
	h.retains("ann", "3:r/a=2 5:r/b=4 7:r=6")
	h.retains("ann", "3:r/a=2 5:r/b=4", "r/+", "r/b")
	h.retains("ann", "", "s")

	q := &proto.GroupRetainedQuery{Cursor: &proto.GroupCursor{Group: "ops", Reader: "bob"}, Opening: true}
	if _, err := Retained(h, q, h.now); !errors.Is(err, fault.Denied) {
		t.Errorf("a stranger got %v", err)
	}
	h.join(nil, "bob")
	h.retains("bob", "3:r/a=2 5:r/b=4 7:r=6")
	if g := h.fleetRecord(); g.Retained != 3 || g.RetainedBytes != 5+5+3 || g.Bytes != 1 {
		t.Errorf("the record is %v", g)
	}

	h.becomes(h.labelled("u=1~1h"), "11")
	if err := Begin(h, h.now).Delete(fleet); err != nil || h.keysIn(byID...)+h.keysIn(dueToTrim) != 0 {
		t.Errorf("deleting the group left %d keys: %v", h.keysIn(byID...), err)
	}
}

func TestATopicThatChangesBetweenPagesIsLeftToTheLiveRead(t *testing.T) {
	h := newFleet(t, nil)
	page := strings.Repeat("x", retainedPageBytes)
	for i, topic := range []string{"c", "b", "a"} {
		h.becomes(h.labelled(topic+"="+page), fmt.Sprint(i+2))
	}
	changes := []func(){func() { h.becomes(h.labelled("b=new"), "5") }, func() {}}
	cursor := &proto.GroupCursor{Group: "ops", Reader: "ann"}
	got, last := h.retainedPages(&proto.GroupRetainedQuery{Cursor: cursor, Opening: true}, func() {
		changes[0]()
		changes = changes[1:]
	})
	if !slices.Equal(got, []string{"2:c=xxx", "4:a=xxx"}) || !last.Newer {
		t.Errorf("by number the pages have %q, and newer is %v", got, last.Newer)
	}
	got, _ = h.retainedPages(&proto.GroupRetainedQuery{Cursor: cursor, Last: math.MaxUint64, ByTopic: true}, func() {})
	if !slices.Equal(got, []string{"4:a=xxx", "5:b=new", "2:c=xxx"}) {
		t.Errorf("by topic they have %q", got)
	}
}

func TestCompareAndAppendOnATopic(t *testing.T) {
	h := newFleet(t, nil)
	expecting := func(seq uint64, text string) *proto.GroupSend {
		send := h.labelled(text)
		send.Expect = &seq
		return send
	}
	h.becomes(expecting(1, "speed=1"), "conflict")
	h.becomes(expecting(0, "speed=1"), "2")
	h.becomes(h.labelled("other=1 speed:noise"), "3 4")
	h.becomes(expecting(0, "speed=2"), "conflict")
	h.becomes(expecting(2, "speed=2~1s"), "5")
	h.becomes(expecting(2, "speed=3"), "conflict")
	h.becomes(expecting(5, "other:plain"), "6")
	h.now += int64(time.Second)
	h.becomes(expecting(0, "speed=3"), "7")
}

func TestRetainedTopicsHaveALimit(t *testing.T) {
	h := newFleet(t, nil)
	g := h.fleetRecord()
	g.Retained = group.MaxRetained - 2
	kv.Save(h, recordKey(fleet), g)
	h.becomes(h.labelled("a=1 a=2 b=1 c=1 d=1 a=3 c:plain b= c=2 d=2"), "2 3 4 full full 5 6 7 8 full")

	g = h.fleetRecord()
	g.RetainedBytes = group.MaxRetainedBytes - 1
	kv.Save(h, recordKey(fleet), g)
	h.becomes(h.labelled("a=333 a=33 a=44"), "full 9 10")
}

func TestEachMessageExpiresFromWhenItWasSent(t *testing.T) {
	h := newFleet(t, nil)
	send := h.labelled(":a~10s :b :c~10s :d~10s :e~-1ns")
	send.Later = []uint64{0, 1000, 2000, 55_000, 59_000}
	send.Report = true
	sent := h.now
	h.now += int64(time.Minute)
	for range 2 { // a repeat gets the same answer
		h.becomes(send, "expired 2 expired 3 expired")
	}
	page, _, _ := Page(h, h.fleetRecord().Incarnation, 2)
	if len(page) != 2 || page[0].Waited[0] != 59_000 || page[1].Waited[0] != 5000 || page[1].Labels[0].Expires != sent+int64(65*time.Second) {
		t.Errorf("the group has %v", page)
	}
	inbox, _ := find(h, group.Inbox("ann"), 0)
	reports, _ := inbox.page(h, 1, math.MaxUint64)
	if len(reports) != 3 || slices.ContainsFunc(reports, group.CanExpire) || !strings.Contains(reports[0].Reason, "expired") {
		t.Errorf("the sender's inbox has %v", reports)
	}
}

func TestARetryUnderAKeyIsAnsweredAfterItsExpiry(t *testing.T) {
	h := newFleet(t, nil)
	first, retry, other := h.labelled("a:stop~1s"), h.labelled("a:stop~1s"), h.labelled("b:stop")
	first.Key, retry.Key, other.Key = "k", "k", "k"
	h.becomes(first, "2")
	h.now += int64(time.Minute)
	h.becomes(retry, "2")
	h.becomes(other, "conflict")
}

func TestTheSameDataUnderAnotherTopicIsNoRepeat(t *testing.T) {
	h := newFleet(t, nil)
	send, clone := h.labelled("a:on b:on"), h.labelled("a:on c:on")
	clone.Origin = send.Origin
	h.becomes(send, "2 3")
	if sent := Begin(h, h.now).Send(clone, nil); sent.Diverged != 2 || group.FirstDifference(send, clone) != 2 {
		t.Errorf("the clone was told %v", sent)
	}
}

func TestRetainedMessagesThatExpireGiveUpTheirRoom(t *testing.T) {
	h := newFleet(t, nil)
	h.becomes(h.labelled("a=1~1s b=1~2s c=1~1s c=2 d=1~3s"), "2 3 4 5 6")
	for _, want := range []string{"3:b=1 5:c=2 6:d=1", "5:c=2 6:d=1", "5:c=2"} {
		h.now += int64(time.Second)
		h.retains("ann", want)
		Begin(h, h.now).Trim()
		if kept := len(strings.Fields(want)); h.fleetRecord().Retained != uint64(kept) || h.keysIn(retainedBlocks) != kept {
			t.Fatalf("with %q left, the record is %v", want, h.fleetRecord())
		}
	}
	if h.keysIn(retainedByExpiry, dueToTrim) != 0 {
		t.Error("something is still due")
	}
}

func TestTheOwnerChangesWhatAGroupKeeps(t *testing.T) {
	h := newFleet(t, nil)
	h.join(nil, "bob")
	h.becomes(h.labelled("t=a t:b t:c t:d t:e"), "3 4 5 6 7")
	keeps := func(first, bytes uint64) {
		t.Helper()
		if g := h.fleetRecord(); g.First != first || g.Bytes != bytes {
			t.Fatalf("the record is %v; want entries from %d, in %d bytes", g, first, bytes)
		}
	}
	h.shrink(fault.Denied, "bob", &proto.GroupShrink{Before: 5})
	h.shrink(fault.Invalid, "ann", &proto.GroupShrink{Before: 9})
	h.shrink(nil, "ann", &proto.GroupShrink{Before: 5})
	keeps(5, 9)
	h.shrink(nil, "ann", &proto.GroupShrink{Count: new(uint64(2))})
	h.shrink(nil, "ann", &proto.GroupShrink{Age: new(int64(time.Hour))})
	h.becomes(h.labelled("t:f"), "8")
	keeps(7, 6)
	h.shrink(nil, "ann", &proto.GroupShrink{Count: new(uint64(0))})
	h.becomes(h.labelled("t:g"), "9")
	keeps(7, 9)
	h.now += int64(time.Hour)
	Begin(h, h.now).Trim()
	keeps(10, 0)
	h.retains("ann", "3:t=a")
}

func TestALongTrimGoesOnInSteps(t *testing.T) {
	h := newFleet(t, nil)
	for i := range 5 {
		h.becomes(h.labelled("t:"+strings.Repeat("x", trimBudget/2)), fmt.Sprint(i+2))
	}
	h.shrink(nil, "ann", &proto.GroupShrink{Before: 6})
	if g := h.fleetRecord(); !g.Shrinking || g.First == 6 {
		t.Fatalf("after one step the record is %v", g)
	}
	for TrimDue(h, h.now) {
		Begin(h, h.now).Trim()
	}
	if g := h.fleetRecord(); g.Shrinking || g.First != 6 || h.keysIn(blocks) != 1 {
		t.Errorf("at the end the record is %v, with %d blocks", g, h.keysIn(blocks))
	}
}

func TestTheFirstRulesPassOverWhatAnOlderHubDoes(t *testing.T) {
	h := newHubs(t)
	h.create(nil, "ann", &proto.GroupChange_Create{})
	send := h.labelled("t=a~-1ns")
	send.Report = true
	h.becomes(send, "2")
	h.shrink(fault.Protocol, "ann", &proto.GroupShrink{Before: 2})
	page, _, _ := Page(h, h.fleetRecord().Incarnation, 2)
	if g := h.fleetRecord(); g.Retained != 0 || g.First != 1 || len(page[0].Labels)+len(page[0].Waited) != 0 {
		t.Errorf("the record is %v, with %v", g, page)
	}
}
