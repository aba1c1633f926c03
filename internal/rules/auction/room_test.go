package auction

// These test what a live room needs: calls, pledges, bidders' names and merges, and a catalogue's corrections.

import (
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

func call(lot string, kind proto.AuctionBlock_Call, version uint64) *proto.AuctionAct {
	return &proto.AuctionAct{Body: &proto.AuctionAct_Call_{Call: &proto.AuctionAct_Call{Lot: lot, Call: kind, Version: version}}}
}

func merge(from, into uint64) *proto.AuctionAct {
	return &proto.AuctionAct{Body: &proto.AuctionAct_Merge_{Merge: &proto.AuctionAct_Merge{From: from, Into: into}}}
}

func withdraw(lot string) *proto.AuctionAct {
	return &proto.AuctionAct{Body: &proto.AuctionAct_Withdraw{Withdraw: lot}}
}

func update(lots ...*proto.AuctionLot) *proto.AuctionAct {
	return &proto.AuctionAct{Body: &proto.AuctionAct_Add_{Add: &proto.AuctionAct_Add{Lots: lots, Update: true}}}
}

// floor enters a maximum for a bidder, and returns their paddle.
func (w *world) floor(lot, bidder string, amount int64) uint64 {
	w.Helper()
	return w.must("boss", bid(&proto.AuctionAct_Bid{Lot: lot, Amount: amount, Bidder: bidder})).Verdict.Paddle
}

func roof() *proto.AuctionLot { return &proto.AuctionLot{Id: "roof", Pledges: []int64{50_00, 100_00}} }

func TestABidCancelsACall(t *testing.T) {
	w := running(t, &proto.AuctionTerms{}, plain("1", "2")...)
	holds := func() bool {
		s := w.look("bob")
		return s.Block.Call != proto.AuctionBlock_NONE && s.Block.Version == s.Lots[0].Standing.Version
	}
	seen := w.bids("ann", "1", 500, Leading)
	w.fails(fault.Denied, "ann", call("1", proto.AuctionBlock_ONCE, 0))
	w.must("boss", call("1", proto.AuctionBlock_ONCE, seen))
	w.bids("bob", "1", 1, "too_low")
	if !holds() {
		t.Error("the call does not hold")
	}
	w.bids("bob", "1", 300, Outbid)
	if holds() {
		t.Error("the call holds after a bid")
	}
	w.fails(fault.Conflict, "boss", call("1", proto.AuctionBlock_TWICE, seen))
	w.must("boss", hammerOn("1"))
	w.fails(fault.Conflict, "boss", call("1", proto.AuctionBlock_TWICE, 0))
	w.must("boss", call("2", proto.AuctionBlock_NONE, 0))
	w.must("boss", call("2", proto.AuctionBlock_PASS, 0))
	if block := w.look("ann").Block; block.Lot != "2" || block.Previous != "1" {
		t.Errorf("the block is %v", block)
	}
	w.verifies()
}

func TestEveryPledgeStandsAndIsBilledWithNothingOnTop(t *testing.T) {
	for _, kind := range []proto.AuctionTerms_Kind{proto.AuctionTerms_ENGLISH, proto.AuctionTerms_VICKREY} {
		w := running(t, &proto.AuctionTerms{Kind: kind}, roof())
		w.must("boss", charge(100_000, 100_000))
		w.bids("ann", "roof", 100_00, Accepted)
		w.bids("ann", "roof", 50_00, Accepted)
		w.bids("bob", "roof", 75_00, "not_offered")
		slip := w.bids("bob", "roof", 100_00, Accepted)
		w.floor("roof", "41", 50_00)
		w.stands("open  30000")
		w.fails(fault.Conflict, "boss", edit(&proto.AuctionAct_Edit{Lot: "roof", Pledges: &proto.AuctionAct_Amounts{}}))
		w.fails(fault.Invalid, "boss", add(nil, &proto.AuctionLot{Id: "2", Start: 1, Pledges: []int64{5}}))
		w.fails(fault.Invalid, "boss", add(nil, &proto.AuctionLot{Id: "2", Pledges: []int64{5, 5}}))
		w.must("boss", withdraw("roof"))
		w.invoices()
		w.must("boss", reopen("roof"))
		w.must("boss", hammerOn("roof"))
		w.must("boss", void(slip))
		w.stands("sold  20000")
		w.invoices("41,41,,roof,50.00,0.00,0.00,50.00,0.00,50.00", "1001,ann,,roof,150.00,0.00,0.00,150.00,0.00,150.00")
		w.verifies()
	}
}

func TestANameIsOneBidderHoweverItIsTyped(t *testing.T) {
	w := running(t, &proto.AuctionTerms{}, plain("1")...)
	grey := w.floor("1", "Mrs Grey", 200)
	for i, name := range []string{"mrs grey", " MRS  GREY", "Ｍrs\u00A0Grey"} {
		if got := w.floor("1", name, int64(300+i)); got != grey {
			t.Errorf("%q has paddle %d, not %d", name, got, grey)
		}
	}
	if w.floor("1", "Mrs Gréy", 900) == grey {
		t.Error("another name has the same paddle")
	}
	w.verifies()
}

func TestMergedPaddlesDoNotBidAgainstEachOther(t *testing.T) {
	w := running(t, &proto.AuctionTerms{}, append(plain("1", "2", "3"), roof())...)
	w.bids("bob", "1", 10_00, Leading)
	w.floor("1", "41", 90_00)
	w.bids("ann", "1", 50_00, Outbid)
	w.bids("ann", "2", 20_00, Leading)
	w.sells("2", "41", 30_00)
	w.floor("3", "41", 7_00)
	w.floor("roof", "41", 50_00)
	w.bids("ann", "roof", 100_00, Accepted)
	paid := w.must("boss", pay(41, 10_00)).Payment
	w.must("boss", collect(41))

	w.fails(fault.Denied, "ann", merge(41, annPaddle))
	w.fails(fault.Conflict, "boss", merge(annPaddle, 41))
	w.fails(fault.Conflict, "boss", merge(41, firstPaddle))
	w.fails(fault.Invalid, "boss", merge(41, 41))
	w.fails(fault.NotFound, "boss", merge(41, 7))
	w.must("boss", merge(41, annPaddle))
	w.fails(fault.Conflict, "boss", merge(41, bobPaddle))
	w.stands("open ann 1050", "sold ann 3000", "open ann 100", "open  15000")
	if mine := w.look("ann").Lots[0].MyAmount; mine != 90_00 {
		t.Errorf("ann's maximum is %d", mine)
	}
	if got := w.floor("3", "41", 8_00); got != annPaddle {
		t.Errorf("a bid for the old paddle goes to %d", got)
	}
	w.invoices("1001,ann,,2 roof,180.00,0.00,0.00,180.00,10.00,170.00")
	if w.bill("boss", 41).Uncollected != 0 {
		t.Error("the merge forgot what was collected")
	}
	w.must("boss", voidPayment(annPaddle, paid))
	if record := w.export(proto.Role_ROLE_HUB); !strings.Contains(record, `"paddle":41,"into":1001`) {
		t.Errorf("the record has no merge:\n%s", record)
	}
	w.verifies()
}

func TestALotThatIsReopenedAfterAMergeIsPricedAgain(t *testing.T) {
	w := running(t, &proto.AuctionTerms{}, append(plain("1", "2"), &proto.AuctionLot{Id: "3", Start: 100, Reserve: 80_00})...)
	for _, lot := range []string{"1", "2"} {
		w.bids("bob", lot, 10_00, Leading)
		w.floor(lot, "7", 100_00)
		w.floor(lot, "8", 200_00)
	}
	w.floor("3", "7", 100_00)
	eased := int64(50_00)
	w.must("boss", edit(&proto.AuctionAct_Edit{Lot: "3", Reserve: &eased}))
	for _, lot := range []string{"1", "2", "3"} {
		w.must("boss", hammerOn(lot))
	}
	w.must("boss", merge(7, 8))
	w.must("boss", reopen("2"))
	w.must("boss", reopen("3"))
	w.stands("sold 8 10250", "open 8 1050", "open 8 8000")
	w.verifies()
}

func TestAMergeAfterTheCloseJoinsOnlyTheBills(t *testing.T) {
	w := running(t, &proto.AuctionTerms{}, plain("1", "2", "3")...)
	w.sells("1", "41", 1_00)
	w.sells("2", "42", 2_00)
	w.sells("3", "ann", 4_00)
	w.must("boss", hammerOn(""))
	w.must("boss", merge(41, 42))
	w.must("boss", merge(42, annPaddle))
	w.stands("sold 41 100", "sold 42 200", "sold ann 400")
	w.must("boss", pay(41, 7_00))
	w.invoices("1001,ann,,1 2 3,7.00,0.00,0.00,7.00,7.00,0.00")
	w.verifies()
}

func TestACorrectedCatalogueIsTakenWholeOrNotAtAll(t *testing.T) {
	w := running(t, &proto.AuctionTerms{}, plain("1", "2")...)
	w.bids("ann", "2", 500, Leading)
	vase := &proto.AuctionLot{Id: "1", Title: "Vase", Start: 300, Reserve: 400}
	w.fails(fault.Conflict, "boss", update(vase, &proto.AuctionLot{Id: "3"}, &proto.AuctionLot{Id: "2", Start: 200}))
	w.fails(fault.Exists, "boss", add(nil, vase))
	w.must("boss", update(vase, &proto.AuctionLot{Id: "3"}, &proto.AuctionLot{Id: "2", Title: "Jug", Start: 100}))
	if lots := w.look("boss").Lots; len(lots) != 3 || !proto.Equal(lots[0].Lot, vase) || lots[1].Lot.Title != "Jug" {
		t.Errorf("the lots are %v", lots)
	}
	w.stands("open", "open ann 100", "open")
	w.verifies()
}

func TestAWithdrawnLotComesBackWithItsSecretsAndItsTime(t *testing.T) {
	w := newWorld(t)
	w.create(&proto.AuctionTerms{Kind: proto.AuctionTerms_SEALED, Closes: after(600), Stagger: 60 * second}, plain("1", "2")...)
	w.must("ann", join())
	w.must("boss", withdraw("2"))
	w.must("boss", reopen("2"))
	w.must("boss", start())
	w.left(600, 660)
	w.bids("ann", "1", 500, Accepted)
	w.must("boss", withdraw("1"))
	if page, err := w.viewer("boss").Bids(&proto.AuctionFrame_Bids{Lot: "1"}); err != nil || page.Bids[0].HasAmount {
		t.Errorf("staff see %v, %v", page, err)
	}
	w.must("boss", reopen("1"))
	w.pass(600 * second)
	w.stands("sold ann 500", "open")
	w.verifies()
}

func TestASaleThatSpansAnUpgrade(t *testing.T) {
	w := olderWorld(t)
	w.create(&proto.AuctionTerms{}, append(plain("1", "2"), roof())...)
	w.must("boss", start())
	// An older hub passes over the new fields, and tells names apart by case.
	w.fails(fault.Exists, "boss", update(plain("1")...))
	if l := w.look("boss").Lots[2]; l.Standing.Pledge || l.Lot.Pledges != nil {
		t.Errorf("an older hub would not have %v", l)
	}
	grey := w.floor("1", "Mrs Grey", 500)
	other := w.floor("1", "mrs grey", 300)
	w.must("boss", hammerOn("1"))
	for _, part := range []string{foldedPart, bidOnPart} {
		table := w.viewer("boss").part(part)
		for key := range w.tx.Scan(table, table.End()) {
			t.Errorf("an older hub would not have the key %q", key)
		}
	}

	w.upgrade()
	if got := []uint64{w.floor("2", "mrs grey", 200), w.floor("2", "MRS GREY", 900)}; other == grey || !slices.Equal(got, []uint64{other, grey}) {
		t.Errorf("the names had %d and %d, and now have %v", other, grey, got)
	}
	w.must("boss", merge(other, grey))
	w.must("boss", hammerOn("2"))
	w.invoices("1001,Mrs Grey,,1 2,4.25,0.00,0.00,4.25,0.00,4.25")
	w.verifies()
}
