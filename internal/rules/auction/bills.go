package auction

// This file works out what each buyer owes.

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/ruleset"
)

const (
	// maxBill leaves room in 64 bits for a premium and a tax of 100% each.
	maxBill = 1000 * MaxAmount
	// maxListed bounds the lots that a bill's summary names.
	maxListed = 1000
)

// billOf returns a bidder's whole bill.
func (v view) billOf(seat *proto.AuctionSeat) (*proto.AuctionBill, error) {
	switch err := ruleset.Require(v.r, 2, "checkout"); {
	case err != nil:
		return nil, err
	case v.reverse():
		return nil, errNoBills()
	}
	bill := &proto.AuctionBill{Seat: v.withContact(seat), Checkout: v.Info.Checkout, Payments: v.payments(seat)}
	for l := range v.lotsBidOn(seat.Paddle) {
		if l.Status == proto.AuctionStanding_OPEN && l.Leader == seat.Paddle {
			bill.Leading++
		}
		if item := v.itemOf(l, seat); item != nil {
			addItem(bill, item)
		}
		if bill.Hammer+bill.Pledged > maxBill {
			return nil, fault.TooLarge.Errorf("the bill of paddle %d is above %s, which is the limit; see the results", seat.Paddle, v.money(maxBill))
		}
	}
	// Each is rounded once, on the whole bill.
	bill.Premium = share(bill.Hammer, bill.Checkout.GetPremium())
	bill.Tax = share(bill.Hammer+bill.Premium, bill.Checkout.GetTax())
	bill.Total = bill.Hammer + bill.Pledged + bill.Premium + bill.Tax
	for _, p := range bill.Payments {
		if !p.Voided {
			bill.Paid += p.Amount
		}
	}
	bill.Due = bill.Total - bill.Paid
	return bill, nil
}

// itemOf returns what a lot adds to a bidder's bill, or nil. A pledge is owed as soon as it is made.
func (v view) itemOf(l *lot, seat *proto.AuctionSeat) *proto.AuctionBill_Item {
	item := &proto.AuctionBill_Item{Lot: l.Lot.Id, Title: l.Lot.Title, Pledge: pledged(l)}
	switch {
	case item.Pledge && l.Status != proto.AuctionStanding_WITHDRAWN:
		item.Amount = int64(kv.Number(v.r, v.amountKey(l, seat.Paddle)))
		if item.Amount == 0 { // their pledges have been voided
			return nil
		}
	case won(l, seat):
		item.Amount = l.Price
		item.Collected = slices.Contains(paddlesOf(seat), kv.Number(v.r, v.collectedKey(l)))
	default:
		return nil
	}
	return item
}

func won(l *lot, seat *proto.AuctionSeat) bool {
	return l.Status == proto.AuctionStanding_SOLD && slices.Contains(paddlesOf(seat), l.Leader)
}

func addItem(bill *proto.AuctionBill, item *proto.AuctionBill_Item) {
	bill.Items = append(bill.Items, item)
	bill.ItemCount++
	if len(bill.Lots) < maxListed {
		bill.Lots = append(bill.Lots, item.Lot)
	}
	if item.Pledge {
		bill.Pledged += item.Amount
		return
	}
	bill.Hammer += item.Amount
	if !item.Collected {
		bill.Uncollected++
	}
}

// Bill returns one bill, with a page of its items. A bidder gets only their own.
func (v Viewer) Bill(ask *proto.AuctionFrame_AskBill) (*proto.AuctionBill, error) {
	seat, err := v.member(v.who)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(paddlesOf(seat), cmp.Or(ask.Paddle, seat.Paddle)) {
		if seat, err = v.buyerFor(v.who, ask.Paddle); err != nil {
			return nil, err
		}
	}
	bill, err := v.billOf(seat)
	if err != nil {
		return nil, err
	}
	from := min(ask.From, bill.ItemCount)
	var next *proto.AuctionBill_Item
	bill.Items, next = Fill(slices.Values(bill.Items[from:]))
	if next != nil {
		bill.Next = from + uint64(len(bill.Items))
	}
	if !v.seat.Staff {
		for _, p := range bill.Payments {
			p.Clerk = ""
		}
	}
	return bill, nil
}

// Bills returns, to staff, a page of the bills that have anything on them, without their items and payments.
func (v Viewer) Bills(from uint64) (*proto.AuctionFrame_BillPage, error) {
	if err := v.Staff(); err != nil {
		return nil, err
	}
	var failure error
	bills, next := Fill(v.summaries(from, &failure))
	return &proto.AuctionFrame_BillPage{Bills: bills, Next: next.GetSeat().GetPaddle()}, failure
}

// summaries yields the bills for Bills. If one cannot be worked out, it sets failure and stops.
func (v view) summaries(from uint64, failure *error) iter.Seq[*proto.AuctionBill] {
	return func(yield func(*proto.AuctionBill) bool) {
		for seat := range v.seats(from) {
			if seat.MergedInto != 0 {
				continue
			}
			bill, err := v.billOf(seat)
			if err != nil {
				*failure = err
				return
			}
			if bill.ItemCount == 0 && len(bill.Payments) == 0 {
				continue
			}
			bill.Checkout = nil
			bill.Items = nil
			bill.Payments = nil
			if !yield(bill) {
				return
			}
		}
	}
}

// Invoices returns a page of Bills as CSV. Cell keeps a text from being taken for a formula, a number or a date.
func (v Viewer) Invoices(from uint64, cell func(string) string) (*proto.AuctionSheet, error) {
	page, err := v.Bills(from)
	if err != nil {
		return nil, err
	}
	var rows [][]string
	if from == 0 {
		rows = append(rows, []string{"paddle", "name", "contact", "lots", "hammer", "premium", "tax", "total", "paid", "due"})
	}
	for _, b := range page.Bills {
		lots := strings.Join(b.Lots, " ")
		if more := b.ItemCount - uint64(len(b.Lots)); more > 0 {
			lots += fmt.Sprintf(" and %d more", more)
		}
		row := []string{strconv.FormatUint(b.Seat.Paddle, 10), cell(Name(b.Seat)), cell(b.Seat.Contact), cell(lots)}
		// Pledges have no column of their own, and the row must add up.
		for _, amount := range []int64{b.Hammer + b.Pledged, b.Premium, b.Tax, b.Total, b.Paid, b.Due} {
			row = append(row, Format(amount, int(v.terms().Decimals)))
		}
		rows = append(rows, row)
	}
	return sheetOf(rows, page.Next)
}
