package browser

import (
	"context"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

var laptop = size{1366, 768}

// hall is a running auction, "gala", whose pages reach it by Wi-Fi that can be cut. Its owner has a cable.
type hall struct {
	t       *testing.T
	ctx     context.Context
	browser context.Context
	wifi    *rig.Link
	gala    *baton.Auction
}

func newHall(t *testing.T, lots ...baton.Lot) *hall {
	chromium := findChromium(t)
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	h := &hall{t: t, ctx: t.Context(), wifi: rig.NewLink(t, 0, c.Hubs[0].Address), gala: c.Dial(baton.Config{}, c.Hubs...).Auction("gala")}
	h.browser = launch(t, chromium, map[string]string{"localhost:7400": h.wifi.Addresses[0]})
	h.must(h.gala.Create(h.ctx, baton.AuctionConfig{Lots: lots}))
	h.must(h.gala.Start(h.ctx))
	return h
}

func (h *hall) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *hall) byWifi(link string, err error) string {
	h.t.Helper()
	h.must(err)
	return through("http://localhost:7400", link)
}

func (h *hall) desk() *screen {
	desk := open(h.t, h.browser, laptop, h.byWifi(h.gala.DeskLink(h.ctx)))
	desk.join("Auctioneer")
	return desk
}

// floorBid enters an exact bid in whole dollars, and returns its id.
func (h *hall) floorBid(lot, bidder string, dollars int64) uint64 {
	h.t.Helper()
	v, err := h.gala.Bid(h.ctx, baton.Bid{Lot: lot, For: bidder, Amount: 100 * dollars, Exact: true})
	if err != nil || v.Outcome != baton.BidLeading {
		h.t.Fatalf("the bid gives %+v, %v", v, err)
	}
	return v.ID
}

func (h *hall) wantStatus(lot string, want baton.LotStatus) {
	h.t.Helper()
	if l, err := h.gala.Lot(h.ctx, lot); err != nil || l.Standing.Status != want {
		h.t.Fatalf("lot %s stands at %+v, %v; want %s", lot, l.Standing, err, want)
	}
}

func TestTheDeskDoesOnlyWhatWasConfirmed(t *testing.T) {
	t.Parallel()
	h := newHall(t, baton.Lot{ID: "3", Title: "Walnut writing desk", Start: 100_00}, baton.Lot{ID: "4", Title: "A case of Rioja", Reserve: 90_00}, baton.Lot{ID: "5"})
	h.floorBid("3", "42", 100)
	h.floorBid("4", "42", 20)
	desk := h.desk()

	// A bid lands while the question is up.
	desk.press("#hammer")
	desk.sees("#ask-title", "Sell lot 3 to paddle 42 for $100?")
	h.floorBid("3", "Ann", 110)
	desk.sees("#ask-warning", "for $110")
	desk.sees("#ask-title", "Sell lot 3 to paddle 42 for $100?")
	desk.look("desk-hammer-overtaken")
	desk.keys(kb.Enter)
	desk.sees("#verdict", "The hammer on lot 3 was refused")
	desk.until("#verdict", "e.getBoundingClientRect().bottom <= innerHeight")
	desk.look("desk-hammer-refused")
	h.wantStatus("3", baton.LotOpen)

	// Nothing can be confirmed while the desk knows that it is offline.
	desk.press("#hammer")
	online := desk.top("#hammer")
	h.wifi.Cut()
	desk.until("#ask-yes", "e.disabled")
	if offline := desk.top("#hammer"); offline != online {
		t.Errorf("the status line moved the hammer from %s to %s", online, offline)
	}
	h.wifi.Mend()
	desk.until("#ask-yes", "!e.disabled")

	// The link dies with the hammer in it. To spare the test a long outage, the yes is dated a minute back.
	desk.eval(`const {Sale} = await import('/js/sale.js'), now = Object.getOwnPropertyDescriptor(Sale.prototype, 'now');
		Object.defineProperty(Sale.prototype, 'now', {get() { return now.get.call(this) - 60000; }});
		const send = WebSocket.prototype.send;
		WebSocket.prototype.send = function (data) { if (data.length < 128) send.call(this, data); };
		globalThis.undo = () => { Object.defineProperty(Sale.prototype, 'now', now); WebSocket.prototype.send = send; };`)
	desk.press("#ask-yes")
	desk.sees("#status", "The hammer on lot 3 has no answer yet")
	h.wifi.Cut()
	desk.sees("#status", "Offline")
	desk.look("desk-hammer-unanswered")
	desk.eval("undo()")
	h.wifi.Mend()
	desk.sees("#verdict", "too long after it was confirmed")
	if status := desk.eval("return document.querySelector('#status').textContent"); strings.Contains(status, "no answer yet") {
		t.Errorf("beside the answer, the status line says %q", status)
	}
	h.wantStatus("3", baton.LotOpen)

	desk.press("#hammer")
	desk.press("#ask-yes")
	desk.sees("#verdict", "Lot 3 sold to paddle 1002 for $110")
	desk.press("#previous")
	desk.until("#history", "e.children.length === 2")
	desk.press("#history li:first-child button")
	desk.sees("#ask-text", "Without this bid it is sold to paddle 42 for $100")
	desk.look("desk-void-after-hammer")
	desk.fill("#ask-why", "after the hammer"+kb.Enter)
	desk.sees("#lot-leader", "Paddle 42")
	desk.sees("#history li:first-child", "after the hammer")
	desk.look("desk-sold")

	desk.press("#reopen")
	desk.sees("#ask-text", "The sale to paddle 42 for $100 is taken back")
	desk.press("#ask-yes")
	desk.sees("#hammer", "Hammer at $100")
	h.wantStatus("3", baton.LotOpen)

	// A typed amount replaces the asking price, which fills the field.
	desk.fill("#floor-bidder", "ann")
	desk.press("#floor-amount")
	desk.keys("80" + kb.Enter)
	desk.sees("#verdict", "The bid on lot 3 was not taken. The bid is too low")

	desk.press("#end")
	desk.sees("#ask-text", "This sells 1 lot for $100 in all, and leaves 2 lots unsold")
	desk.look("desk-end")
	desk.press("#ask-yes")
	desk.sees("#tally", "1 of 3 sold")
}

func TestAnUploadToAFullDiskSaysSo(t *testing.T) {
	t.Parallel()
	desk := newHall(t, baton.Lot{ID: "0"}).desk()
	desk.press("#open-catalogue")
	desk.upload("#catalogue-file", write(t, "lots.csv", "Lot,Title,Start,Image\n1,Hills,5,hills.png\n"))
	desk.upload("#catalogue-pictures", painting(t))
	// This stands in for hubs that are short of room, and answers as they do.
	desk.eval(`const {Link} = await import('/js/link.js'), {BatonError} = await import('/js/error.js'), call = Link.prototype.call;
		Link.prototype.call = function (frame) {
			return frame.auction?.blob?.put ? Promise.reject(new BatonError('full', 'the disk is nearly full')) : call.call(this, frame);
		};`)
	desk.press("#catalogue-add")
	desk.sees("#catalogue-note", "The disk is nearly full")
	desk.until("#catalogue-add", "!e.disabled")
}
