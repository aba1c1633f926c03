package auction

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

// The paddles that running gives out.
const (
	annPaddle = firstPaddle + 1 + iota
	bobPaddle
	catPaddle
)

func confirmed(c *proto.AuctionAct_Confirmed) *proto.AuctionAct {
	return &proto.AuctionAct{Body: &proto.AuctionAct_Confirmed_{Confirmed: c}}
}

func hammerIf(lot string, expected *proto.AuctionRuling) *proto.AuctionAct {
	return confirmed(&proto.AuctionAct_Confirmed{Deed: &proto.AuctionAct_Confirmed_Close{Close: &proto.AuctionAct_Close{Lot: lot}}, Expect: expected})
}

func voidIf(id uint64, expected *proto.AuctionRuling) *proto.AuctionAct {
	return confirmed(&proto.AuctionAct_Confirmed{Deed: &proto.AuctionAct_Confirmed_Void{Void: void(id).GetVoid()}, Expect: expected})
}

func reopen(lot string) *proto.AuctionAct {
	return &proto.AuctionAct{Body: &proto.AuctionAct_Reopen{Reopen: lot}}
}

func soldTo(paddle uint64, price int64) *proto.AuctionRuling {
	return &proto.AuctionRuling{Status: proto.AuctionStanding_SOLD, Paddle: paddle, Price: price}
}

var (
	passed    = &proto.AuctionRuling{Status: proto.AuctionStanding_UNSOLD}
	stillOpen = &proto.AuctionRuling{Status: proto.AuctionStanding_OPEN}
)

func TestTheHammerFallsOnlyOnTheBidThatItNames(t *testing.T) {
	w := running(t, &proto.AuctionTerms{}, &proto.AuctionLot{Id: "1", Start: 100_00}, &proto.AuctionLot{Id: "2", Start: 100, Reserve: 500})
	w.bids("ann", "1", 100_00, Leading)
	late := w.bids("bob", "1", 150_00, Leading)
	w.fails(fault.Conflict, "boss", hammerIf("1", soldTo(annPaddle, 100_00)))
	w.fails(fault.Conflict, "boss", hammerIf("1", soldTo(0, 100_00)))
	w.fails(fault.Conflict, "boss", hammerIf("1", soldTo(annPaddle, 102_50)))
	w.fails(fault.Conflict, "boss", hammerIf("1", passed))
	w.fails(fault.Denied, "bob", hammerIf("1", soldTo(bobPaddle, 102_50)))
	w.fails(fault.Invalid, "boss", hammerIf("", passed))
	w.must("boss", void(late))
	w.bids("ann", "1", 200_00, Leading) // a higher maximum changes neither the buyer nor the price
	w.must("boss", hammerIf("1", soldTo(annPaddle, 100_00)))
	w.must("boss", hammerIf("1", soldTo(0, 100_00))) // as from a second desk
	w.fails(fault.Conflict, "boss", hammerIf("1", soldTo(bobPaddle, 102_50)))

	// A pass must not become a sale, nor a sale a pass.
	w.bids("ann", "2", 200, Leading)
	w.fails(fault.Conflict, "boss", hammerIf("2", soldTo(annPaddle, 100)))
	w.must("boss", edit(&proto.AuctionAct_Edit{Lot: "2", Reserve: new(int64(100))}))
	w.fails(fault.Conflict, "boss", hammerIf("2", passed))
	w.stands("sold ann 10000", "open ann 100")

	record := w.export(proto.Role_ROLE_HUB)
	if want := `"expects":"sold to paddle 1001 for 100.00 USD"`; !strings.Contains(record, want) || !strings.Contains(record, `"format":2`) {
		t.Errorf("the record lacks %s, or format 2:\n%s", want, record)
	}
	if _, err := Verify(strings.NewReader(strings.Replace(record, "for 100.00 USD", "for 101.00 USD", 1)), nil); err == nil {
		t.Error("a record verifies with another expected price than was signed")
	}
	w.verifies()
}

func TestAHammerCannotGuessASealedBid(t *testing.T) {
	w := running(t, &proto.AuctionTerms{Kind: proto.AuctionTerms_SEALED}, plain("1")...)
	id := w.bids("ann", "1", 700, Accepted)
	w.fails(fault.Invalid, "boss", hammerIf("1", soldTo(0, 600)))
	w.fails(fault.Invalid, "boss", hammerIf("1", soldTo(0, 700)))
	w.bids("bob", "1", 650, Accepted)
	if f, err := w.viewer("boss").IfVoided(id, w.now); err != nil || !proto.Equal(f, &proto.AuctionForecast{Lot: "1", Before: stillOpen, After: stillOpen}) {
		t.Errorf("the forecast for an open lot is %v, %v", f, err)
	}
}

