package auction

import (
	"errors"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

// bearer replaces an identity's credentials with a new bearer key.
func (w *world) bearer(who string, k *proto.BearerKey) {
	text, hash := identity.NewBearerKey(who)
	k.Hash = hash
	key, err := identity.ParseBearerKey(text, identity.Pin(w.authority))
	if err == nil {
		err = identity.ChangeKeys(w.tx, w.now, who, &proto.KeyChange{Name: who, Body: &proto.KeyChange_Create{Create: k}})
	}
	if w.creds[who] = key; err != nil {
		w.Fatal(err)
	}
}

func bearerBid(amount int64) *proto.AuctionAct {
	act := bid(&proto.AuctionAct_Bid{Lot: "1", Amount: amount})
	act.Bearer = true
	return act
}

func TestTheRecordShowsABidByBearerKey(t *testing.T) {
	w := running(t, &proto.AuctionTerms{}, plain("1")...)
	w.bids("ann", "1", 500, Leading)
	w.bearer("bob", &proto.BearerKey{Lifetime: second})
	w.must("bob", bearerBid(900))
	w.pass(second)
	w.fails(fault.Unidentified, "bob", bearerBid(1900))
	w.bearer("cat", &proto.BearerKey{Rights: []string{"auction:other"}})
	w.fails(fault.Denied, "cat", bearerBid(1900))

	record, pin := w.export(proto.Role_ROLE_HUB), identity.Pin(w.authority)
	if got, err := Verify(strings.NewReader(record), pin); err != nil || got.Bids != 2 || got.BearerBids != 1 {
		t.Errorf("the record gives %+v, %v", got, err)
	}
	disguised := strings.Replace(record, `"signed_by":"bearer_key"`, `"signed_by":"bidder"`, 1)
	if _, err := Verify(strings.NewReader(disguised), pin); err == nil {
		t.Error("a bid by bearer key passes for the bidder's own")
	}
}

func TestAnAuctionCanRefuseBidsByBearerKey(t *testing.T) {
	w := running(t, &proto.AuctionTerms{SignedOnly: true}, plain("1")...)
	w.bearer("bob", &proto.BearerKey{})
	w.fails(fault.Denied, "bob", bearerBid(900))
	w.bids("ann", "1", 500, Leading)
	w.verifies()
}

func TestABearerKeyDoesNoMoreThanItSays(t *testing.T) {
	w := running(t, &proto.AuctionTerms{}, plain("1")...)
	w.bearer("boss", &proto.BearerKey{})
	w.creds["ann"] = &identity.Creds{Name: "ann", Pin: w.creds["boss"].Pin, Seed: w.creds["boss"].Seed, Bearer: true}
	floor, closing := bearerBid(900), hammerOn("")
	floor.GetBid().Bidder, closing.Bearer = "41", true
	for _, c := range []struct {
		who  string
		act  *proto.AuctionAct
		want error
	}{
		{"boss", bearerBid(900), nil},
		{"boss", bid(&proto.AuctionAct_Bid{Lot: "1", Amount: 900}), fault.Denied},
		{"boss", floor, fault.Denied},
		{"boss", closing, fault.Denied},
		{"ann", bearerBid(900), fault.Unidentified},
	} {
		if _, err := Vet(w.tx, identity.Pin(w.authority), c.who, []*proto.Signed{w.sign(c.who, c.act)}); !errors.Is(err, c.want) {
			t.Errorf("%s: %v got %v; want %v", c.who, c.act, err, c.want)
		}
	}
}
