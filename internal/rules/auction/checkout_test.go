package auction

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

func charge(premium, tax uint32) *proto.AuctionAct {
	return &proto.AuctionAct{Body: &proto.AuctionAct_Checkout{Checkout: &proto.AuctionCheckout{Premium: premium, Tax: tax}}}
}

func pay(paddle uint64, amount int64) *proto.AuctionAct {
	return &proto.AuctionAct{Body: &proto.AuctionAct_Pay_{Pay: &proto.AuctionAct_Pay{Paddle: paddle, Amount: max(amount, -amount), Refund: amount < 0}}}
}

func voidPayment(paddle, id uint64) *proto.AuctionAct {
	return &proto.AuctionAct{Body: &proto.AuctionAct_VoidPayment_{VoidPayment: &proto.AuctionAct_VoidPayment{Paddle: paddle, Payment: id, Why: "a slip"}}}
}

func collect(paddle uint64, lots ...string) *proto.AuctionAct {
	return &proto.AuctionAct{Body: &proto.AuctionAct_Collect_{Collect: &proto.AuctionAct_Collect{Paddle: paddle, Lots: lots}}}
}

// sells has the hammer fall on an exact bid.
func (w *world) sells(lot, bidder string, amount int64) uint64 {
	w.Helper()
	id := w.offers("boss", &proto.AuctionAct_Bid{Lot: lot, Amount: amount, Exact: true, Bidder: bidder}, Leading)
	w.must("boss", hammerOn(lot))
	return id
}

// invoices checks the rows of the CSV file.
func (w *world) invoices(want ...string) {
	w.Helper()
	sheet, err := w.viewer("boss").Invoices(0, func(text string) string { return text })
	want = append([]string{"paddle,name,contact,lots,hammer,premium,tax,total,paid,due"}, want...)
	if got := string(sheet.GetCsv()); err != nil || got != strings.Join(want, "\n")+"\n" {
		w.Errorf("the invoices are\n%s%v\nand not\n%s", got, err, strings.Join(want, "\n"))
	}
}

func (w *world) bill(who string, paddle uint64) *proto.AuctionBill {
	w.Helper()
	bill, err := w.viewer(who).Bill(&proto.AuctionFrame_AskBill{Paddle: paddle})
	if err != nil {
		w.Fatal(err)
	}
	return bill
}

func TestABillIsRoundedOnceAndFollowsTheLots(t *testing.T) {
	w := running(t, &proto.AuctionTerms{}, plain("1", "2", "3", "4")...)
	w.must("boss", charge(125_000, 88_750))
	w.sells("1", "ann", 100_02)
	second := w.sells("2", "ann", 10_02)
	w.sells("3", "41", 1_00)
	w.bids("ann", "4", 5_00, Leading)
	// 12.5% of 110.04 is 13.755, where each lot by itself would give 12.50 and 1.25. Then 8.875% of 123.80 is 10.98725.
	w.invoices("41,41,,3,1.00,0.13,0.10,1.23,0.00,1.23", "1001,ann,,1 2,110.04,13.76,10.99,134.79,0.00,134.79")
	if mine := w.bill("ann", 0); mine.Due != 134_79 || len(mine.Items) != 2 || mine.Leading != 1 {
		t.Errorf("ann's own bill is %v", mine)
	}

	w.must("boss", pay(annPaddle, 134_79))
	w.must("boss", void(second))
	w.invoices("41,41,,3,1.00,0.13,0.10,1.23,0.00,1.23", "1001,ann,,1,100.02,12.50,9.99,122.51,134.79,-12.28")
	w.must("boss", pay(annPaddle, -12_28))
	w.must("boss", reopen("3"))
	w.invoices("1001,ann,,1,100.02,12.50,9.99,122.51,122.51,0.00")

	w.fails(fault.Conflict, "boss", charge(125_001, 0))
	w.fails(fault.Denied, "ann", charge(0, 0))
	w.must("boss", charge(100_000, 200_000))
	if record := w.export(proto.Role_ROLE_HUB); !strings.Contains(record, `"premium":"12.5%","tax":"8.875%"`) || !strings.Contains(record, `"format":2`) {
		t.Errorf("the record lacks the terms:\n%s", record)
	}
	w.verifies()
}