func TestADeedThatWasHeldUpIsRefused(t *testing.T) {
	w := running(t, &proto.AuctionTerms{}, plain("1", "2")...)
	id := w.bids("ann", "1", 100, Leading)
	w.must("boss", hammerOn("2"))
	for _, c := range []*proto.AuctionAct_Confirmed{
		{Deed: &proto.AuctionAct_Confirmed_Reopen{Reopen: "2"}},
		{Deed: &proto.AuctionAct_Confirmed_Withdraw{Withdraw: "2"}},
		hammerIf("1", soldTo(annPaddle, 100)).GetConfirmed(),
		voidIf(id, passed).GetConfirmed(),
		hammerIf("", nil).GetConfirmed(),
	} {
		c.Until = w.now - 1
		w.fails(fault.Conflict, "boss", confirmed(c))

		// One that was in time keeps its answer, however late its sender hears it.
		c.Until = w.now
		signed := w.sign("boss", confirmed(c))
		w.submit(signed)
		w.pass(60 * second)
		if got := w.submit(signed).Outcome; got.Error != nil || !got.Duplicate {
			t.Errorf("the repeat of %v got %v", c, got)
		}
	}
	w.stands("unsold", "withdrawn")
	w.verifies()
}

func TestAVoidIsRefusedIfItsForecastNoLongerHolds(t *testing.T) {
	w := running(t, &proto.AuctionTerms{}, plain("1")...)
	w.bids("ann", "1", 500, Leading)
	second := w.bids("cat", "1", 700, Leading)
	top := w.bids("bob", "1", 900, Leading)
	w.must("boss", hammerOn("1"))
	w.fails(fault.Conflict, "boss", voidIf(top, stillOpen)) // it was confirmed before the hammer
	forecast, err := w.viewer("boss").IfVoided(top, w.now)
	if err != nil || forecast.Buyer != "cat" || forecast.After.Price != 550 || !proto.Equal(forecast.Before, soldTo(bobPaddle, 750)) {
		t.Fatalf("the forecast is %v, %v", forecast, err)
	}
	if _, err := w.viewer("ann").IfVoided(top, w.now); !errors.Is(err, fault.Denied) {
		t.Errorf("a bidder's forecast gives %v", err)
	}
	w.must("boss", void(second))
	w.fails(fault.Conflict, "boss", voidIf(top, forecast.After))
	w.must("boss", voidIf(top, soldTo(annPaddle, 100)))
	w.stands("sold ann 100")
	w.verifies()
}

func TestEveryForecastComesTrue(t *testing.T) {
	rng := rand.New(rand.NewPCG(11, 14))
	for round := range 40 {
		kind := proto.AuctionTerms_Kind(round % 4)
		l := &proto.AuctionLot{Id: "1", Reserve: 200 * rng.Int64N(4)}
		if kind == proto.AuctionTerms_ENGLISH {
			l.BuyNow = 900 * rng.Int64N(2)
		}
		w := running(t, &proto.AuctionTerms{Kind: kind}, l)
		var accepted []uint64
		for range 6 {
			who := []string{"ann", "bob", "cat"}[rng.IntN(3)]
			if o := w.must(who, bid(&proto.AuctionAct_Bid{Lot: "1", Amount: 100 * (1 + rng.Int64N(10))})); o.Verdict.Outcome != Refused {
				accepted = append(accepted, o.Step)
			}
		}
		w.must("boss", hammerOn("1"))
		for _, i := range rng.Perm(len(accepted)) {
			forecast, err := w.viewer("boss").IfVoided(accepted[i], w.now)
			if err != nil {
				t.Fatal(err)
			}
			w.must("boss", void(accepted[i]))
			if got := rulingOf(w.viewer("boss").lotAt(1)); !proto.Equal(got, forecast.After) {
				t.Fatalf("round %d: the forecast was %v, and the void left %v", round, forecast.After, got)
			}
		}
	}
}

func TestABidderFindsWhyTheirBidWasVoided(t *testing.T) {
	w := running(t, &proto.AuctionTerms{}, plain("1")...)
	id := w.bids("ann", "1", 500, Leading)
	w.must("boss", void(id))
	if got := w.look("ann").Lots[0].MyVoided; got.GetId() != id || got.GetAmount() != 500 || got.GetWhy() != "a slip" {
		t.Errorf("ann is shown %v", got)
	}
	if got := w.look("bob").Lots[0].MyVoided; got != nil {
		t.Errorf("bob is shown %v", got)
	}
	for who, want := range map[string]string{"ann": "a slip", "boss": "a slip", "bob": ""} {
		if page, err := w.viewer(who).Bids(&proto.AuctionFrame_Bids{Lot: "1"}); err != nil || page.Bids[0].Why != want {
			t.Errorf("%s's history is %v, %v", who, page, err)
		}
	}
}

