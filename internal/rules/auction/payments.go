package auction

// This file notes what staff say has changed hands: money, and lots. No note of a payment is ever erased.

import (
	"cmp"
	"slices"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
)

// maxPayments bounds the payments on one bill, voided ones too.
const maxPayments = 100

func checkPay(p *proto.AuctionAct_Pay) error {
	if p.Amount == 0 {
		return fault.Invalid.Errorf("a payment must be more than zero")
	}
	return cmp.Or(checkAmounts(p.Amount), names.Check("payment method's", cmp.Or(p.Method, "none")))
}

func checkVoidPayment(p *proto.AuctionAct_VoidPayment) error {
	if strings.TrimSpace(p.Why) == "" {
		return fault.Invalid.Errorf("a payment is voided with a reason; give one with --why")
	}
	return checkText("the reason", p.Why, names.MaxBytes)
}

// buyerFor returns, to staff, the bidder who has a paddle or has taken it in.
func (v view) buyerFor(who string, paddle uint64) (*proto.AuctionSeat, error) {
	if _, err := v.staff(who); err != nil {
		return nil, err
	}
	seat := v.successor(v.seatAt(paddle))
	if seat == nil {
		return nil, v.errNoPaddle(paddle)
	}
	return seat, nil
}

// payments returns a bidder's payments, oldest first.
func (v view) payments(seat *proto.AuctionSeat) (all []*proto.AuctionPayment) {
	for _, paddle := range paddlesOf(seat) {
		table := v.part(paymentsPart).Number(paddle)
		all = slices.AppendSeq(all, kv.Records[proto.AuctionPayment](v.r, table, table.End()))
	}
	slices.SortFunc(all, func(a, b *proto.AuctionPayment) int { return cmp.Compare(a.Id, b.Id) })
	return all
}

// pay notes a payment or a refund, and returns its id.
func (h *host) pay(v view, who string, p *proto.AuctionAct_Pay) (uint64, error) {
	seat, err := v.buyerFor(who, p.Paddle)
	if err != nil {
		return 0, err
	}
	bill, err := v.billOf(seat)
	if err != nil {
		return 0, err
	}
	if err := v.mayPay(bill, p); err != nil {
		return 0, err
	}
	payment := &proto.AuctionPayment{
		Id:     kv.Number(h.tx, v.part(lastPaymentPart)) + 1,
		Time:   h.stamp,
		Amount: p.Amount,
		Method: strings.TrimSpace(p.Method),
		Clerk:  Name(v.withContact(v.seatOf(who))),
	}
	if p.Refund {
		payment.Amount = -p.Amount
	}
	kv.SetNumber(h.tx, v.part(lastPaymentPart), payment.Id)
	kv.Save(h.tx, v.part(paymentsPart).Number(seat.Paddle).Number(payment.Id), payment)
	return payment.Id, nil
}

// mayPay catches a slip of the finger, and a payment that two desks both note.
func (v view) mayPay(bill *proto.AuctionBill, p *proto.AuctionAct_Pay) error {
	paddle := bill.Seat.Paddle
	switch {
	case p.Due != nil && *p.Due != bill.Due:
		return fault.Conflict.Errorf("the bill of paddle %d changed first, so nothing was noted; look at it again", paddle)
	case !p.Refund && p.Amount > bill.Due:
		return fault.Conflict.Errorf("paddle %d owes %s, so %s is too much, and nothing was noted; check the paddle and the amount",
			paddle, v.money(max(bill.Due, 0)), v.money(p.Amount))
	case p.Refund && p.Amount > bill.Paid:
		return fault.Conflict.Errorf("paddle %d has paid %s, so a refund of %s is too much, and nothing was noted; check the paddle and the amount",
			paddle, v.money(bill.Paid), v.money(p.Amount))
	case len(bill.Payments) >= maxPayments:
		return fault.TooLarge.Errorf("the bill of paddle %d has %d payments, which is the limit", paddle, len(bill.Payments))
	}
	return nil
}

// voidPayment strikes out a payment that was noted wrongly.
func (h *host) voidPayment(v view, who string, void *proto.AuctionAct_VoidPayment) error {
	seat, err := v.buyerFor(who, void.Paddle)
	if err != nil {
		return err
	}
	for _, paddle := range paddlesOf(seat) {
		key := v.part(paymentsPart).Number(paddle).Number(void.Payment)
		payment := kv.Load[proto.AuctionPayment](h.tx, key)
		if payment == nil {
			continue
		}
		if payment.Voided {
			return fault.Conflict.Errorf("payment %d has been voided already", void.Payment)
		}
		payment.Voided = true
		payment.Why = strings.TrimSpace(void.Why)
		kv.Save(h.tx, key, payment)
		return nil
	}
	return fault.NotFound.Errorf("paddle %d has no payment %d; see `baton auction invoices %s %d`", seat.Paddle, void.Payment, v.Info.Name, seat.Paddle)
}

func (v view) collectedKey(l *lot) kv.Key { return v.part(collectedPart).Number(l.Number) }

// collect notes that a buyer has taken lots away, or has not after all.
func (h *host) collect(v view, who string, c *proto.AuctionAct_Collect) error {
	seat, err := v.buyerFor(who, c.Paddle)
	if err != nil {
		return err
	}
	lots, err := v.wonLots(seat, c.Lots)
	if err != nil {
		return err
	}
	for _, l := range lots {
		if c.Undo {
			h.tx.Delete(v.collectedKey(l))
		} else {
			kv.SetNumber(h.tx, v.collectedKey(l), seat.Paddle)
		}
	}
	return nil
}

// wonLots returns some lots, if a bidder has won them all. With none named, it returns all that they have won.
func (v view) wonLots(seat *proto.AuctionSeat, ids []string) (lots []*lot, err error) {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		l, err := v.lot(id)
		if err != nil {
			return nil, err
		}
		if !won(l, seat) {
			return nil, fault.Conflict.Errorf("paddle %d has not won lot %q, so nothing was noted; check the paddle", seat.Paddle, id)
		}
		lots = append(lots, l)
	}
	if len(ids) == 0 {
		lots = slices.DeleteFunc(slices.Collect(v.lotsBidOn(seat.Paddle)), func(l *lot) bool { return !won(l, seat) })
	}
	if len(lots) == 0 {
		return nil, fault.Conflict.Errorf("paddle %d has won no lot; check the paddle", seat.Paddle)
	}
	return lots, nil
}
