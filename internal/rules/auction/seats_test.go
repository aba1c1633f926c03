package auction

import (
	"crypto/ed25519"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/identity"
)

func remove(who string) *proto.AuctionAct {
	return &proto.AuctionAct{Body: &proto.AuctionAct_Remove{Remove: who}}
}

func link(key ed25519.PrivateKey, kind proto.AuctionLink_Kind, paddle uint64) *proto.AuctionAct {
	return &proto.AuctionAct{Body: &proto.AuctionAct_Link_{Link: &proto.AuctionAct_Link{Key: identity.Public(key), Kind: kind, Paddle: paddle}}}
}

func TestOnlyStaffManage(t *testing.T) {
	w := running(t, &proto.AuctionTerms{}, plain("1")...)
	id := w.bids("bob", "1", 100, Leading)
	none := &proto.AuctionAct_Plain{}
	for _, act := range []*proto.AuctionAct{
		void(id), hammerOn("1"), hammerOn(""), start(), add(nil, plain("2")...), edit(&proto.AuctionAct_Edit{Lot: "1"}), erase(),
		invite(false, "dan"), remove("bob"), link(identity.NewKey(), proto.AuctionLink_GUESTS, 0),
		bid(&proto.AuctionAct_Bid{Lot: "1", Amount: 900, Bidder: "bob"}),
		{Body: &proto.AuctionAct_Pause{Pause: none}}, {Body: &proto.AuctionAct_Resume{Resume: none}},
		{Body: &proto.AuctionAct_Withdraw{Withdraw: "1"}}, {Body: &proto.AuctionAct_Unlink_{Unlink: &proto.AuctionAct_Unlink{}}},
		{Body: &proto.AuctionAct_Extend_{Extend: &proto.AuctionAct_Extend{Lot: "1", Closes: after(1)}}},
	} {
		w.fails(fault.Denied, "ann", act)
	}
	w.must("boss", invite(true, "ann", "cat"))
	for _, act := range []*proto.AuctionAct{erase(), invite(true, "bob"), remove("cat"), link(identity.NewKey(), proto.AuctionLink_DESK, 0)} {
		w.fails(fault.Denied, "ann", act)
	}
	w.must("ann", void(id))
	w.must("boss", remove("ann"))
	w.fails(fault.Denied, "ann", hammerOn("1"))
	w.verifies()
}

func TestWhoMayBid(t *testing.T) {
	w := newWorld(t)
	w.create(&proto.AuctionTerms{InvitedOnly: true, NoLateJoin: true}, plain("1")...)
	w.fails(fault.Denied, "ann", join())
	w.fails(fault.NotFound, "boss", invite(false, "ann", "nobody"))
	if listed := List(w.tx, "ann", ""); len(listed.Auctions) != 0 {
		t.Errorf("one who is not invited sees %v", listed)
	}
	w.must("boss", invite(false, "ann", "bob"))
	tooSoon := w.sign("ann", bid(&proto.AuctionAct_Bid{Lot: "1", Amount: 100}))
	refusal := w.submit(tooSoon).Outcome.Error
	w.must("ann", join())
	w.must("boss", start())
	if again := w.submit(tooSoon).Outcome; refusal == nil || !proto.Equal(again.Error, refusal) {
		t.Errorf("a bid that got %v got %v once its bidder had joined", refusal, again)
	}
	w.fails(fault.Denied, "bob", join())

	w.offers("boss", &proto.AuctionAct_Bid{Lot: "1", Amount: 200, Bidder: "1001"}, Leading)
	w.bids("ann", "1", 200, "not_raised") // that paddle is hers
	w.must("boss", remove("1001"))
	w.fails(fault.Denied, "ann", bid(&proto.AuctionAct_Bid{Lot: "1", Amount: 300}))
	w.fails(fault.Denied, "ann", join())
	w.offers("boss", &proto.AuctionAct_Bid{Lot: "1", Amount: 300, Bidder: "ann"}, "removed")
	w.must("boss", invite(false, "ann"))
	w.must("ann", join())
	w.verifies()
	w.stands("sold ann 100")
}