func TestPaymentsAreNotedOnceAndNeverErased(t *testing.T) {
	w := running(t, &proto.AuctionTerms{}, plain("1", "2")...)
	w.sells("1", "ann", 100_00)
	w.sells("2", "bob", 5_00)
	record := w.export(proto.Role_ROLE_HUB)

	first := w.must("boss", pay(annPaddle, 60_00)).Payment
	w.fails(fault.Conflict, "boss", pay(annPaddle, 40_01))
	w.fails(fault.Conflict, "boss", pay(annPaddle, -60_01))
	w.fails(fault.Conflict, "boss", pay(catPaddle, 1))
	w.fails(fault.NotFound, "boss", pay(7, 1))
	w.fails(fault.Invalid, "boss", pay(annPaddle, 0))
	w.fails(fault.Denied, "ann", pay(annPaddle, 40_00))
	stale := pay(annPaddle, 10_00)
	stale.GetPay().Due = new(int64(100_00))
	w.fails(fault.Conflict, "boss", stale)

	w.fails(fault.NotFound, "boss", voidPayment(bobPaddle, first))
	w.fails(fault.Denied, "ann", voidPayment(annPaddle, first))
	w.must("boss", voidPayment(annPaddle, first))
	w.fails(fault.Conflict, "boss", voidPayment(annPaddle, first))
	w.must("boss", pay(annPaddle, 6_00))
	w.fails(fault.Conflict, "boss", collect(annPaddle, "1", "2"))
	w.fails(fault.Denied, "ann", collect(annPaddle))
	if bill := w.bill("boss", annPaddle); bill.Uncollected != 1 || bill.Payments[1].Clerk != "boss" {
		t.Errorf("staff see %v", bill)
	}
	w.must("boss", collect(annPaddle))
	if bill := w.bill("ann", annPaddle); bill.Due != 94_00 || bill.Payments[0].Why != "a slip" || bill.Payments[1].Clerk != "" || !bill.Items[0].Collected {
		t.Errorf("ann sees %v", bill)
	}
	if _, err := w.viewer("bob").Bill(&proto.AuctionFrame_AskBill{Paddle: annPaddle}); fault.CodeOf(err) != fault.Denied {
		t.Errorf("another's bill gives %v", err)
	}
	if _, err := w.viewer("bob").Bills(0); fault.CodeOf(err) != fault.Denied {
		t.Errorf("the bills give a bidder %v", err)
	}

	w.must("boss", charge(0, 100_000))
	steps := func(text string) string { return text[:strings.Index(text, `{"kind":"head"`)] }
	if steps(w.export(proto.Role_ROLE_HUB)) != steps(record) {
		t.Error("checkout has changed the record of a closed auction")
	}
}

func TestALongBillComesInPages(t *testing.T) {
	var ids []string
	for n := range pageCount + 5 {
		ids = append(ids, fmt.Sprint(n))
	}
	w := running(t, &proto.AuctionTerms{}, plain(ids...)...)
	for _, id := range ids {
		w.bids("ann", id, 1_00, Leading)
	}
	w.must("boss", hammerOn(""))
	w.pass(0)
	first := w.bill("ann", 0)
	rest, err := w.viewer("ann").Bill(&proto.AuctionFrame_AskBill{From: first.Next})
	if err != nil || len(first.Items) != pageCount || len(rest.Items) != 5 || rest.Items[0].Lot != "1000" || rest.Next != 0 || rest.Total != 1005_00 {
		t.Fatalf("after %d items come %v, %v", len(first.Items), rest.GetItems(), err)
	}
	w.invoices("1001,ann,," + strings.Join(ids[:maxListed], " ") + " and 5 more,1005.00,0.00,0.00,1005.00,0.00,1005.00")
}

func TestAShareIsExactForAnyAmount(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		amount := random.Int64N(2*maxBill+1) >> random.IntN(60)
		rate := random.Uint32N(whole + 1)
		want := new(big.Int).Mul(big.NewInt(amount), big.NewInt(int64(rate)))
		want.Add(want, big.NewInt(whole/2)).Div(want, big.NewInt(whole))
		if got := share(amount, rate); got != want.Int64() {
			t.Fatalf("%d millionths of %d are %d, not %v", rate, amount, got, want)
		}
	}
}

func TestPercentagesAreReadExactlyOrRefused(t *testing.T) {
	for text, want := range map[string]string{
		"0": "0%", "20": "20%", "100": "100%", " 12,5 % ": "12.5%", "8.875%": "8.875%", "0.0001": "0.0001%",
		"": "", "-1": "", "100.01": "", "1.23456": "", "1e1": "", "ten": "", "1,000": "1%", "1000": "",
	} {
		rate, err := ParsePercent(text)
		if (err != nil) != (want == "") || (err == nil && FormatPercent(rate) != want) {
			t.Errorf("%q gives %s, %v; want %q", text, FormatPercent(rate), err, want)
		}
	}
}

func TestOnlyAnHTTPSLinkIsShownForPaying(t *testing.T) {
	w := running(t, &proto.AuctionTerms{})
	link := func(text string) *proto.AuctionAct {
		return &proto.AuctionAct{Body: &proto.AuctionAct_Checkout{Checkout: &proto.AuctionCheckout{Link: text}}}
	}
	for _, bad := range []string{"javascript:alert(1)", "http://pay.example.org", "pay.example.org", "https://", "https://pay.example.org/a b"} {
		w.fails(fault.Invalid, "boss", link(bad))
	}
	w.must("boss", link("https://pay.example.org/gala?x=1"))
	running(t, &proto.AuctionTerms{Kind: proto.AuctionTerms_REVERSE}).fails(fault.Invalid, "boss", charge(1, 0))
}
