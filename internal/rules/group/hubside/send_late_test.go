package hubside

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/ruleset"
)

// hubsWithOps follows the second rules. Ann owns the open group "ops", and bob has joined it.
func hubsWithOps(t *testing.T) *hubs {
	h := newHubs(t)
	h.must(ruleset.Raise(h, 2))
	h.create(nil, "ann", &proto.GroupChange_Create{Open: true})
	h.join(nil, "bob")
	return h
}

// remake deletes "ops" a second from now, and has cy make it again, with bob in it.
func (h *hubs) remake() {
	h.now += 1e9
	h.must(h.writer().Delete(ops))
	h.create(nil, "cy", &proto.GroupChange_Create{Open: true})
	h.join(nil, "bob")
	h.now += 1e9
}

func (h *hubs) revokeSender(who string) {
	h.nonce++
	identity.Mirror(h, &proto.Identity{Name: who, Role: proto.Role_ROLE_USER, Revoked: true, Revision: h.nonce})
}

func words(o *proto.GroupOrigin, first uint64, text string) *proto.GroupSend {
	send := &proto.GroupSend{Origin: o, First: first}
	for word := range strings.FieldsSeq(text) {
		send.Packed = group.Pack(send.Packed, []byte(word))
	}
	return send
}

// spooled returns a batch as the first of its stream in a spool, written now.
func (h *hubs) spooled(o *proto.GroupOrigin, first uint64, text string) *proto.GroupSend {
	send := words(o, first, text)
	send.Report, send.Oldest, send.Written = true, true, h.now
	return send
}

// answers checks the whole of the answer to a batch.
func (h *hubs) answers(send *proto.GroupSend, want string) {
	h.t.Helper()
	var got []string
	sent := h.writer().Send(send, nil)
	for _, o := range sent.Outcomes {
		for n := o.First; n <= o.Last; n++ {
			if o.Refusal != nil {
				got = append(got, o.Refusal.Code)
			} else {
				got = append(got, fmt.Sprint(group.SeqOf(o, n)))
			}
		}
	}
	switch {
	case sent.Resend:
		got = append(got, "resend")
	case sent.Diverged != 0:
		got = append(got, fmt.Sprint("diverged:", sent.Diverged))
	case sent.Error != nil:
		got = append(got, "stop:"+sent.Error.Code)
	}
	if strings.Join(got, " ") != want {
		h.t.Fatalf("the batch %q got %q, want %q", send.Packed, got, want)
	}
}

func TestAStoredMessageNeverReachesALaterGroupOfThatName(t *testing.T) {
	h := hubsWithOps(t)
	secret := h.spooled(h.origin("bob", "ops"), 1, "secret")
	unstamped := h.spooled(h.origin("bob", "ops"), 1, "older")
	unstamped.Written = 0
	awaited := words(h.origin("bob", "ops"), 1, "awaited")
	awaited.Written = h.now
	slowClock := h.origin("bob", "ops")
	h.remake()
	h.answers(secret, "conflict")
	h.answers(unstamped, "conflict")
	h.answers(awaited, "conflict")
	h.answers(h.spooled(slowClock, 1, "new"), "3")
	h.sees("cy", ops, "+cy +bob new")
	h.sees("bob", group.Inbox("bob"), "!secret !older")
}

func TestDeletionsAreForgotten(t *testing.T) {
	h := hubsWithOps(t)
	h.remake()
	h.remake()
	h.now += streamLife
	other := group.Ref{Name: "other"}
	_, err := h.writer().Create(other, "ann", nil)
	h.must(err)
	h.must(h.writer().Delete(other))
	kept := 0
	for range h.Scan(deletions, deletions.End()) {
		kept++
	}
	for range h.Scan(deletionsByTime, deletionsByTime.End()) {
		kept++
	}
	if kept != 2 {
		t.Errorf("%d keys are kept for one recent deletion", kept)
	}
}

func TestStoredMessagesOutlastARestore(t *testing.T) {
	h := hubsWithOps(t)
	known, ahead, unknown := h.origin("bob", "ops"), h.origin("bob", "ops"), h.origin("bob", "ops")
	h.answers(words(known, 1, "a"), "3")
	h.answers(words(ahead, 1, "b"), "4")
	h.now += 1e9
	h.writer().Reincarnate()

	h.answers(h.spooled(known, 1, "a c"), "3 5")
	h.answers(h.spooled(ahead, 9, "d"), "6")
	kept := words(unknown, 9, "e")
	kept.Report, kept.Confirmed = true, 8
	h.answers(kept, "7")

	// Entry 7 is no longer the one that this sender saw. One who is waiting is told of the restore.
	expecting := h.spooled(known, 3, "f")
	expecting.Expect = new(uint64(7))
	h.answers(expecting, "conflict")
	h.answers(words(known, 4, "g"), "conflict")
	h.sees("ann", ops, "+ann +bob a b c d e")

	h.remake()
	h.answers(h.spooled(known, 5, "h"), "conflict")
	h.sees("bob", group.Inbox("bob"), "!f !h")
}

