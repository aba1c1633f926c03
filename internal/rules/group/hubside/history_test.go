package hubside

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/stationside"
	"github.com/baton/baton/internal/rules/identity"
)

func (h *hubs) writer() *Writer { return Begin(h, h.now) }

func (h *hubs) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// sees reads as a station does, stay by stay, and compares.
func (h *hubs) sees(who string, ref group.Ref, want string) {
	h.t.Helper()
	var got []string
	c := &proto.GroupCursor{Realm: ref.Realm, Group: ref.Name, Reader: who, Next: 1}
	for left := true; ; {
		start, err := Open(h, c)
		if left {
			c.Next = start.GetNext()
		}
		if err != nil {
			got = append(got, string(fault.CodeOf(err)))
			break
		}
		page, err := Fetch(h, c)
		if h.must(err); len(page) == 0 {
			break
		}
		page, left = group.UntilDeparture(page, who)
		for _, b := range page {
			if b.Kind == proto.GroupBlock_GAP {
				got = append(got, fmt.Sprintf("%d..%d", b.First, b.Last))
			}
			for data, rest, ok := group.Unpack(b.Packed); ok; data, rest, ok = group.Unpack(rest) {
				sign := map[proto.GroupBlock_Kind]string{proto.GroupBlock_JOINED: "+" + b.Sender, proto.GroupBlock_LEFT: "-" + b.Sender, proto.GroupBlock_REFUSED: "!"}
				got = append(got, sign[b.Kind]+string(data))
			}
			c.Next = b.Last + 1
		}
	}
	if strings.Join(got, " ") != want {
		h.t.Fatalf("%s sees %q, want %q", who, got, want)
	}
}

// one sends one message on a new stream, and returns its number or its refusal's code.
func (h *hubs) one(who string, ref group.Ref, send *proto.GroupSend, text string) string {
	send.Origin, send.First, send.Packed = h.origin(who, ref.Name), 1, group.Pack(nil, []byte(text))
	send.Origin.Realm = ref.Realm
	outcome := h.writer().Send(send, nil).Outcomes[0]
	if outcome.Refusal != nil {
		return outcome.Refusal.Code
	}
	return fmt.Sprint(outcome.Seq)
}

func TestTrimmingNeverHidesADeparture(t *testing.T) {
	h := newHubs(t)
	h.create(nil, "ann", &proto.GroupChange_Create{Open: true, Retention: &proto.GroupRetention{Count: 3}})
	h.join(nil, "bob")
	h.send(h.origin("ann", "ops"), 1, 0, "a", "3")
	h.must(h.writer().Remove(ops, "bob"))
	h.sees("bob", ops, "+bob a -bob denied")
	h.send(h.origin("ann", "ops"), 1, 0, "b c d e f", "5 6 7 8 9")
	h.sees("ann", ops, "1..6 d e f")
	h.sees("bob", ops, "2..3 -bob denied")
	h.join(nil, "bob")
	h.sees("bob", ops, "2..3 -bob +bob")

	start, _ := Open(h, &proto.GroupCursor{Group: "ops", Reader: "ann"})
	recent, tail := stationside.Recent{Limit: group.PageBytes}, &stationside.Tail{Next: 3}
	page, _, _ := Page(h, start.Incarnation, tail.Next)
	for _, b := range page {
		recent.Add(tail, b)
	}
	if tail.Next != 11 || len(tail.Page(3)) != 0 || len(tail.Page(8)) != 2 {
		t.Errorf("a station that missed the departure serves %v from before it", tail.Page(3))
	}
}

func TestSharedHistoryEndsAtTheLatestDeparture(t *testing.T) {
	h := newHubs(t)
	h.create(nil, "ann", &proto.GroupChange_Create{Open: true, History: true})
	for i, text := range []string{"a", "b"} {
		h.join(nil, "bob")
		h.must(h.writer().Remove(ops, "bob"))
		h.send(h.origin("ann", "ops"), 1, 0, text, fmt.Sprint(4+3*i))
	}
	h.sees("bob", ops, "+ann +bob -bob a +bob -bob denied")
}

func TestRetentionBySizeAndAge(t *testing.T) {
	h := newHubs(t)
	h.create(nil, "ann", &proto.GroupChange_Create{Retention: &proto.GroupRetention{Bytes: 6, Age: day}})
	h.send(h.origin("ann", "ops"), 1, 0, "aa bb cc", "2 3 4")
	h.sees("ann", ops, "1..2 bb cc")
	h.now += day / 2
	h.send(h.origin("ann", "ops"), 1, 0, "too-large", "5")
	h.now += day - 1
	h.writer().Trim()
	h.sees("ann", ops, "1..4 too-large")
	if TrimDue(h, h.now) || !TrimDue(h, h.now+1) {
		t.Error("trimming is due at the wrong time")
	}
	h.now++
	h.writer().Trim()
	h.sees("ann", ops, "1..5")
}

// counting is a transaction that counts the keys which it deletes one by one.
type counting struct {
	kv.Txn
	deleted int
}

func (c *counting) Delete(key kv.Key) {
	c.deleted++
	c.Txn.Delete(key)
}

