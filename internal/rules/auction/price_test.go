package auction

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// model is the proxy rules as the manual states them, worked out from all the bids each time.
type model struct {
	start, reserve int64
	bids           []modelBid
}

type modelBid struct {
	id     uint64
	who    string
	amount int64
	exact  bool
}

func modelStep(x int64) int64 {
	switch {
	case x < 100:
		return 5
	case x < 500:
		return 25
	case x < 2500:
		return 50
	default:
		return 100 // the test's amounts stay below 100.00
	}
}

func (m model) standing() (leader modelBid, price int64) {
	for n, latest := range m.bids {
		var second int64
		for _, b := range m.bids[:n+1] {
			if b.amount > leader.amount {
				leader = b
			}
		}
		for _, b := range m.bids[:n+1] {
			if b.who != leader.who {
				second = max(second, b.amount)
			}
		}
		price = max(price, m.start)
		if second > 0 {
			price = max(price, min(leader.amount, second+modelStep(second)))
		}
		if leader.amount >= m.reserve {
			price = max(price, m.reserve)
		}
		if latest.exact && latest == leader {
			price = latest.amount
		}
	}
	return leader, price
}

func (m model) verdict(b modelBid) string {
	switch leader, price := m.standing(); {
	case leader.who == b.who && b.amount <= leader.amount:
		return "not_raised"
	case leader.who == "" && b.amount < m.start, leader.who != "" && leader.who != b.who && b.amount < price+modelStep(price):
		return "too_low"
	case b.amount > leader.amount:
		return Leading
	default:
		return Outbid
	}
}

func TestProxyBiddingAgreesWithANaiveReplay(t *testing.T) {
	seen, seeds := map[string]int{}, uint64(60)
	if testing.Short() {
		seeds = 10
	}
	for seed := range seeds {
		random := rand.New(rand.NewPCG(seed, 0))
		m := model{start: 25 * (1 + random.Int64N(8)), reserve: random.Int64N(2) * 25 * random.Int64N(160)}
		w := running(t, &proto.AuctionTerms{}, &proto.AuctionLot{Id: "1", Start: m.start, Reserve: m.reserve})
		for range 40 {
			leader, price := m.standing()
			if len(m.bids) > 0 && random.IntN(8) == 0 {
				i := random.IntN(len(m.bids))
				w.must("boss", void(m.bids[i].id))
				m.bids = slices.Delete(m.bids, i, i+1)
			} else {
				near := []int64{price, price + modelStep(price), leader.amount}[random.IntN(3)] // where the rules have edges
				b := modelBid{who: []string{"ann", "bob", "cat"}[random.IntN(3)], exact: random.IntN(6) == 0}
				b.amount = max(0, near+[]int64{-1, 0, 0, 1, 25, 200}[random.IntN(6)])
				want := m.verdict(b)
				b.id = w.offers(b.who, &proto.AuctionAct_Bid{Lot: "1", Amount: b.amount, Exact: b.exact}, want)
				if seen[want]++; want == Leading || want == Outbid {
					m.bids = append(m.bids, b)
				}
			}
			leader, price = m.standing()
			st := w.look("boss").Lots[0].Standing
			if got := w.viewer("boss").label(st.Leader); t.Failed() || got != leader.who || st.Price != price ||
				st.Bids != uint64(len(m.bids)) || st.BelowReserve != (leader.amount < m.reserve) {
				t.Fatalf("seed %d: after %+v the lot is %v, led by %q; want %s at %d", seed, m, st, got, leader.who, price)
			}
		}
		w.verifies()
		leader, _ := m.standing()
		if sold := w.look("boss").Lots[0].Standing.Status == proto.AuctionStanding_SOLD; sold != (leader.who != "" && leader.amount >= m.reserve) {
			t.Fatalf("seed %d: after %+v, sold is %v", seed, m, sold)
		}
	}
	if len(seen) != 4 {
		t.Errorf("the bids met only these verdicts: %v", seen)
	}
}

func TestTheEarlierSealedBidWinsATie(t *testing.T) {
	amounts := map[byte]int64{'a': 100_00, 'b': 100_00, 'c': 60_00}
	bidders := map[byte]string{'a': "ann", 'b': "bob", 'c': "cat"}
	for order, winner := range map[string]string{"abc": "ann", "acb": "ann", "cab": "ann", "bac": "bob", "bca": "bob", "cba": "bob"} {
		for _, kind := range []proto.AuctionTerms_Kind{proto.AuctionTerms_SEALED, proto.AuctionTerms_VICKREY} {
			w := running(t, &proto.AuctionTerms{Kind: kind}, plain("1")...)
			for _, who := range []byte(order) {
				w.bids(bidders[who], "1", amounts[who], Accepted)
			}
			w.stands("open")
			w.verifies()
			w.stands("sold " + winner + " 10000")
		}
	}
}

