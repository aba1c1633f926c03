package baton

import (
	"context"
	"io"
	"iter"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/auction"
)

// Percent is a rate in millionths, so 12.5% is 125_000.
type Percent uint32

// ParsePercent reads a percentage such as 12.5 or 8.875%.
func ParsePercent(text string) (Percent, error) {
	rate, err := auction.ParsePercent(text)
	return Percent(rate), err
}

// String writes it as in 12.5%.
func (p Percent) String() string { return auction.FormatPercent(uint32(p)) }

// Checkout is what buyers pay on top of the hammer price, and how they pay. Baton itself moves no money.
type Checkout struct {
	// Premium is on a bill's hammer prices, and Tax on those and the premium. Pledges bear neither.
	// Each is rounded once for the whole bill, to the nearest minor unit, and a half rounds up.
	Premium, Tax Percent
	// Instructions and Link, which starts with https://, are shown with each bill.
	Instructions, Link string
}

func (c Checkout) encode() *proto.AuctionCheckout {
	return &proto.AuctionCheckout{Premium: uint32(c.Premium), Tax: uint32(c.Tax), Instructions: c.Instructions, Link: c.Link}
}

func decodeCheckout(c *proto.AuctionCheckout) Checkout {
	return Checkout{Premium: Percent(c.GetPremium()), Tax: Percent(c.GetTax()), Instructions: c.GetInstructions(), Link: c.GetLink()}
}

// SetCheckout replaces the terms of checkout, for every bill. Once there are bids, the premium cannot be raised.
func (a *Auction) SetCheckout(ctx context.Context, c Checkout) error {
	return a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Checkout{Checkout: c.encode()}})
}

// Bill is what one buyer owes, as the lots stand now.
type Bill struct {
	Paddle        uint64
	Name, Contact string
	// Lots names the lots of the first 1000 items, and ItemCount counts them all.
	Lots      []string
	ItemCount int
	// Uncollected counts the lots that they have won and not taken away.
	Uncollected int
	// Total is the sum of the four before it. Due is below 0 if the buyer is owed a refund.
	Hammer, Pledged, Premium, Tax, Total, Paid, Due int64

	// The rest is from [Auction.Bill] only.

	Items    []BillItem
	Payments []Payment
}

// BillItem is a lot that was won, or a buyer's pledges on one lot.
type BillItem struct {
	Lot, Title        string
	Amount            int64
	Pledge, Collected bool
}

// Payment is staff's note that money has changed hands.
type Payment struct {
	ID   uint64
	Time time.Time
	// Amount is below 0 for a refund.
	Amount int64
	Method string
	// Clerk is who noted it. It is for staff only.
	Clerk  string
	Voided bool
	Why    string
}

func decodeBill(b *proto.AuctionBill) Bill {
	bill := Bill{
		Paddle:      b.Seat.GetPaddle(),
		Name:        auction.Name(b.Seat),
		Contact:     b.Seat.GetContact(),
		Lots:        b.Lots,
		ItemCount:   int(b.ItemCount),
		Uncollected: int(b.Uncollected),
		Hammer:      b.Hammer,
		Pledged:     b.Pledged,
		Premium:     b.Premium,
		Tax:         b.Tax,
		Total:       b.Total,
		Paid:        b.Paid,
		Due:         b.Due,
	}
	for _, item := range b.Items {
		bill.Items = append(bill.Items, BillItem{Lot: item.Lot, Title: item.Title, Amount: item.Amount, Pledge: item.Pledge, Collected: item.Collected})
	}
	for _, p := range b.Payments {
		bill.Payments = append(bill.Payments, Payment{
			ID: p.Id, Time: time.Unix(0, p.Time), Amount: p.Amount, Method: p.Method, Clerk: p.Clerk, Voided: p.Voided, Why: p.Why,
		})
	}
	return bill
}

// Bill returns one paddle's bill, or with 0 this identity's own. Only staff get another's.
func (a *Auction) Bill(ctx context.Context, paddle uint64) (Bill, error) {
	var items []*proto.AuctionBill_Item
	ask := &proto.AuctionFrame_AskBill{Paddle: paddle}
	for {
		reply, err := a.call(ctx, &proto.AuctionFrame{Body: &proto.AuctionFrame_AskBill_{AskBill: ask}})
		if err != nil {
			return Bill{}, err
		}
		bill := reply.GetBill()
		if bill == nil {
			return Bill{}, errNoOutcome
		}
		items = append(items, bill.Items...)
		if bill.Next == 0 {
			bill.Items = items
			return decodeBill(bill), nil
		}
		ask = &proto.AuctionFrame_AskBill{Paddle: paddle, From: bill.Next}
	}
}

// Bills yields, by paddle, every bill that has anything on it. Like the methods below, it is for the owner and the clerks.
func (a *Auction) Bills(ctx context.Context) iter.Seq2[Bill, error] {
	return paged(decodeBill, func(from uint64) ([]*proto.AuctionBill, uint64, error) {
		reply, err := a.call(ctx, &proto.AuctionFrame{Body: &proto.AuctionFrame_Bills{Bills: from}})
		return reply.GetBillPage().GetBills(), reply.GetBillPage().GetNext(), err
	})
}

// WriteInvoices writes the bills as CSV, with the columns paddle, name, contact, lots, hammer, premium, tax, total, paid
// and due. Hammer includes pledges there. No text in it can become a formula in a spreadsheet.
func (a *Auction) WriteInvoices(ctx context.Context, w io.Writer) error {
	return a.writeSheet(ctx, w, func(from uint64) *proto.AuctionFrame {
		return &proto.AuctionFrame{Body: &proto.AuctionFrame_Invoices{Invoices: from}}
	})
}

// Pay notes that a buyer has paid all or part of their bill, and returns the payment's id.
// It fails with [ErrConflict] if the amount is more than is due.
func (a *Auction) Pay(ctx context.Context, paddle uint64, amount int64, method string) (uint64, error) {
	return a.pay(ctx, &proto.AuctionAct_Pay{Paddle: paddle, Amount: amount, Method: method})
}

// Refund is Pay for money that went back to a buyer. The amount is above 0, and at most what they have paid.
func (a *Auction) Refund(ctx context.Context, paddle uint64, amount int64, method string) (uint64, error) {
	return a.pay(ctx, &proto.AuctionAct_Pay{Paddle: paddle, Amount: amount, Method: method, Refund: true})
}

func (a *Auction) pay(ctx context.Context, pay *proto.AuctionAct_Pay) (uint64, error) {
	outcome, err := a.act(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Pay_{Pay: pay}})
	return outcome.GetPayment(), err
}

// VoidPayment strikes out a payment or a refund that was noted wrongly. It stays on the bill, with the reason.
func (a *Auction) VoidPayment(ctx context.Context, paddle, payment uint64, why string) error {
	void := &proto.AuctionAct_VoidPayment{Paddle: paddle, Payment: payment, Why: why}
	return a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_VoidPayment_{VoidPayment: void}})
}

// SetCollected notes whether a buyer has taken some lots away. With none named, it is for all that they have won.
func (a *Auction) SetCollected(ctx context.Context, paddle uint64, collected bool, lots ...string) error {
	collect := &proto.AuctionAct_Collect{Paddle: paddle, Lots: lots, Undo: !collected}
	return a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Collect_{Collect: collect}})
}