func TestALongHistoryGoesInSmallSteps(t *testing.T) {
	h := newHubs(t)
	h.create(nil, "ann", &proto.GroupChange_Create{Retention: &proto.GroupRetention{Age: day}})
	const history, step = 12_000, 5000
	for range history {
		_, err := h.writer().Append(ops, "ann", nil)
		h.must(err)
	}
	h.now += day
	tx := &counting{Txn: h}
	if Begin(tx, h.now).Trim(); tx.deleted == 0 || tx.deleted > step || !TrimDue(h, h.now) {
		t.Errorf("one trim deleted %d keys", tx.deleted)
	}
	tx.deleted = 0
	if h.must(Begin(tx, h.now).Delete(ops)); tx.deleted > 50 || TrimDue(h, h.now) || h.Len() > 20 {
		t.Errorf("a delete took %d keys one by one, and left %d", tx.deleted, h.Len())
	}
}

func TestKeysLastADay(t *testing.T) {
	h := newHubs(t)
	h.create(nil, "ann", &proto.GroupChange_Create{Open: true})
	h.join(nil, "bob")
	send := func(who, text string) string { return h.one(who, ops, &proto.GroupSend{Key: "k"}, text) }
	got := []string{send("bob", "a"), send("ann", "a"), send("bob", "b")}
	h.must(h.writer().Remove(ops, "bob"))
	h.now += day
	got = append(got, send("bob", "a"))
	h.now++
	if got = append(got, send("ann", "a"), send("bob", "a")); strings.Join(got, " ") != "3 4 conflict 3 6 denied" {
		t.Errorf("the answers are %q", got)
	}
}

func TestAHostedGroupIsOnlyRead(t *testing.T) {
	h, sale := newHubs(t), group.Ref{Realm: identity.Auction, Name: "ops"}
	h.create(nil, "ann", &proto.GroupChange_Create{})
	h.setRight("bob", "auction:ops")
	w := h.writer()
	_, err := w.Create(sale, "ann", &proto.GroupChange_Create{Open: true})
	h.must(errors.Join(err, w.Admit(sale, "bob"), w.Admit(sale, "cy")))
	_, err = w.Append(sale, "ann", []byte("sold"))
	h.must(err)
	w.Notify("bob", sale, "ann", []byte("won"))
	h.sees("bob", sale, "+bob +cy sold")
	h.sees("bob", group.Inbox("bob"), "won")
	h.sees("cy", sale, "denied")
	h.sees("ann", ops, "+ann")
	leave := &proto.GroupChange{Origin: h.origin("bob", "ops"), Body: &proto.GroupChange_Leave_{Leave: &proto.GroupChange_Leave{}}}
	leave.Origin.Realm = sale.Realm
	h.change(fault.Denied, leave)
	if got := h.one("bob", sale, new(proto.GroupSend), "x"); got != "denied" {
		t.Errorf("a member's message got %s", got)
	}
}

func TestAStationCannotPostToAll(t *testing.T) {
	h, key := newHubs(t), identity.NewKey()
	identity.Mirror(h, &proto.Identity{Name: "root", Role: proto.Role_ROLE_ADMIN, Key: identity.Public(key), Revision: 100})
	signed := &proto.GroupSend{Origin: h.origin("root", "all"), First: 1, Packed: group.Pack(nil, []byte("real"))}
	group.Sign(signed, key, nil)
	h.writer().Send(signed, nil)
	if got := h.one("root", group.All, &proto.GroupSend{Signature: signed.Signature}, "real"); got != "denied" {
		t.Errorf("a signature from another batch got %s", got)
	}
	h.sees("bob", group.All, "real")
}

func TestARestoreEndsCursorsAndStreams(t *testing.T) {
	h := newHubs(t)
	h.create(nil, "ann", &proto.GroupChange_Create{})
	stream, cursor := h.origin("ann", "ops"), &proto.GroupCursor{Group: "ops", Reader: "ann"}
	h.send(stream, 1, 0, "a", "2")
	mark, err := h.writer().Mark(&proto.GroupMark{Name: "c", Cursor: cursor})
	h.must(err)
	h.writer().Reincarnate()
	if _, err := h.writer().Mark(&proto.GroupMark{Name: "c", Cursor: cursor}); !errors.Is(err, fault.Conflict) {
		t.Errorf("a named cursor got %v", err)
	}
	cursor.Incarnation = mark.Cursor.Incarnation
	h.cannotRead(fault.Conflict, cursor)
	h.send(stream, 2, 1, "b", "conflict")
	h.send(stream, 9, 8, "c", "stop:conflict")
	h.sees("ann", ops, "+ann a")
}

func TestListingsComeInPages(t *testing.T) {
	h := newHubs(t)
	h.create(nil, "ann", &proto.GroupChange_Create{})
	for i := range listingPage + 5 {
		_, err := h.writer().Create(group.Ref{Name: fmt.Sprint(i)}, "ann", nil)
		h.must(errors.Join(err, h.writer().Admit(ops, fmt.Sprint(i))))
	}
	for _, name := range []string{"", "ops"} {
		first, err := List(h, &proto.GroupQuery{Reader: "ann", Group: name})
		h.must(err)
		rest, err := List(h, &proto.GroupQuery{Reader: "ann", Group: name, After: first.More})
		if h.must(err); len(first.Groups)+len(first.Members) != listingPage || len(rest.Groups)+len(rest.Members) != 6 || rest.More != "" {
			t.Errorf("the second page of %q is %v", name, rest)
		}
	}
}
