package auction

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

// Format writes an amount of minor units plainly, as in 177.50.
func Format(amount int64, decimals int) string {
	digits, negative := strings.CutPrefix(strconv.FormatInt(amount, 10), "-")
	if decimals > 0 {
		digits = strings.Repeat("0", max(0, decimals+1-len(digits))) + digits
		digits = digits[:len(digits)-decimals] + "." + digits[len(digits)-decimals:]
	}
	if negative {
		return "-" + digits
	}
	return digits
}

// defaultIncrements is eBay's table in cents. A currency with no decimals, such as the yen, counts each cent as one.
func defaultIncrements(decimals uint32) (table []*proto.AuctionTerms_Increment) {
	scale := int64(1)
	for i := uint32(2); i < decimals; i++ {
		scale *= 10
	}
	for _, row := range [][2]int64{
		{0, 5}, {1_00, 25}, {5_00, 50}, {25_00, 1_00}, {100_00, 2_50},
		{250_00, 5_00}, {500_00, 10_00}, {1000_00, 25_00}, {2500_00, 50_00}, {5000_00, 100_00},
	} {
		table = append(table, &proto.AuctionTerms_Increment{From: row[0] * scale, Step: row[1] * scale})
	}
	return table
}

// above returns an amount plus its increment. The table's first row serves for amounts below it too.
func (v view) above(amount int64) int64 {
	table := v.terms().Increments
	rows := sort.Search(len(table), func(i int) bool { return table[i].From > amount })
	return amount + table[max(rows-1, 0)].Step
}

// nextBid returns the least that a new bidder may offer, or in a reverse auction the most.
func (v view) nextBid(l *lot) int64 {
	switch {
	case pledged(l):
		return slices.Min(l.Lot.Pledges)
	case v.reverse():
		return l.Lot.Start
	case !v.english():
		return max(l.Lot.Start, 1)
	}
	next := l.Lot.Start
	if l.Leader != 0 || next == 0 {
		next = v.above(l.Price)
	}
	if l.Lot.BuyNow != 0 {
		return min(next, l.Lot.BuyNow)
	}
	return next
}

// place puts an accepted bid on a lot that is not sealed.
//
// A bid is a maximum, and the auction bids for its bidder up to that. So the lot keeps the leader's maximum and the
// best rival's, as Second. The price is only what it takes to beat that rival, unless the bid says that it is exact.
func (v view) place(l *lot, b *proto.AuctionBidView) {
	switch {
	case pledged(l):
		l.Price += b.Amount
		return
	case l.Leader == 0:
		l.Price = min(v.nextBid(l), b.Amount)
		l.Leader = b.Paddle
		l.Maximum = b.Amount
	case l.Leader == b.Paddle: // after a merge, their later bid may be the lower
		l.Maximum = max(l.Maximum, b.Amount)
	case b.Amount > l.Maximum: // so the earlier bid wins a tie
		l.Second = l.Maximum
		l.Leader = b.Paddle
		l.Maximum = b.Amount
	default:
		l.Second = max(l.Second, b.Amount)
	}
	if b.Exact && l.Leader == b.Paddle {
		l.Price = max(l.Price, b.Amount)
	}
	v.reprice(l)
}

// replay works out a lot's leader and price again, from the bids that stand, but for the one named by without.
func (v view) replay(l *lot, without uint64) {
	l.Leader = 0
	l.Price = 0
	l.Maximum = 0
	l.Second = 0
	for b := range v.bids(l, 0) {
		if !v.sealed(l) && !b.Voided && b.Id != without {
			v.place(l, b)
		}
	}
}

// reprice raises an english lot's price as far as its rival bid and its reserve require.
func (v view) reprice(l *lot) {
	if l.Second > 0 {
		l.Price = max(l.Price, min(l.Maximum, v.above(l.Second)))
	}
	if l.Maximum >= l.Lot.Reserve {
		l.Price = max(l.Price, l.Lot.Reserve)
	}
	if bought(l) {
		l.Price = l.Lot.BuyNow
	}
}

// bought reports whether a bid has reached a lot's buy-now price.
func bought(l *lot) bool { return l.Lot.BuyNow > 0 && l.Maximum >= l.Lot.BuyNow }

// bids yields a lot's accepted bids from one onwards, voided ones too.
func (v view) bids(l *lot, from uint64) iter.Seq[*proto.AuctionBidView] {
	table := v.part(bidsPart).Number(l.Number)
	return kv.Records[proto.AuctionBidView](v.r, table.Number(from), table.End())
}

// unseal finds the winner and the price of a lot of a sealed kind, from each bidder's latest bid but the one named
// by without. It leaves no leader if the reserve is not met.
func (v view) unseal(l *lot, without uint64) {
	latest := map[uint64]*proto.AuctionBidView{}
	for b := range v.bids(l, 0) {
		if !b.Voided && b.Id != without {
			latest[b.Paddle] = b
		}
	}
	// worse is positive if a is the worse offer: the lower one or, in a reverse auction, the higher. The earlier wins a tie.
	worse := func(a, b int64) int { return cmp.Compare(b, a) }
	if v.reverse() {
		worse = cmp.Compare
	}
	ranked := slices.SortedFunc(maps.Values(latest), func(a, b *proto.AuctionBidView) int {
		return cmp.Or(worse(a.Amount, b.Amount), cmp.Compare(a.Id, b.Id))
	})
	l.Leader = 0
	l.Price = 0
	if len(ranked) == 0 {
		return
	}
	missesReserve := l.Lot.Reserve > 0 && worse(ranked[0].Amount, l.Lot.Reserve) > 0
	if missesReserve {
		return
	}
	l.Leader = ranked[0].Paddle
	l.Price = ranked[0].Amount
	if v.terms().Kind == proto.AuctionTerms_VICKREY { // the winner pays the second bid, or the least that could have won
		l.Price = max(v.nextBid(l), l.Lot.Reserve)
		if len(ranked) > 1 {
			l.Price = max(l.Price, ranked[1].Amount)
		}
	}
}

// result returns what becomes of a lot that closes now.
func (v view) result(l *lot) proto.AuctionStanding_Status { return v.resultWithout(l, 0) }

// resultWithout is result, with one sealed bid left out. No bid has the id 0.
func (v view) resultWithout(l *lot, bid uint64) proto.AuctionStanding_Status {
	if pledged(l) && l.Bids > 0 {
		return proto.AuctionStanding_SOLD
	}
	if v.sealed(l) {
		v.unseal(l, bid)
	}
	if l.Leader == 0 || (v.english() && l.Maximum < l.Lot.Reserve) {
		return proto.AuctionStanding_UNSOLD
	}
	return proto.AuctionStanding_SOLD
}