func TestSealedKinds(t *testing.T) {
	for kind, want := range map[proto.AuctionTerms_Kind][]string{
		proto.AuctionTerms_SEALED:  {"sold bob 700", "sold ann 900", "sold ann 900", "unsold", "sold ann 900", "unsold"},
		proto.AuctionTerms_VICKREY: {"sold bob 500", "sold ann 100", "sold ann 800", "unsold", "sold ann 700", "unsold"},
	} {
		lots := plain("replaced", "alone", "reserve", "short", "voided", "none")
		lots[2].Reserve, lots[3].Reserve = 800, 901
		w := running(t, &proto.AuctionTerms{Kind: kind}, lots...)
		for _, l := range lots[:5] {
			w.bids("ann", l.Id, 900, Accepted)
			if l.Id != "alone" {
				w.bids("bob", l.Id, 700, Accepted)
			}
		}
		w.bids("ann", "replaced", 500, Accepted)
		w.must("boss", void(w.bids("ann", "voided", 200, Accepted)))
		w.bids("ann", "none", 99, "too_low")
		w.verifies()
		w.stands(want...)
	}

	w := running(t, &proto.AuctionTerms{Kind: proto.AuctionTerms_REVERSE},
		&proto.AuctionLot{Id: "1", Start: 500}, &proto.AuctionLot{Id: "2"}, &proto.AuctionLot{Id: "3", Reserve: 300})
	w.bids("ann", "1", 501, "too_high")
	w.bids("ann", "1", 500, Accepted)
	w.bids("cat", "1", 200, Accepted)
	w.bids("bob", "1", 200, Accepted)
	w.bids("ann", "2", 9000, Accepted)
	w.bids("bob", "2", 0, Accepted)
	w.bids("ann", "3", 301, Accepted)
	w.verifies()
	w.stands("sold cat 200", "sold bob 0", "unsold")
}

func TestBuyNowReservesAndSteps(t *testing.T) {
	table := []*proto.AuctionTerms_Increment{{From: 100, Step: 100}, {From: 1000, Step: 500}}
	w := running(t, &proto.AuctionTerms{Increments: table},
		&proto.AuctionLot{Id: "now", Start: 100, BuyNow: 1200}, &proto.AuctionLot{Id: "reserve", Reserve: 5000})
	w.bids("ann", "now", 1100, Leading)
	w.bids("bob", "now", 1000, Outbid)
	w.bids("bob", "now", 1199, "too_low")
	purchase := w.bids("bob", "now", 1300, Leading) // less than a step more, and more than the price
	w.bids("ann", "now", 9000, "closed")
	w.bids("ann", "reserve", 99, "too_low") // with no start price, it opens at one step
	w.bids("ann", "reserve", 4000, Leading)
	w.stands("sold bob 1200", "open ann 100")

	w.must("boss", void(purchase))
	w.fails(fault.Conflict, "boss", void(purchase))
	w.fails(fault.Conflict, "boss", edit(&proto.AuctionAct_Edit{Lot: "reserve", Reserve: new(int64(5001))}))
	w.fails(fault.Conflict, "boss", edit(&proto.AuctionAct_Edit{Lot: "reserve", Start: new(int64(50))}))
	w.must("boss", edit(&proto.AuctionAct_Edit{Lot: "reserve", Reserve: new(int64(3500))}))
	w.stands("open ann 1100", "open ann 3500")

	slip := w.offers("boss", &proto.AuctionAct_Bid{Lot: "reserve", Amount: 50000, Exact: true, Bidder: "41"}, Leading)
	w.must("boss", hammerOn("reserve"))
	w.stands("open ann 1100", "sold 41 50000")
	w.must("boss", void(slip))
	w.verifies()
	w.stands("sold ann 1100", "sold ann 3500")
	w.fails(fault.Conflict, "boss", void(purchase+3))
}

func TestFormat(t *testing.T) {
	for want, given := range map[string][2]int{"177.50": {17750, 2}, "0.05": {5, 2}, "0.00": {0, 2}, "1200": {1200, 0}, "1.001": {1001, 3}, "-0.05": {-5, 2}} {
		if got := Format(int64(given[0]), given[1]); got != want {
			t.Errorf("%v is written %s, not %s", given, got, want)
		}
	}
}