// guest opens a link with a new key.
func (w *world) guest(link ed25519.PrivateKey, name string) (string, error) {
	pin, key := identity.Pin(w.authority), identity.NewKey()
	e := &proto.AuctionEnrol{LinkKey: identity.Public(link), Key: identity.Public(key), Name: name, Contact: "555 0100"}
	e.Signature = identity.Sign(link, ForLink, pin, e.Key, []byte(e.Name), []byte(e.Contact))
	if err := VetEnrol(w.tx, pin, e); err != nil {
		return "", err
	}
	command := &proto.AuctionCommand{Body: &proto.AuctionCommand_Enrol{Enrol: e}}
	first, again := w.apply(command), w.apply(command)
	if !proto.Equal(first.Guest, again.Guest) || (first.Err == nil) != (again.Err == nil) {
		w.Fatalf("an enrolment gave %v, and its repeat %v", first, again)
	}
	if first.Err == nil {
		w.creds[first.Guest.Name] = &identity.Creds{Name: first.Guest.Name, Pin: pin, Seed: key.Seed()}
	}
	return first.Guest.GetName(), first.Err
}

func TestGuestsAndTheirLinks(t *testing.T) {
	w := running(t, &proto.AuctionTerms{}, plain("1")...)
	admitted := func(link ed25519.PrivateKey, name string) string {
		t.Helper()
		who, err := w.guest(link, name)
		if err != nil {
			t.Fatal(err)
		}
		return who
	}
	refused := func(link ed25519.PrivateKey, why string) {
		t.Helper()
		if _, err := w.guest(link, "Eve"); !errors.Is(err, fault.Unidentified) {
			t.Errorf("a link that is %s gives %v", why, err)
		}
	}
	door, desk, rekey, stale := identity.NewKey(), identity.NewKey(), identity.NewKey(), identity.NewKey()
	refused(door, "unknown")
	w.must("boss", link(door, proto.AuctionLink_GUESTS, 0))
	w.must("boss", link(desk, proto.AuctionLink_DESK, 0))
	w.must("boss", link(stale, proto.AuctionLink_DESK, 0))
	zoe, twin, clerk := admitted(door, "Zoë"), admitted(door, "Zoë"), admitted(desk, "")
	refused(desk, "spent")
	if rights := identity.Find(w.tx, clerk).Rights; zoe == twin || !slices.Equal(rights, []string{"auction:sale"}) {
		t.Errorf("the guests are %s and %s, and the clerk has the rights %q", zoe, twin, rights)
	}
	w.bids(zoe, "1", 500, Leading)
	w.fails(fault.Denied, zoe, hammerOn("1"))

	oldPhone := w.creds[zoe]
	w.fails(fault.NotFound, clerk, link(rekey, proto.AuctionLink_REKEY, w.look("ann").Seat.Paddle))
	w.must(clerk, link(rekey, proto.AuctionLink_REKEY, w.look(zoe).Seat.Paddle))
	if admitted(rekey, "") != zoe || w.look(zoe).Lots[0].MyAmount != 500 {
		t.Errorf("on her new phone she sees %v", w.look(zoe))
	}
	refused(rekey, "spent")
	w.bids(zoe, "1", 600, Leading)
	w.creds[zoe], oldPhone = oldPhone, w.creds[zoe]
	w.fails(fault.Unidentified, zoe, bid(&proto.AuctionAct_Bid{Lot: "1", Amount: 700}))
	w.creds[zoe] = oldPhone

	w.pass(onceLife + 1)
	refused(stale, "expired")
	w.must(clerk, &proto.AuctionAct{Body: &proto.AuctionAct_Unlink_{Unlink: &proto.AuctionAct_Unlink{Key: identity.Public(door)}}})
	refused(door, "revoked")
	w.verifies()
	w.stands("sold Zoë (paddle 1004) 100")
	if seen := w.look(twin).String() + w.look("ann").Lots[0].String() + w.export(proto.Role_ROLE_HUB); strings.Count(seen, "555 0100") != 1 || strings.Count(seen, "Zoë") != 1 {
		t.Errorf("a guest's name or contact is known to others:\n%s", seen)
	}

	w.must("boss", erase())
	if !identity.Find(w.tx, zoe).Revoked {
		t.Error("a guest outlives the auction")
	}
	for key := range w.tx.Scan(contents, contents.End()) {
		t.Fatalf("a deleted auction leaves %q", key)
	}
}

func TestARestoreVoidsLinksAndKeepsGuests(t *testing.T) {
	w := running(t, &proto.AuctionTerms{}, plain("1")...)
	door := identity.NewKey()
	w.must("boss", link(door, proto.AuctionLink_GUESTS, 0))
	zoe, err := w.guest(door, "Zoë")
	if err != nil {
		t.Fatal(err)
	}
	Restore(w.tx, w.now, hubside.Begin(w.tx, w.now))
	if _, err := w.guest(door, "Eve"); !errors.Is(err, fault.Unidentified) {
		t.Errorf("a link that may have been revoked after the backup gives %v", err)
	}
	if w.look(zoe).Seat.GetPaddle() == 0 {
		t.Error("a guest from before the backup has lost her paddle")
	}
}
