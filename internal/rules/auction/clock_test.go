package auction

import (
	"fmt"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

func TestOnlyAnAcceptedBidExtendsItsLot(t *testing.T) {
	w := running(t, &proto.AuctionTerms{Closes: after(60), Stagger: 5 * second, SoftClose: 20 * second}, plain("1", "2", "3")...)
	w.pass(39 * second)
	early := w.sign("ann", bid(&proto.AuctionAct_Bid{Lot: "1", Amount: 500}))
	w.submit(early)
	w.left(21, 26, 31)
	w.pass(16 * second)
	w.bids("bob", "1", 101, "too_low")
	w.bids("ann", "1", 500, "not_raised")
	if !w.submit(early).Outcome.Duplicate {
		t.Error("a repeated bid is not called a duplicate")
	}
	w.left(5, 10, 15)
	w.bids("bob", "1", 200, Outbid)
	w.left(20, 10, 15)

	w.now += 10*second - 1
	w.bids("ann", "2", 100, Leading)
	w.now += 5*second + 1
	w.bids("ann", "3", 100, "closed") // at the very moment, and before any tick
	w.stands("open ann 225", "open ann 100", "unsold")
	w.pass(5 * second)
	w.pass(10 * second)
	w.stands("sold ann 225", "sold ann 100", "unsold")
	if state := w.look("ann").Info.State; state != proto.AuctionInfo_CLOSED || Next(w.tx).Due != 0 {
		t.Errorf("after its last lot the auction is %v, and due at %d", state, Next(w.tx).Due)
	}
	w.fails(fault.Conflict, "boss", start())
	w.fails(fault.Conflict, "boss", add(nil, plain("4")...))
	w.bids("ann", "1", 900, "closed")
	w.verifies()
}

func TestAPauseStopsTheClocks(t *testing.T) {
	w := running(t, &proto.AuctionTerms{Closes: after(60)}, plain("1", "2")...)
	w.pass(50 * second)
	w.must("boss", &proto.AuctionAct{Body: &proto.AuctionAct_Pause{Pause: &proto.AuctionAct_Plain{}}})
	w.pass(3600 * second)
	w.bids("ann", "1", 100, "paused")
	w.must("boss", &proto.AuctionAct{Body: &proto.AuctionAct_Extend_{Extend: &proto.AuctionAct_Extend{Lot: "2", Closes: after(7)}}})
	w.must("boss", add(after(30), plain("3")...))
	w.term++
	w.pass(3600 * second)
	w.must("boss", &proto.AuctionAct{Body: &proto.AuctionAct_Resume{Resume: &proto.AuctionAct_Plain{}}})
	w.left(10, 17, 30)
	w.must("boss", &proto.AuctionAct{Body: &proto.AuctionAct_Withdraw{Withdraw: "3"}})
	w.bids("ann", "3", 100, "withdrawn")
	w.pass(10 * second)
	w.stands("unsold", "open", "withdrawn")
	w.verifies()
}

func TestAnOutageExtendsTheLotsThatItCovered(t *testing.T) {
	for softClose, window := range map[int64]int64{0: 30, 45: 45} {
		w := running(t, &proto.AuctionTerms{Closes: after(60), Stagger: 2 * second, SoftClose: softClose * second}, plain("1", "2", "3", "4")...)
		w.pass(61 * second)
		w.now, w.term = w.now+4*second, w.term+1
		w.bids("ann", "2", 100, Leading) // it reaches the new leader before the leader's own tick does
		w.left(-5, window, window, 1)
		w.pass(second)
		w.stands("unsold", "open ann 100", "open", "unsold")

		w.pass(3600 * second) // the same leader, which has slept
		w.stands("unsold", "open ann 100", "open", "unsold")
		w.pass(window * second)
		w.stands("unsold", "sold ann 100", "unsold", "unsold")
		w.verifies()
	}
}

func TestATickFromBeforeAnOutageClosesNothingInIt(t *testing.T) {
	w := running(t, &proto.AuctionTerms{Closes: after(60), Stagger: 2 * second}, plain("1", "2")...)
	delayed := &proto.AuctionCommand_Clock{Term: w.term, Until: w.now + 60*second}
	w.now, w.term = w.now+65*second, w.term+1
	w.apply(&proto.AuctionCommand{Body: &proto.AuctionCommand_Clock_{Clock: delayed}})
	w.pass(0)
	w.stands("unsold", "open")
	w.left(-5, 30)
}

func numbered(n int) (ids []string) {
	for i := range n {
		ids = append(ids, fmt.Sprint(i))
	}
	return ids
}

func TestALargeCloseEndsAllBiddingAtOnce(t *testing.T) {
	ids := numbered(closesPerTick + 1)
	w, last := running(t, &proto.AuctionTerms{}, plain(ids...)...), ids[closesPerTick]
	id := w.bids("ann", last, 100, Leading)
	w.must("boss", &proto.AuctionAct{Body: &proto.AuctionAct_Pause{Pause: &proto.AuctionAct_Plain{}}})
	w.must("boss", hammerOn(""))
	w.bids("bob", last, 900, "closed")
	w.fails(fault.Conflict, "boss", void(id))
	if info := w.look("boss").Info; info.OpenLots != 1 || info.State == proto.AuctionInfo_CLOSED {
		t.Fatalf("one step left the auction as %v", info)
	}
	w.term++
	w.pass(second)
	if s := w.look("boss"); s.Info.State != proto.AuctionInfo_CLOSED || s.Lots[closesPerTick].Standing.Winner != "ann" || Next(w.tx).Due != 0 {
		t.Errorf("a tick left the auction as %v", s.Info)
	}
	w.verifies()
}

func TestManyLotsCloseInPartsAtOneTime(t *testing.T) {
	ids := numbered(2*closesPerTick + 1)
	w := running(t, &proto.AuctionTerms{Closes: after(60)}, plain(ids...)...)
	w.pass(60 * second)
	if open := w.look("boss").Info.OpenLots; open != 1 {
		t.Fatalf("two ticks left %d lots open", open)
	}
	w.term++ // their time had come before this outage
	w.bids("ann", ids[len(ids)-1], 100, "closed")
	w.pass(second)
	if info := w.look("boss").Info; info.State != proto.AuctionInfo_CLOSED {
		t.Errorf("the auction is %v", info)
	}
	w.verifies()
}

func TestAStandingAuctionOutlivesItsLots(t *testing.T) {
	w := running(t, &proto.AuctionTerms{Kind: proto.AuctionTerms_REVERSE, Closes: after(2)})
	for _, id := range []string{"1", "2"} {
		w.pass(100 * second)
		w.must("boss", add(nil, plain(id)...))
		w.bids("ann", id, 40, Accepted)
		w.pass(2 * second)
	}
	w.stands("sold ann 40", "sold ann 40")
	w.fails(fault.Exists, "boss", add(nil, plain("3", "1")...))
	w.fails(fault.Invalid, "boss", add(nil, plain("3", "3")...))
	w.fails(fault.Invalid, "boss", add(nil, &proto.AuctionLot{Id: "3"}, &proto.AuctionLot{Id: "4", BuyNow: 5}))
	w.fails(fault.Invalid, "boss", add(&proto.AuctionTime{At: w.now}, plain("3")...))
	w.verifies()
}

func TestAFixedTimeThatHasPassedNeedsAnother(t *testing.T) {
	w := newWorld(t)
	w.create(&proto.AuctionTerms{Closes: &proto.AuctionTime{At: w.now + 60*second}, Stagger: second}, plain("1", "2")...)
	w.left(60, 61)
	w.bids("boss", "1", 100, "not_started")
	w.pass(90 * second)
	w.fails(fault.Invalid, "boss", start())
	w.must("boss", &proto.AuctionAct{Body: &proto.AuctionAct_Start_{Start: &proto.AuctionAct_Start{Closes: after(10)}}})
	w.left(10, 11)
	w.verifies()
}