func TestAnExpectationFromBeforeARestoreComesBackOnce(t *testing.T) {
	h := hubsWithOps(t)
	expecting := func(first, seq uint64, text string) *proto.GroupSend {
		send := h.spooled(h.origin("bob", "ops"), first, text)
		send.Expect = &seq
		return send
	}
	// The backup has neither of these streams, nor the entry 3 that their senders saw.
	fresh, ahead := expecting(1, 3, "a"), expecting(5, 3, "b")
	h.now += 1e9
	h.writer().Reincarnate()
	h.answers(words(h.origin("ann", "ops"), 1, "other"), "3")
	for range 2 {
		h.answers(fresh, "conflict")
		h.answers(ahead, "conflict")
	}
	h.answers(expecting(1, 3, "c"), "4")
	h.sees("ann", ops, "+ann +bob other c")
	h.sees("bob", group.Inbox("bob"), "!a !b")
}

func TestARevokedSendersMessagesGoToTheOwner(t *testing.T) {
	h := hubsWithOps(t)
	direct, late := h.origin("bob", "dee"), h.spooled(h.origin("bob", "ops"), 1, "late")
	direct.Realm = group.InboxRealm
	stored := h.spooled(h.origin("bob", "ops"), 1, "a b")
	h.revokeSender("bob")
	h.answers(stored, "unauthenticated unauthenticated")
	h.answers(stored, "unauthenticated unauthenticated")
	h.answers(h.spooled(direct, 1, "c"), "unauthenticated")
	h.sees("ann", group.Inbox("ann"), "!a !b")
	h.sees("dee", group.Inbox("dee"), "!c")
	h.sees("ann", ops, "+ann +bob")

	h.now += 1e9
	h.must(h.writer().Delete(ops))
	h.create(nil, "cy", &proto.GroupChange_Create{})
	h.answers(late, "unauthenticated")
	h.sees("cy", group.Inbox("cy"), "not_found")
}

func TestARefusalThatNobodyHeardIsReportedOnce(t *testing.T) {
	h := hubsWithOps(t)
	cy := h.origin("cy", "ops")
	h.answers(words(cy, 1, "a b"), "denied denied")
	h.join(nil, "cy")
	for range 2 {
		h.answers(h.spooled(cy, 1, "a b c"), "denied denied 4")
	}
	h.sees("cy", group.Inbox("cy"), "!a !b")
}

func TestRefusalsAreReportedInWhateverOrderTheyComeAgain(t *testing.T) {
	h := hubsWithOps(t)
	cy := h.origin("cy", "ops")
	h.answers(words(cy, 1, "a b c"), "denied denied denied")
	for range 2 {
		h.answers(h.spooled(cy, 4, "d"), "denied")
		h.answers(h.spooled(cy, 2, "b"), "denied")
		h.answers(h.spooled(cy, 1, "a b c d"), "denied denied denied denied")
	}
	h.sees("cy", group.Inbox("cy"), "!d !b !a !c")
}

func TestADifferentMessageIsNoRepeat(t *testing.T) {
	h := hubsWithOps(t)
	bob := h.origin("bob", "ops")
	h.answers(words(bob, 1, "a b"), "3 4")
	h.answers(words(h.origin("ann", "ops"), 1, "x"), "5")
	h.answers(words(bob, 3, "c d"), "6 7")

	h.answers(words(bob, 1, "a"), "3")
	h.answers(words(bob, 2, "b c d"), "4 6 7")
	h.answers(words(bob, 2, "B"), "stop:conflict")
	movable := words(bob, 2, "b c D E")
	movable.Movable = true
	h.answers(movable, "4 6 diverged:4")
	h.answers(h.spooled(bob, 3, "c D E"), "6 stop:conflict")
	h.answers(h.spooled(bob, 6, "F"), "stop:conflict")
	h.answers(words(bob, 5, "e f"), "8 9")
	h.sees("ann", ops, "+ann +bob a b x c d e f")
	h.sees("bob", group.Inbox("bob"), "!D !E !F")
}

func TestASpooledBatchWaitsForTheInstanceBefore(t *testing.T) {
	h := hubsWithOps(t)
	first, second := h.spooled(h.origin("bob", "ops"), 1, "a b"), h.spooled(h.origin("bob", "ops"), 1, "c")
	done := h.origin("bob", "ops")
	h.answers(words(done, 1, "x"), "3")
	second.After = []*proto.GroupPlace{
		{Birth: done.Birth, Nonce: done.Nonce, Counter: 1},
		{Birth: first.Origin.Birth, Nonce: first.Origin.Nonce, Counter: 2},
	}
	h.answers(second, "resend")
	h.answers(first, "4 5")
	h.answers(second, "6")
}

func TestAPromptMessageTakesNoOlderOneIntoALaterGroup(t *testing.T) {
	h := hubsWithOps(t)
	o := h.origin("bob", "ops")
	prompt := words(o, 1, "prompt")
	prompt.Written = h.now
	stored := h.spooled(o, 2, "secret")
	h.now++
	h.must(h.writer().Delete(ops))
	h.create(nil, "cy", &proto.GroupChange_Create{Open: true})
	h.join(nil, "bob")
	h.answers(prompt, "3") // its sender was still waiting when the group was made
	h.answers(stored, "conflict")
	h.answers(h.spooled(o, 3, "since"), "4")
}