func TestReopeningTakesBackAHammer(t *testing.T) {
	w := running(t, &proto.AuctionTerms{}, append(plain("1", "2"), &proto.AuctionLot{Id: "3", BuyNow: 900})...)
	w.bids("ann", "1", 500, Leading)
	w.fails(fault.Conflict, "boss", reopen("1"))
	w.must("boss", hammerOn("1"))
	w.bids("bob", "1", 700, "closed")
	w.fails(fault.Denied, "bob", reopen("1"))
	w.must("boss", reopen("1"))
	w.bids("bob", "1", 700, Leading)
	w.must("boss", &proto.AuctionAct{Body: &proto.AuctionAct_Withdraw{Withdraw: "2"}})
	w.bids("cat", "3", 900, Leading)
	w.fails(fault.Conflict, "boss", reopen("3"))
	w.fails(fault.NotFound, "boss", reopen("4"))
	if open := w.look("boss").Info.OpenLots; open != 1 {
		t.Errorf("%d lots are open", open)
	}
	if record := w.export(proto.Role_ROLE_HUB); !strings.Contains(record, `"kind":"reopen"`) {
		t.Errorf("the record has no reopening:\n%s", record)
	}
	w.stands("sold bob 550", "withdrawn", "sold cat 900")
	w.fails(fault.Conflict, "boss", reopen("1"))
	w.verifies()
}

func TestAReopenedLotGetsTimeAndClosesAgain(t *testing.T) {
	w := running(t, &proto.AuctionTerms{Closes: after(60), Stagger: 1000 * second}, plain("1", "2")...)
	w.bids("ann", "1", 500, Leading)
	w.pass(60 * second)
	w.must("boss", hammerOn("2"))
	w.stands("sold ann 100", "unsold")
	w.must("boss", reopen("1"))
	w.must("boss", reopen("2"))
	w.left(120, 1000)
	w.bids("bob", "1", 700, Leading)
	w.pass(120 * second)
	w.stands("sold bob 550", "open")
	w.pass(880 * second)
	if state := w.look("boss").Info.State; state != proto.AuctionInfo_CLOSED {
		t.Errorf("after its last lot, the auction is %v", state)
	}
	w.verifies()
}

func TestOpenedSealedBidsAreNotBidAgainst(t *testing.T) {
	w := running(t, &proto.AuctionTerms{Kind: proto.AuctionTerms_VICKREY}, plain("1")...)
	id := w.bids("ann", "1", 500, Accepted)
	w.must("boss", hammerOn("1"))
	w.fails(fault.Conflict, "boss", reopen("1"))
	w.must("boss", void(id))
	w.must("boss", reopen("1"))
	w.bids("bob", "1", 300, Accepted)
	w.verifies()
}

func TestUnderOlderRulesNothingNewIsTakenOrStored(t *testing.T) {
	w := olderWorld(t)
	w.create(&proto.AuctionTerms{}, plain("1")...)
	w.must("ann", join())
	w.must("boss", start())
	id := w.bids("ann", "1", 500, Leading)
	for _, act := range []*proto.AuctionAct{
		hammerIf("1", soldTo(0, 100)), reopen("1"), call("1", proto.AuctionBlock_ONCE, 0), merge(41, annPaddle), charge(10, 0), pay(annPaddle, 1), collect(annPaddle),
	} {
		signed := w.sign("boss", act)
		if _, err := Vet(w.tx, identity.Pin(w.authority), "boss", []*proto.Signed{signed}); !errors.Is(err, fault.Conflict) {
			t.Errorf("before it is proposed, %v gives %v", act, err)
		}
		if w.submit(signed).Outcome.Error == nil || recall(w.tx, signed, act) != nil {
			t.Errorf("%v was taken or remembered", act)
		}
	}
	w.must("boss", void(id))
	v := w.viewer("ann")
	if s := w.look("ann"); s.Confirms || s.Lots[0].MyVoided != nil || v.Bytes != 0 || slices.Collect(v.bids(v.lotAt(1), 0))[0].Why != "" {
		t.Errorf("the state has what an older hub's lacks: %v, %v", s, v.AuctionState)
	}
	if record := w.export(proto.Role_ROLE_HUB); !strings.Contains(record, `"format":1`) {
		t.Errorf("an older baton could verify this record, but is told otherwise: %.200s", record)
	}
}
