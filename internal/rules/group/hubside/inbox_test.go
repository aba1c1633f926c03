package hubside

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/ruleset"
)

func newHubsOnRules2(t *testing.T) *hubs {
	h := newHubs(t)
	h.must(ruleset.Raise(h, 2))
	return h
}

var largest = strings.Repeat("x", group.MaxMessage)

// fill sends to ann's inbox until it is refused for want of room, and returns how many messages were taken.
func (h *hubs) fill(who string) int {
	h.t.Helper()
	for taken := range 70 {
		if h.one(who, group.Inbox("ann"), new(proto.GroupSend), largest) == string(fault.Full) {
			return taken
		}
	}
	h.t.Fatalf("%s was never refused", who)
	return 0
}

func annAt(next uint64) *proto.GroupCursor {
	return &proto.GroupCursor{Realm: group.InboxRealm, Group: "ann", Reader: "ann", Next: next}
}

func (h *hubs) inbox() storedGroup {
	g, err := find(h, group.Inbox("ann"), 0)
	h.must(err)
	return g
}

func TestASenderPastItsShareOfAnInboxIsRefused(t *testing.T) {
	h := newHubsOnRules2(t)
	h.one("cy", group.Inbox("ann"), new(proto.GroupSend), "stop")
	if taken := h.fill("bob"); taken != 15 {
		t.Errorf("bob's share took %d MiB", taken)
	}
	if got := h.one("cy", group.Inbox("ann"), new(proto.GroupSend), "go"); got != "17" {
		t.Errorf("another sender got %s", got)
	}

	h.writer().NotePassed(&proto.GroupCursor{Realm: group.InboxRealm, Group: "ann", Reader: "bob", Next: 17})
	if WorthNoting(h, annAt(2)) || !WorthNoting(h, annAt(7)) || h.fill("bob") != 0 {
		t.Error("a little was worth noting, or much was not, or bob made room for himself")
	}
	h.writer().NotePassed(annAt(7))
	if taken := h.fill("bob"); taken != 5 {
		t.Errorf("after ann read 5 MiB, bob could send %d", taken)
	}
}

func TestSmallMessagesAndNoticesCountAgainstAShare(t *testing.T) {
	h := newHubsOnRules2(t)
	for range ShareCount + 10 {
		h.writer().Notify("ann", group.Ref{Name: "ops"}, "bob", []byte("look"))
	}
	if got := h.one("bob", group.Inbox("ann"), new(proto.GroupSend), "hello"); got != string(fault.Full) || h.inbox().Last != ShareCount {
		t.Errorf("bob got %s, with %d entries in the inbox", got, h.inbox().Last)
	}
}

func TestAnInboxTrimsOnlyWhatIsRead(t *testing.T) {
	h := newHubsOnRules2(t)
	h.one("cy", group.Inbox("ann"), new(proto.GroupSend), "stop")
	senders := 0
	for taken := 1; taken > 0 && senders < 30; senders++ {
		h.setRight(fmt.Sprint("sender", senders), "send:*")
		taken = h.fill(fmt.Sprint("sender", senders))
	}
	if g := h.inbox(); g.First != 1 || g.Bytes < refuseAll*BuiltInBytes || g.Bytes > refuseAll*BuiltInBytes+2*group.MaxMessage {
		t.Fatalf("after %d senders, the inbox has %d bytes from entry %d", senders, g.Bytes, g.First)
	}

	h.writer().NotePassed(annAt(11))
	for h.writer().Trim() {
	}
	if first := h.inbox().First; first != 11 {
		t.Errorf("ann has read 10 entries, and the inbox starts at %d", first)
	}
}

func TestOlderHubsWouldAgree(t *testing.T) {
	h := newHubs(t)
	h.create(nil, "ann", &proto.GroupChange_Create{Open: true})
	h.join(nil, "bob")
	h.change(nil, &proto.GroupChange{Origin: h.origin("ann", "ops"), Body: &proto.GroupChange_Remove{Remove: "bob"}})
	h.join(nil, "bob")
	for range 17 {
		h.one("bob", group.Inbox("ann"), new(proto.GroupSend), largest)
	}
	if h.inbox().Last != 17 || WorthNoting(h, annAt(17)) {
		t.Error("an inbox has shares under rules version 1")
	}
}
