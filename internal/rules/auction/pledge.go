package auction

// A pledge lot sells nothing. Each bid on it is a gift of one of its fixed amounts, and all of them stand.
// Its price is their total, and it has no leader.

import (
	"slices"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// maxPledges is as many amounts as a phone can show as buttons.
const maxPledges = 12

func pledged(l *lot) bool { return len(l.Lot.Pledges) > 0 }

func checkPledges(kind proto.AuctionTerms_Kind, l *proto.AuctionLot) error {
	distinct := slices.Compact(slices.Sorted(slices.Values(l.Pledges)))
	switch {
	case len(l.Pledges) == 0:
		return nil
	case len(l.Pledges) > maxPledges:
		return fault.TooLarge.Errorf("it has %d amounts to pledge; the limit is %d", len(l.Pledges), maxPledges)
	case kind == proto.AuctionTerms_REVERSE:
		return fault.Invalid.Errorf("a reverse auction takes no pledges; leave them out")
	case l.Start != 0 || l.Reserve != 0 || l.BuyNow != 0:
		return fault.Invalid.Errorf("a lot with pledges has no start price, reserve or buy-now price; leave out those, or the pledges")
	case distinct[0] == 0 || len(distinct) < len(l.Pledges):
		return fault.Invalid.Errorf("each amount to pledge must be above zero, and be listed once")
	}
	return checkAmounts(l.Pledges...)
}

// pledgeRefusal is refusal for an open pledge lot.
func (v view) pledgeRefusal(l *lot, amount int64) (reason, message string) {
	if !slices.Contains(l.Lot.Pledges, amount) {
		var amounts []string
		for _, offered := range l.Lot.Pledges {
			amounts = append(amounts, v.money(offered))
		}
		return "not_offered", "a pledge must be one of the lot's amounts: " + strings.Join(amounts, ", ")
	}
	if l.Price+amount > MaxAmount {
		return "too_high", "the lot's total would pass the largest amount, " + v.money(MaxAmount)
	}
	return "", ""
}
