package auction

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/identity"
)

// amend changes an identity, as an admin might.
func (w *world) amend(who string, change func(*proto.Identity)) {
	id := identity.Find(w.tx, who)
	change(id)
	identity.Change(w.tx, id)
}

func promote(id *proto.Identity) { id.Role = proto.Role_ROLE_ADMIN }

// gives has dan, as an admin, give the auction to somebody.
func (w *world) gives(heir string) error {
	order := &proto.AuctionOrder{Auction: "sale", Body: &proto.AuctionOrder_Owner{Owner: heir}}
	signed, err := w.creds["dan"].Seal(identity.ForOrder, &proto.Order{Id: identity.Random(16), Body: &proto.Order_Auction{Auction: order}})
	if err != nil {
		w.Fatal(err)
	}
	return Obey(w.tx, w.now, hubside.Begin(w.tx, w.now), signed, order).Err
}

func TestANewOwnerIsAStepOfTheRecord(t *testing.T) {
	w := running(t, &proto.AuctionTerms{}, plain("1")...)
	w.amend("dan", promote)
	w.amend("cat", func(id *proto.Identity) { id.Rights = []string{"lock:*"} })
	desk := bytes.Repeat([]byte{7}, 32)
	w.must("boss", &proto.AuctionAct{Body: &proto.AuctionAct_Link_{Link: &proto.AuctionAct_Link{Key: desk, Kind: proto.AuctionLink_DESK}}})
	w.must("dan", join()) // a bidder still cannot read what an owner can
	for heir, want := range map[string]fault.Code{"dan": fault.Denied, "cat": fault.Denied, "eve": fault.NotFound, "": fault.Invalid} {
		if err := w.gives(heir); !errors.Is(err, want) {
			t.Errorf("giving it to %q gives %v, not %s", heir, err, want)
		}
	}

	if err := w.gives("ann"); err != nil {
		t.Fatal(err)
	}
	w.fails(fault.Denied, "boss", hammerOn("1"))
	w.fails(fault.Denied, "boss", erase())
	if _, err := findLink(w.tx, w.now, desk); err == nil {
		t.Error("the former owner's link to the desk still works")
	}
	w.must("ann", invite(true, "dan"))
	if err := errors.Join(w.gives("dan"), w.gives("boss")); err != nil {
		t.Fatal(err)
	}

	record := w.export(proto.Role_ROLE_HUB)
	if !strings.Contains(record, `"kind":"owner"`) {
		t.Errorf("the record has no new owner:\n%s", record)
	}
	if _, err := Verify(strings.NewReader(strings.Replace(record, `"owner":"ann"`, `"owner":"bob"`, 1)), nil); err == nil {
		t.Error("a record verifies with another owner than the admin named")
	}
	w.verifies()
}

func TestANewOwnerLeavesAClosedRecordAsItIs(t *testing.T) {
	w := running(t, &proto.AuctionTerms{}, plain("1")...)
	w.amend("dan", promote)
	w.must("boss", hammerOn(""))
	before := w.viewer("boss")
	if err := w.gives("ann"); err != nil {
		t.Fatal(err)
	}
	if _, head, err := w.viewer("ann").Record(0); err != nil || !bytes.Equal(head.Hash, before.Hash) {
		t.Errorf("the new owner's record ends at %v, %v", head, err)
	}
	if err := w.gives("boss"); err != nil {
		t.Fatal(err)
	}
	w.verifies()
}

func TestSizesAreCountedAcrossAnUpgrade(t *testing.T) {
	w := olderWorld(t)
	w.amend("dan", promote)
	w.create(&proto.AuctionTerms{InvitedOnly: true, SoftClose: second}, plain("1")...)
	w.must("boss", invite(false, "ann"))
	w.must("ann", join())
	before := Size(w.tx, "sale")
	w.upgrade()
	if after := Size(w.tx, "sale"); after != before || after == 0 {
		t.Errorf("the upgrade changes the size from %d to %d", before, after)
	}
	w.must("boss", add(nil, &proto.AuctionLot{Id: "2", Description: strings.Repeat("x", 10_000)}))
	size, v := Size(w.tx, "sale"), w.viewer("boss")
	if v.Bytes != v.measure() || size < before+20_000 { // once in the record, and once in an event
		t.Errorf("the size is %d, of which %d are counted for a record of %d", size, v.Bytes, v.measure())
	}

	for who, want := range map[string]uint64{"dan": size, "boss": size, "ann": 0} {
		if list := List(w.tx, who, "").Auctions; len(list) != 1 || list[0].Bytes != want {
			t.Errorf("%s lists %v; want %d bytes", who, list, want)
		}
	}
	if outline, others := List(w.tx, "dan", "").Auctions[0], List(w.tx, "bob", "").Auctions; outline.Terms.SoftClose != 0 || len(others) != 0 {
		t.Errorf("of those who cannot read it, an admin gets %v, and a user %v", outline, others)
	}
}
